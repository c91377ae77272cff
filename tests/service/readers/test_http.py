"""Files through a real server."""

import bz2
import gzip
import json
import subprocess

import pytest

from tests.pages import snippets
from tests.servers import serve
from tests.service.readers.support import NAMED_FORMATS, mixed_table

MB = 2**20
FORM = {"algorithm": "mmi", "target": "class"}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_body_bytes": MB, "max_unpacked_bytes": 2 * MB, "max_inference_bytes": MB}
    with serve(tmp_path_factory.mktemp("data"), **limits) as running:
        yield running


@pytest.fixture(scope="module")
def model(strict):
    return strict.train(data=FORM, files={"file": NAMED_FORMATS["csv from Excel"](mixed_table(0))})


def test_every_format_gets_the_same_answer(strict, model):
    table = mixed_table(0)
    expected = strict.http.post(f"/models/{model}/predict", json={"X": table.to_pylist()}).json()
    assert (len(expected["labels"]), expected["classes"]) == (40, ["007", "NA", "café"])
    for write in NAMED_FORMATS.values():
        assert strict.http.post(f"/models/{model}/predict", content=write(table)).json() == expected


def test_limits_hold_for_chunked_and_packed_bodies(strict, model):
    post, predict, too_long = strict.http.post, f"/models/{model}/predict", b"1,2\n" * MB
    answers = [
        ("BODY", post("/datasets", content=too_long)),
        ("BODY", post("/jobs", content=iter([too_long[:MB]] * 4))),
        ("UNPACKED", post("/datasets", content=iter([gzip.compress(too_long)]))),
        ("UNPACKED", post("/jobs", data=FORM, files={"file": bz2.compress(bytes(MB)) * 1000})),
        ("INFERENCE", post(predict, content=iter([too_long[:MB]] * 4))),
        ("INFERENCE", post(predict, content=gzip.compress(too_long), headers={"Content-Encoding": "gzip"})),
    ]
    for limit, answer in answers:
        assert answer.status_code == 413
        assert f"LOWFOLD_MAX_{limit}_BYTES" in answer.json()["detail"]


def test_the_page_on_input_data(strict, tmp_path):
    script = snippets("docs/input-data.md", "sh").replace("http://127.0.0.1:8000", strict.url)
    run = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    [stored] = strict.http.get("/datasets").json()["items"]
    record = strict.http.get(f"/datasets/{stored['id']}").json()
    assert record["columns"][1] == {"name": "Tempo", "type": "number", "missing": 1}
    card = strict.http.get(f"/models/{json.loads((tmp_path / 'job.json').read_text())['model_id']}").json()
    assert (card["columns"], card["classes"]) == (["Tempo", "Key"], ["calm", "sad"])
    assert (card["data_report"]["filled_gaps"], card["data_report"]["dropped_columns"][0]["name"]) == (
        1,
        "id",
    )
