"""From POST /jobs to a model card."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.servers import serve


def frame(rows=150, seed=0):
    X, y = samples.single_label(rows, seed=seed)
    return pd.DataFrame(X, columns=list("abcde")).assign(kind=y)


def csv_file(table, name="rows.csv"):
    return name, table.to_csv(index=False).encode()


def test_a_job_is_accepted_followed_and_listed(http):
    accepted = http.post("/jobs", json=samples.job("mmi", name="first"), headers={"X-Request-ID": "trace-1"})
    assert accepted.status_code == 202
    job = http.get(accepted.headers["location"], params={"wait": 40}).json()
    assert (job["status"], job["progress"]["fraction"], job["request_id"]) == ("succeeded", 1, "trace-1")
    assert job["id"] in [item["id"] for item in http.get("/jobs").json()["items"]]
    assert {"id": job["model_id"], "name": "first"}.items() <= http.get("/models").json()["items"][0].items()


def test_events_follow_a_job_to_its_end(http):
    job = http.post("/jobs", json=samples.job("lift")).json()
    response = http.get(f"/jobs/{job['id']}/events")
    states = [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: ")]
    fractions = [state["progress"]["fraction"] for state in states]
    assert response.headers["content-type"].startswith("text/event-stream")
    assert (states[-1]["status"], fractions) == ("succeeded", sorted(fractions))


def test_the_mmi_card_has_held_out_metrics_beside_baselines(http, mmi_model):
    card = http.get(f"/models/{mmi_model}").json()
    metrics = card["metrics"]
    assert (card["columns"], card["classes"]) == (["x0", "x1", "x2", "x3", "x4"], samples.CLASSES)
    assert (card["training_rows"], metrics["training_rows"], metrics["rows"]) == (150, 120, 30)
    assert metrics["scores"]["accuracy"] > 0.9
    assert metrics["baselines"].keys() == {"pca", "lda", "majority_class"}
    assert metrics["baselines"]["majority_class"]["accuracy"] == pytest.approx(1 / 3)


def test_the_lift_card_has_held_out_metrics_beside_baselines(http, lift_model):
    metrics = http.get(f"/models/{lift_model}").json()["metrics"]
    assert metrics["baselines"].keys() == {"unreduced_lift", "label_frequency"}
    assert metrics["scores"]["hamming_loss"] < 0.1 < metrics["baselines"]["label_frequency"]["hamming_loss"]


def test_repeated_rows_do_not_flatter_the_metrics(server, http):
    random = np.random.default_rng(0)
    X, y = np.repeat(random.normal(size=(100, 4)), 6, axis=0), np.repeat(random.integers(2, size=100), 6)
    body = {"algorithm": "mmi", "params": {"classifier": "knn"}, "X": X.tolist(), "y": y.tolist()}
    assert http.get(f"/models/{server.train(json=body)}").json()["metrics"]["scores"]["accuracy"] < 0.8


def test_validation_can_be_given_or_turned_off_without_changing_the_model(server, http, mmi_model):
    X, y = samples.single_label(60, seed=1)
    given = server.train(json=samples.job("mmi", validation={"X": X.tolist(), "y": y}))
    off = server.train(json=samples.job("mmi", validation=False))
    metrics = http.get(f"/models/{given}").json()["metrics"]
    assert (metrics["source"], metrics["rows"], metrics["training_rows"]) == ("validation_data", 60, 150)
    assert http.get(f"/models/{off}").json()["metrics"] is None
    features = [
        http.post(f"/models/{m}/transform", json={"X": X.tolist()}).json()["features"]
        for m in (given, off, mmi_model)
    ]
    assert features[0] == features[1] == features[2]


def test_data_too_small_to_split_still_trains(server, http):
    model = server.train(json={"algorithm": "mmi", "X": [[0, 1], [1, 0], [5, 6], [6, 4]], "y": [1, 1, 2, 2]})
    assert "too few" in http.get(f"/models/{model}").json()["metrics_note"]
    assert http.post(f"/models/{model}/predict", json={"X": [[0, 0], [6, 6]]}).json()["labels"] == [1, 2]


def test_one_form_trains_on_a_messy_export(http):
    table = frame().assign(id=range(150), soil=["clay", "sand"] * 75, note="x y")
    table.loc[3, "a"] = np.nan
    fields = {"algorithm": "mmi", "target": "kind", "ignore": ["note", "e"], "params": '{"n_components": 3}'}
    files = {"file": csv_file(table), "validation": csv_file(table[:30])}
    job = http.post("/jobs?wait=40", data=fields, files=files).json()
    assert "id" in [column["name"] for column in job["dropped_columns"]]
    card = http.get(f"/models/{job['model_id']}").json()
    assert (card["columns"], card["n_outputs"], card["metrics"]["rows"]) == ([*"abcd", "soil"], 3, 30)

    answer = http.post(
        f"/models/{card['id']}/predict", files={"file": csv_file(table[:6].assign(soil="p\u00e9at"))}
    )
    assert answer.json()["labels"] == table["kind"][:6].tolist()
    assert "p\u00e9at" in answer.json()["warnings"][0]
    assert json.loads(answer.headers["lowfold-warnings"]) == answer.json()["warnings"]


@pytest.mark.parametrize("as_form", [False, True])
def test_an_upload_too_large_for_memory_arrives_whole(http, as_form):
    buffer = io.BytesIO()
    np.save(buffer, np.ones((400_000, 3)))
    request = (
        {"files": {"file": ("big.npy", buffer.getvalue())}} if as_form else {"content": buffer.getvalue()}
    )
    record = http.post("/datasets", **request).json()
    assert (record["rows"], record["n_columns"]) == (400_000, 3)
    assert http.delete(f"/datasets/{record['id']}").status_code == 204


def test_a_data_set_is_uploaded_once_and_used_again(server, http):
    created = http.post("/datasets", files={"file": csv_file(frame())})
    record = http.get(created.headers["location"]).json()
    assert (created.status_code, record["name"], record["rows"]) == (201, "rows.csv", 150)
    assert record in http.get("/datasets").json()["items"]
    body = {"algorithm": "mmi", "dataset_id": record["id"], "target": "kind"}
    model = server.train(json=body | {"validation_dataset_id": record["id"]})
    assert http.get(f"/models/{model}").json()["metrics"]["rows"] == 150
    assert http.delete(f"/datasets/{record['id']}").status_code == 204
    assert http.post("/jobs", json=body).status_code == 404


def test_a_retried_form_gets_the_same_job_and_other_content_is_refused(http):
    def post(table):
        fields = {"algorithm": "mmi", "target": "kind"}
        return http.post(
            "/jobs?wait=40", data=fields, files={"file": csv_file(table)}, headers={"Idempotency-Key": "k"}
        )

    assert post(frame()).json()["id"] == post(frame()).json()["id"]
    assert post(frame(seed=1)).status_code == 409


GOOD = {"algorithm": "mmi", "X": [[0, 1], [1, 0], [5, 6], [6, 4]], "y": ["a", "a", "b", "b"]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": [[0, 1], [1], [5, 6], [6, 4]]}, "row"),
        ({"X": [[0, 1], [1, "high"], [5, 6], [6, 4]]}, "high"),
        ({"X": [[0, 1], [1, float("nan")], [5, 6], [6, 4]]}, "nan"),
        ({"X": [], "y": []}, "no rows"),
        ({"y": ["a"] * 4}, "one class"),
        ({"y": ["a", "b"]}, "y has 2"),
        ({"params": {"components": 2}}, "params.components: unknown key; the keys are n_components"),
        ({"params": {"n_components": "2"}}, "params.n_components"),
        ({"params": {"n_components": 3}}, "n_components"),
        ({"parms": {}}, "parms: unknown key"),
        ({"algorithm": "pca"}, "one of mmi, lift"),
        ({"dataset_id": "x"}, "not both"),
        ({"validation": {"X": [[1, 2, 3]], "y": ["a"]}}, "validation data"),
        ({"algorithm": "lift", "y": [[0, 1], [1, 0], [1, 1], [0, 1]]}, "matrix"),
    ],
)
def test_a_bad_job_is_refused_at_submission_with_its_cause(http, change, cause):
    response = http.post(
        "/jobs", content=json.dumps(GOOD | change), headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert cause in response.json()["detail"].lower()


@pytest.mark.parametrize(
    ("request_parts", "cause"),
    [
        ({"json": {"algorithm": "mmi"}}, "no data"),
        (
            {"data": {"algorithm": "mmi", "params": "{"}, "files": {"file": b"a"}},
            "`params` is not valid JSON",
        ),
        ({"data": {"algorithm": "mmi"}, "files": {"data": b"a"}}, "Unknown file 'data'"),
        ({"files": {"algorithm": (None, "mmi"), "file": (None, "rows.csv")}}, "file=@"),
        (
            {"content": b"--b\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            "closing boundary",
        ),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, "boundary"),
    ],
)
def test_a_bad_request_names_its_cause(http, request_parts, cause):
    response = http.post("/jobs", **request_parts)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_an_error_does_not_echo_a_large_input(http):
    response = http.post("/jobs", json=GOOD | {"k" * 100_000: ["secret"] * 1000})
    assert (response.status_code, len(response.content) < 3000, "secret" in response.text) == (
        422,
        True,
        False,
    )


def test_both_models_answer_the_same_after_a_restart(tmp_path):
    rows = {"X": samples.single_label(20, seed=5)[0].tolist()}

    def answers(server):
        return [
            server.http.post(f"/models/{m}/{op}", json=rows).raise_for_status().json()
            for m in models
            for op in ("transform", "predict")
        ]

    with serve(tmp_path) as server:
        models = [server.train(json=samples.job(algorithm)) for algorithm in ("mmi", "lift")]
        before = answers(server)
        server.kill()
        server.start()
        server.wait_ready()
        assert answers(server) == before


def test_form_fields_as_people_type_them(server, http):
    X, y = samples.single_label()
    text = "a,b,kind\n" + "".join(f"{a},{b},{kind}\n" for (a, b), kind in zip(X[:, :2], y, strict=True))
    fields = {"algorithm": "mmi", "target": "kind", "ignore": "[]", "validation": "False"}
    model = server.train(data=fields, files={"file": text.encode(), "params": b'{"n_components": 1}'})
    card = http.get(f"/models/{model}").json()
    assert (card["n_outputs"], card["metrics"]) == (1, None)
    assert "-F file=@" in http.post("/jobs", content=text).json()["detail"]


def test_the_card_says_when_a_class_was_not_scored(server, http):
    body = samples.job("mmi")
    model = server.train(json=body | {"y": ["lone", *body["y"][1:]]})
    assert http.get(f"/models/{model}").json()["metrics_note"].startswith("1 classes or labels are too rare")
