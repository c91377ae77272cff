"""Runs the snippets of the client's and the command line's pages."""

import re
import subprocess
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[3] / "docs"


def snippets(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def test_the_command_lines_page(folder, env):
    run = subprocess.run(["sh", "-ec", snippets("cli.md", "sh")], env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert pd.read_parquet("features.parquet").shape == (60, 2)
    assert Path("crops.png").read_bytes().startswith(b"\x89PNG")


def test_the_clients_page(lowfold, capfd):
    names = {}
    exec(snippets("client.md", "python"), names)
    assert "cotton" in capfd.readouterr().out
    assert len(pd.read_csv("predictions.csv")) == 60
