"""Runs the commands on the HTTP API's page."""

import subprocess

import pandas as pd

from tests import samples
from tests.pages import snippets
from tests.servers import serve


def test_every_command_succeeds(tmp_path):
    for seed, name in enumerate(["train.csv", "test.csv"]):
        X, y = samples.single_label(columns=3, seed=seed)
        pd.DataFrame(X, columns=list("abc")).assign(**{"class": y}).to_csv(tmp_path / name, index=False)
    with serve(tmp_path / "data") as server:
        script = snippets("docs/http-api.md", "sh").replace("http://127.0.0.1:8000", server.url)
        run = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout[-2000:] + run.stderr
        assert len(server.http.get("/models").json()["items"]) == 3
