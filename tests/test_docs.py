"""Runs the code in the README and on the HTTP, library and method pages, and checks every link."""

import json
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests import samples
from tests.pages import snippets
from tests.servers import serve

ROOT = Path(__file__).parents[1]


def run_shell_snippets(page, server):
    script = snippets(page, "sh").replace("http://127.0.0.1:8000", server.url)
    run = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-2000:] + run.stderr
    return run.stdout


def test_the_readme_the_http_page_and_then_the_library_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train.csv", "test.csv"]):
        X, y = samples.single_label(columns=3, seed=seed)
        pd.DataFrame(X, columns=list("abc")).assign(**{"class": y}).to_csv(name, index=False)
    with serve("lowfold-data") as server:
        assert len(json.loads(run_shell_snippets("README.md", server))["labels"]) == len(y)
        run_shell_snippets("docs/http-api.md", server)
        assert len(server.http.get("/models").json()["items"]) == 4
    exec(snippets("README.md", "python"), names := {})
    assert names["features"].shape == (178, 2)
    exec(snippets("docs/library.md", "python"), {})
    assert "balanced_accuracy" in capsys.readouterr().out


def test_the_mmi_page(capsys):
    exec(snippets("docs/methods/mmi.md", "python"), {})
    linear, bent = map(float, capsys.readouterr().out.split())
    assert 0.5 < linear < bent


def test_the_lift_page(capsys):
    exec(snippets("docs/methods/lift.md", "python"), {})
    assert "[3 0] 0.2529" in capsys.readouterr().out


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
