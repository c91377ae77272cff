"""Aliases, deletion, export and import."""

import io
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import numpy as np
import onnxruntime
import pytest
from prometheus_client.parser import text_string_to_metric_families

from lowfold_store import load_model
from tests import samples
from tests.servers import serve, wait_until

X = samples.single_label(9, seed=1)[0]
ROWS = {"X": X.tolist()}


@pytest.mark.parametrize("which", ["mmi_model", "lift_model"])
def test_an_export_answers_the_same_after_import_and_in_process(http, request, which, tmp_path):
    model = request.getfixturevalue(which)
    exported = http.get(f"/models/{model}/export").content
    with np.load(io.BytesIO(exported), allow_pickle=False) as arrays:
        assert not [name for name in arrays if "sample." in name]
    copy = http.post("/models/import", content=exported).json()["id"]
    original, imported = (http.post(f"/models/{m}/predict", json=ROWS).json() for m in (model, copy))
    assert imported == original | {"model_id": copy}
    (tmp_path / "model.npz").write_bytes(exported)
    assert load_model(tmp_path / "model.npz").predict(X) == original["labels"]

    assert http.delete(f"/models/{copy}").status_code == 204
    assert http.post(f"/models/{copy}/predict", json=ROWS).status_code == 404
    assert copy not in [item["id"] for item in http.get("/models").json()["items"]]


def test_onnx_gives_the_same_features(http, mmi_model, lift_model):
    session = onnxruntime.InferenceSession(http.get(f"/models/{mmi_model}/export?format=onnx").content)
    expected = http.post(f"/models/{mmi_model}/transform", json=ROWS).json()["features"]
    np.testing.assert_allclose(session.run(["features"], {"X": X})[0], expected, atol=1e-6)
    assert http.get(f"/models/{lift_model}/export?format=onnx").status_code == 422


def test_an_alias_guards_its_callers(http, mmi_model, lift_model):
    assert http.put("/aliases/guarded", json={"model_id": mmi_model}).status_code == 200
    assert http.delete(f"/models/{mmi_model}").status_code == 409
    refused = http.put("/aliases/guarded", json={"model_id": lift_model})
    assert (refused.status_code, "force" in refused.json()["detail"]) == (409, True)
    assert http.post("/models/guarded/predict", json=ROWS).json()["model_id"] == mmi_model
    assert http.put("/aliases/guarded", json={"model_id": lift_model, "force": True}).status_code == 200
    assert http.post("/models/guarded/predict", json=ROWS).json()["model_id"] == lift_model
    assert f"by its ID, {lift_model}" in http.delete("/models/guarded").json()["detail"]
    assert http.delete("/aliases/guarded").status_code == 204
    assert http.post("/models/guarded/predict", json=ROWS).status_code == 404


def test_lists_are_paged(http, mmi_model, lift_model):
    first = http.get("/models", params={"limit": 1}).json()
    second = http.get("/models", params={"limit": 1, "cursor": first["next"]}).json()
    assert first["items"][0]["id"] > second["items"][0]["id"]


@pytest.mark.parametrize("name", ["missing", "%2e%2e", "..%5Cmodels", "a%00b", "x" * 500])
@pytest.mark.parametrize("path", ["/models/{}", "/jobs/{}", "/datasets/{}", "/aliases/{}", "/jobs/{}/events"])
def test_unknown_names_are_not_found(http, path, name):
    assert http.get(path.format(name)).status_code == 404


@pytest.fixture(scope="module")
def two_processes(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("data"), workers=2) as server:
        yield server


def fresh_predictions(server, name, count):
    """Each on a new connection, so that they spread over the processes."""
    with (
        httpx.Client(base_url=server.url, headers={"Connection": "close"}, timeout=60) as client,
        ThreadPoolExecutor(4) as pool,
    ):
        return list(pool.map(lambda _: client.post(f"/models/{name}/predict", json=ROWS), range(count)))


def test_promotion_under_load_fails_no_request_and_reaches_every_process(two_processes):
    http = two_processes.http
    old, new = (
        two_processes.train(json=samples.job("mmi", params={"random_state": seed})) for seed in (1, 2)
    )
    http.put("/aliases/live", json={"model_id": old}).raise_for_status()
    stop = Event()

    def load():
        statuses = set()
        while not stop.is_set():
            statuses |= {response.status_code for response in fresh_predictions(two_processes, "live", 20)}
        return statuses

    with ThreadPoolExecutor(1) as pool:
        statuses = pool.submit(load)
        fresh_predictions(two_processes, old, 20)
        for model in [new, old] * 3 + [new]:
            http.put("/aliases/live", json={"model_id": model}).raise_for_status()
            time.sleep(0.1)
        http.delete(f"/models/{old}").raise_for_status()
        time.sleep(2)
        stop.set()
    assert statuses.result() == {200}
    assert {response.json()["model_id"] for response in fresh_predictions(two_processes, "live", 20)} == {new}
    assert {response.status_code for response in fresh_predictions(two_processes, old, 20)} == {404}


def test_metrics_add_up_over_processes_and_hold_no_callers_text(two_processes):
    model = two_processes.train(json=samples.job("lift"))
    fresh_predictions(two_processes, model, 40)
    two_processes.http.get("/no/such/page")
    text = two_processes.http.get("/metrics").text
    values = {
        (s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples
    }
    assert values["lowfold_rows_total", "lift", "predict"] == 40 * len(X)
    assert values["lowfold_queue_depth",] == 0
    assert model not in text
    assert "/no/such" not in text


def test_killing_the_parent_of_several_processes_frees_the_port(tmp_path):
    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.http.base_url.port)) != 0

    with serve(tmp_path, workers=2) as server:
        assert not refuses()
        server.kill()
        wait_until(refuses)


def test_an_alias_needs_force_for_a_column_of_another_type(server, http):
    def model(kinds):
        X, y = samples.single_label()
        rows = [{"a": a, "kind": kinds[i % 2]} for i, a in enumerate(X[:, 0].tolist())]
        return {"model_id": server.train(json={"algorithm": "mmi", "X": rows, "y": y, "validation": False})}

    http.put("/aliases/typed", json=model(["wet", "dry"])).raise_for_status()
    assert "column_types" in http.put("/aliases/typed", json=model([0.5, 1.5])).json()["detail"]
