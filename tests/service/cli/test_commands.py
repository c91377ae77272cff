import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from tests import samples
from tests.servers import free_port, wait_until
from tests.service.client.crops import crops

COMMAND = [sys.executable, "-m", "lowfold_service"]
HOSTILE = ["[bold red]a[/]", "\x1b]0;b\x07\x9b2J", "=1+1\n'$(touch gotcha)`touch gotcha`"]


def on_terminal(arguments, env):
    main, side = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=side, stderr=side, env=env | {"TERM": "xterm"}
    ) as run:
        os.close(side)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while data := os.read(main, 65536):
                shown += data
    os.close(main)
    assert run.returncode == 0, shown
    return shown.decode()


def test_train_shows_scores_beside_baselines_and_what_was_left_out(lowfold):
    crops(90).assign(id=range(90)).to_csv("ids.csv", index=False)
    result = lowfold("train", "ids.csv", "-t", "crop", "--ignore", "remark", "-p", "n_components=1")
    card = lowfold("models", "show", result.out.split()[0], "--json").json
    assert (card["name"], card["params"]["n_components"]) == ("ids.csv", 1)
    scores = [card["metrics"]["scores"], *card["metrics"]["baselines"].values()]
    assert ["accuracy", *(f"{each['accuracy']:.4f}" for each in scores)] in map(
        str.split, result.out.splitlines()
    )
    assert "Left out 'id'" in result.out


def test_tags_choose_lift_and_a_job_can_be_left_and_waited_for(lowfold):
    X, labels = samples.multi_label(80, 3)
    rows = (",".join([*map(str, row), "|".join(tags)]) for row, tags in zip(X, labels, strict=True))
    Path("tags.csv").write_text("\n".join(["a,b,c,tags", *rows]))
    job = lowfold("train", "tags.csv", "-t", "tags", "--label-separator", "|", "--no-validation", "--no-wait")
    card = lowfold("jobs", "--json", "wait", job.out.strip()).json
    assert (card["algorithm"], card["classes"]) == ("lift", samples.LABELS)
    assert "succeeded" in lowfold("jobs", "cancel", job.out.strip()).out
    assert card["id"] in lowfold("jobs").out
    assert len(lowfold("jobs", "-n", "1", "--json").json) == 1
    assert {
        len(row["labels"]) for row in lowfold("predict", card["id"], "tags.csv", "--top-k", 2, "--json").json
    } == {2}


def test_printed_rows_are_those_of_the_http_api(lowfold, http, mmi_model):
    np.save("rows.npy", samples.single_label(20)[0])
    for operation in "transform", "predict":
        expected = http.post(
            f"/models/{mmi_model}/{operation}",
            content=Path("rows.npy").read_bytes(),
            headers={"Accept": "text/csv"},
        )
        assert lowfold(operation, mmi_model, "rows.npy") == (0, expected.text, "")
    summary = lowfold("predict", mmi_model, "rows.npy", "-o", "out.csv", "--json").json
    assert summary == {"model_id": mmi_model, "rows": 20, "warnings": []}
    assert Path("out.csv").read_text() == expected.text


def test_users_text_stays_text(lowfold, env):
    frame = crops(60).drop(columns="remark").rename(columns={"red": HOSTILE[2]})
    frame["crop"] = frame["crop"].map(dict(zip(samples.CLASSES, HOSTILE, strict=True)))
    frame.to_parquet("odd.parquet")
    shown = on_terminal(["train", "odd.parquet", "-t", "crop", "--name", HOSTILE[1], "--alias", "odd"], env)
    shown += on_terminal(["predict", "odd", "odd.parquet"], env)
    for arguments in ["models"], ["jobs"], ["evaluate", "odd", "odd.parquet"], ["predict", "odd", "test.csv"]:
        shown += "".join(lowfold(*arguments)[1:])
    shown += lowfold("predict", "odd", HOSTILE[1]).err
    assert "sending" in shown  # The progress bar.
    assert HOSTILE[0] in shown
    assert not {"\x07", "\x9b"} & set(shown)

    rows = list(csv.reader(io.StringIO(lowfold("predict", "odd", "odd.parquet").out)))
    assert {row[0] for row in rows[1:]} == {*HOSTILE[:2], f"'{HOSTILE[2]}"}

    line = lowfold("models", "show", "odd").out.splitlines()[-1]
    answer = subprocess.run(["sh", "-c", line], env=env, capture_output=True, check=True)
    assert json.loads(answer.stdout)["labels"][0] in HOSTILE
    assert env["LOWFOLD_API_KEY"] not in line
    assert not Path("gotcha").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train absent.csv -t crop", "absent.csv: No such file"),
        ("train . -t crop", "Is a directory"),
        ("train train.csv", "target"),
        ("train train.csv -t crap", "'crap', which matches no column"),
        ("train train.csv -t crop -p n_components", "NAME=VALUE"),
        ("train train.csv -t crop -p n_components=two", "n_components"),
        ("train train.csv -t crop -p sigma=Infinity", "sigma"),
        ("train train.csv -t crop -a pca", "mmi"),
        ("predict absent test.csv", "no model or alias 'absent'"),
        ("predict MODEL test.csv", "lacks 5 of the model's columns"),
        ("predict MODEL test.csv -o test.csv", "is the input"),
        ("predict MODEL test.csv -o out.xlsx", "The formats are csv"),
        ("predict MODEL test.csv -o absent/out.csv", "absent/out.csv: No such file"),
        ("models export MODEL -o model.zip", ".npz or .onnx"),
        ("models import test.csv", "npz"),
        ("models --url ftp://x list", "must be a URL"),
        ("jobs show absent", "absent"),
        ("serve --port 99999", "--port: "),
        ("worker", "LOWFOLD_REDIS_URL"),
    ],
)
def test_a_mistake_gets_one_line_and_code_2(lowfold, folder, mmi_model, arguments, message):
    result = lowfold(*arguments.replace("MODEL", mmi_model).split())
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert sorted(path.name for path in folder.iterdir()) == ["test.csv", "train.csv"]


def test_no_server_and_no_key(lowfold, monkeypatch):
    monkeypatch.setattr("lowfold_service.client.flow._FIRST_PAUSE_SECONDS", 0.0)
    result = lowfold("models", "--url", f"127.0.0.1:{free_port()}")
    assert result.code == 3
    assert "No server answers at" in result.err
    monkeypatch.delenv("LOWFOLD_API_KEY")
    assert "Set LOWFOLD_API_KEY" in lowfold("models").err


def test_a_predict_only_key_sees_its_card(lowfold, monkeypatch, mmi_model):
    monkeypatch.setenv("LOWFOLD_API_KEY", "predict-one")
    assert "Classes (3): cotton, soil, stubble" in lowfold("models", "show", mmi_model).out


def test_a_killed_command_leaves_no_file(folder, env, mmi_model):
    before = set(folder.iterdir())
    arguments = [*COMMAND, "predict", mmi_model, "-", "-o", "out.csv"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, env=env) as waiting:
        wait_until(lambda: set(folder.iterdir()) - before)
        waiting.terminate()
        assert waiting.wait() == 128 + signal.SIGTERM
    assert set(folder.iterdir()) == before


def test_interrupting_train_cancels_the_job(lowfold, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    X, y = samples.single_label(20_000, 30)
    np.savez("large.npz", X=X, y=y)
    monkeypatch.setattr("lowfold_service.cli.reports.follow", interrupt)
    assert lowfold("train", "large.npz").code == 130
    [job] = [job for job in lowfold("jobs", "--json").json if job["name"] == "large.npz"]
    assert job["status"] == "cancelled"


def test_help_imports_nothing_large():
    run = subprocess.run(
        [sys.executable, "-Ximporttime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not {"numpy", "httpx", "pydantic", "rich", "pyarrow"} & imported
    assert "predict" in run.stdout
