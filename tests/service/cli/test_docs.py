"""Runs the snippets of the client's and the command line's pages."""

import subprocess
from pathlib import Path

import pandas as pd

from tests.pages import snippets


def test_the_command_lines_page(folder, env):
    run = subprocess.run(
        ["sh", "-ec", snippets("docs/cli.md", "sh")], env=env, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert pd.read_parquet("features.parquet").shape == (60, 2)
    assert Path("crops.png").read_bytes().startswith(b"\x89PNG")


def test_the_clients_page(lowfold, capfd):
    names = {}
    exec(snippets("docs/client.md", "python"), names)
    assert "cotton" in capfd.readouterr().out
    assert len(pd.read_csv("predictions.csv")) == 60
