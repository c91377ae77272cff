import csv
import gzip
import io
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lowfold import LIFTClassifier, MMIProjection
from tests import samples

X, CLASSES = samples.single_label(30, seed=1)
ROWS = {"X": X.tolist()}
NAMES = [f"x{i}" for i in range(5)]


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def parquet(array):
    buffer = io.BytesIO()
    pq.write_table(pa.table(dict(zip(NAMES, array.T, strict=True))), buffer)
    return buffer.getvalue()


def csv_text(array):
    return "\n".join(",".join(map(str, row)) for row in [NAMES, *array.tolist()]).encode()


def test_mmi_answers_as_the_estimator_does(http, mmi_model):
    estimator = MMIProjection(random_state=0).fit(*samples.single_label())
    transformed = http.post(f"/models/{mmi_model}/transform", json=ROWS)
    predicted = http.post(f"/models/{mmi_model}/predict", json=ROWS).json()
    assert transformed.headers["lowfold-model-id"] == predicted["model_id"] == mmi_model
    np.testing.assert_allclose(transformed.json()["features"], estimator.transform(X), atol=1e-5)
    np.testing.assert_allclose(predicted["probabilities"], estimator.predict_proba(X), atol=1e-5)
    assert (predicted["labels"], predicted["classes"]) == (CLASSES, samples.CLASSES)


def test_lift_answers_as_the_estimator_does(http, lift_model):
    train, y = samples.multi_label()
    estimator = LIFTClassifier(random_state=0).fit(
        train, [[int(label in row) for label in samples.LABELS] for row in y]
    )
    predicted = http.post(f"/models/{lift_model}/predict", json=ROWS).json()
    np.testing.assert_allclose(predicted["probabilities"], estimator.predict_proba(X), atol=1e-5)
    assert predicted["labels"] == [np.compress(row, samples.LABELS).tolist() for row in estimator.predict(X)]


def test_top_k_and_label_narrow_a_lift_answer(http, lift_model):
    top = http.post(f"/models/{lift_model}/predict?top_k=1", json=ROWS).json()
    assert top["labels"] == [[samples.LABELS[best]] for best in np.argmax(top["probabilities"], axis=1)]
    url = f"/models/{lift_model}/transform"
    parts = [
        http.post(url, params={"label": label}, json=ROWS).json()["features"] for label in samples.LABELS
    ]
    whole = np.array(http.post(url, json=ROWS).json()["features"])
    np.testing.assert_allclose(np.hstack(parts), whole, atol=1e-5)
    assert whole.shape[1] == len(http.get(f"/models/{lift_model}").json()["feature_names"])


@pytest.mark.parametrize("rows", [30, 30_000])  # On the event loop, and on a thread.
@pytest.mark.parametrize(
    ("media", "write"),
    [
        (
            "application/json",
            lambda a: json.dumps({"X": [dict(zip(NAMES, r, strict=True)) for r in a.tolist()]}),
        ),
        ("application/x-npy", npy),
        ("application/vnd.apache.parquet", parquet),
        ("text/csv", csv_text),
        ("application/octet-stream", lambda a: gzip.compress(csv_text(a), 1)),
    ],
)
def test_every_request_format_gives_the_same_answer(http, mmi_model, media, write, rows):
    url = f"/models/{mmi_model}/transform"
    answer = http.post(
        url, content=write(np.tile(X, (rows // 30, 1))), headers={"Content-Type": media}
    ).json()
    np.testing.assert_allclose(
        answer["features"], http.post(url, json=ROWS).json()["features"] * (rows // 30)
    )


TABLE_READERS = {
    "application/vnd.apache.arrow.stream": lambda body: pa.ipc.open_stream(body).read_all(),
    "application/vnd.apache.arrow.file": lambda body: pa.ipc.open_file(body).read_all(),
    "application/vnd.apache.parquet": lambda body: pq.read_table(io.BytesIO(body)),
    "text/csv": lambda body: pytest.importorskip("pyarrow.csv").read_csv(io.BytesIO(body)),
}


@pytest.mark.parametrize("media", TABLE_READERS)
@pytest.mark.parametrize("which", ["mmi_model", "lift_model"])
def test_every_answer_format_holds_the_same_values(http, request, which, media):
    model = request.getfixturevalue(which)

    def both(operation):
        response = http.post(f"/models/{model}/{operation}", json=ROWS, headers={"Accept": media})
        assert (response.headers["content-type"].split(";")[0], response.headers["lowfold-model-id"]) == (
            media,
            model,
        )
        return TABLE_READERS[media](response.content), http.post(
            f"/models/{model}/{operation}", json=ROWS
        ).json()

    table, answer = both("transform")
    assert table.column_names == http.get(f"/models/{model}").json()["feature_names"]
    np.testing.assert_allclose(np.column_stack(table.columns), answer["features"], rtol=1e-6)
    table, answer = both("predict")
    labels = table[0].to_pylist()
    assert answer["labels"] == (
        list(map(json.loads, labels)) if (which, media) == ("lift_model", "text/csv") else labels
    )
    np.testing.assert_allclose(np.column_stack(table.columns[1:]), answer["probabilities"], rtol=1e-6)


def test_npy_answers_hold_the_matrix(http, mmi_model):
    for operation, key in ("transform", "features"), ("predict", "probabilities"):
        url = f"/models/{mmi_model}/{operation}"
        body = http.post(url, json=ROWS, headers={"Accept": "application/x-npy"}).content
        np.testing.assert_allclose(
            np.load(io.BytesIO(body)), http.post(url, json=ROWS).json()[key], rtol=1e-6
        )


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("text/html, */*;q=0.8", "application/json"),
        ("application/json;q=0.2, TEXT/*", "text/csv"),
        ("*/*, application/x-npy", "application/x-npy"),
        ("text/csv, application/json", "text/csv"),
        ("application/json;q=0, */*", "text/csv"),
        ("image/png", "application/problem+json"),
    ],
)
def test_accept_chooses_the_format(http, mmi_model, accept, chosen):
    response = http.post(f"/models/{mmi_model}/transform", json=ROWS, headers={"Accept": accept})
    assert response.headers["content-type"].split(";")[0] == chosen


def test_a_label_that_a_spreadsheet_would_run_stays_text(server, http):
    names = dict(zip(samples.CLASSES, ['=HYPERLINK("x")', "-2+3", "-1"], strict=True))
    body = samples.job("mmi", validation=False)
    model = server.train(json=body | {"y": [names[name] for name in body["y"]]})
    text = http.post(
        f"/models/{model}/predict", json={"X": X[:3].tolist()}, headers={"Accept": "text/csv"}
    ).text
    assert [row[0] for row in csv.reader(io.StringIO(text))] == ["label", '\'=HYPERLINK("x")', "'-2+3", "-1"]


def test_evaluate_scores_new_rows(http, mmi_model, lift_model):
    answer = http.post(f"/models/{mmi_model}/evaluate", json=ROWS | {"y": ["new", None, *CLASSES[2:]]}).json()
    assert (answer["rows"], answer["scores"]["accuracy"], len(answer["warnings"])) == (29, 28 / 29, 2)
    assert [item["label"] for item in answer["per_class"]] == [*samples.CLASSES, "new"]
    rows, y = samples.multi_label(50, seed=1)
    answer = http.post(f"/models/{lift_model}/evaluate", json={"X": rows.tolist(), "y": y}).json()
    assert answer["scores"]["average_precision"] > 0.95


def test_a_gap_is_filled_only_on_request(http, mmi_model):
    url, body = f"/models/{mmi_model}/predict", {"X": [[6, 0, None, 0, 0]]}
    assert "x2" in http.post(url, json=body).json()["detail"]
    assert http.post(url, params={"missing": "impute"}, json=body).json()["labels"] == ["soil"]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("transform", '{"X": [[1, 2]]}', "5"),
        ("transform", '{"X": [[1, 2, 3, 4, 5], [1, 2, 3, 4]]}', "row"),
        ("transform", '{"X": [[1, 2, 3, 4, NaN]]}', "nan"),
        ("transform", '{"X": [[1, 2, 3, 4, "high"]]}', "x4"),
        ("transform", '{"X": [{"x0": 1}]}', "x1"),
        ("transform", '{"X": []}', "no rows"),
        ("transform", '{"X": [[1, 2, 3, 4, 5]], "z": 1}', "z"),
        ("transform?label=calm", '{"X": [[1, 2, 3, 4, 5]]}', "multi-label"),
        ("predict?top_k=0", '{"X": [[1, 2, 3, 4, 5]]}', "top_k"),
        ("predict?topk=1", '{"X": [[1, 2, 3, 4, 5]]}', "the keys are missing, top_k"),
        ("evaluate?top_k=1", '{"X": [[1, 2, 3, 4, 5]], "y": ["soil"]}', "top_k"),
    ],
)
def test_bad_rows_are_refused_with_the_cause(http, mmi_model, path, body, cause):
    response = http.post(
        f"/models/{mmi_model}/{path}", content=body, headers={"Content-Type": "application/json"}
    )
    assert response.status_code == 422
    assert cause in response.json()["detail"].lower()


@pytest.mark.parametrize("operation", ["transform", "predict"])
@pytest.mark.parametrize("which", ["mmi_model", "lift_model"])
def test_huge_values_never_give_null(http, request, which, operation):
    body = {"X": [[1.7e308, -1.7e308, 1.7e308, 1e300, -1e200]]}
    response = http.post(f"/models/{request.getfixturevalue(which)}/{operation}", json=body)
    assert response.status_code == 422 or (response.status_code == 200 and "null" not in response.text)


def mutate(body, rng):
    body = bytearray(body)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(body))
        body[at : at + rng.randint(0, 3)] = rng.choice(
            [b"", b"[", b"]", b'"', b",", b"\n", b"null", rng.randbytes(2)]
        )
    return bytes(body)


def test_no_mutated_body_gives_a_500(http, mmi_model):
    rng = random.Random(0)
    tensor = {"inputs": [{"name": "X", "datatype": "FP64", "shape": [2, 5], "data": X[:2].round(1).tolist()}]}
    form = http.build_request(
        "POST",
        "/",
        files={"file": ("a.csv", csv_text(X[:2]))},
        headers={"Content-Type": "multipart/form-data; boundary=b"},
    )
    tables = [
        json.dumps({"X": X[:2].round(1).tolist()}).encode(),
        npy(X[:2]),
        parquet(X[:2]),
        csv_text(X[:2]),
    ]
    cases = [(f"/models/{mmi_model}/predict", body, "application/octet-stream") for body in tables]
    cases += [
        (f"/models/{mmi_model}/predict", form.read(), form.headers["content-type"]),
        (f"/v2/models/{mmi_model}/infer", json.dumps(tensor).encode(), "application/json"),
        (
            "/jobs",
            b'{"algorithm":"mmi","params":{"n_components":2},"X":[[1,2],[3,4]],"y":["a","a"]}',
            "application/json",
        ),
        ("/models/import", http.get(f"/models/{mmi_model}/export").content[:-30], "application/octet-stream"),
    ]
    for path, body, media in cases:
        for _ in range(60):
            mutant = mutate(body, rng)
            assert http.post(path, content=mutant, headers={"Content-Type": media}).status_code < 500, (
                path,
                mutant,
            )


def test_a_large_json_answer_equals_the_binary_one(http, mmi_model):
    body, url = npy(np.tile(X, (1500, 1))), f"/models/{mmi_model}/transform"
    binary = http.post(url, content=body, headers={"Accept": "application/x-npy"}).content
    np.testing.assert_array_equal(
        http.post(url, content=body).json()["features"], np.load(io.BytesIO(binary))
    )


def test_a_target_of_mostly_unknown_labels_is_refused(http, lift_model):
    body = {"X": ROWS["X"] * 5, "y": [[f"row {i}"] for i in range(150)]}
    assert "150 labels that the model lacks" in http.post(f"/models/{lift_model}/evaluate", json=body).text
