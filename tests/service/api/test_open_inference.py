import json
import struct

import numpy as np
import pytest

from tests import samples

X, CLASSES = samples.single_label(6, seed=1)


def tensor(**changes):
    return {"name": "X", "datatype": "FP64", "shape": [6, 5], "data": X.ravel().tolist()} | changes


@pytest.mark.parametrize("data", [X.ravel().tolist(), X.tolist()], ids=["flat", "nested"])
def test_infer_agrees_with_the_plain_routes_and_the_metadata(http, mmi_model, data):
    answer = http.post(
        f"/v2/models/{mmi_model}/infer", json={"id": "7", "inputs": [tensor(data=data)]}
    ).json()
    features, labels, probabilities = answer["outputs"]
    plain = http.post(f"/models/{mmi_model}/transform", json={"X": X.tolist()}).json()["features"]
    np.testing.assert_allclose(np.reshape(features["data"], features["shape"]), plain)
    assert (answer["id"], labels["data"], probabilities["shape"]) == ("7", CLASSES, [6, 3])
    described = http.get(f"/v2/models/{mmi_model}").json()
    assert described["inputs"] == [{"name": "X", "datatype": "FP64", "shape": [-1, 5]}]
    assert described["outputs"] == [
        {"name": o["name"], "datatype": o["datatype"], "shape": [-1, *o["shape"][1:]]}
        for o in answer["outputs"]
    ]


def test_binary_tensors_go_both_ways(http, mmi_model):
    raw = X.astype("<f4").tobytes()
    binary = {"name": "X", "datatype": "FP32", "shape": [6, 5], "parameters": {"binary_data_size": len(raw)}}
    head = json.dumps(
        {"inputs": [binary], "outputs": [{"name": "labels", "parameters": {"binary_data": True}}]}
    ).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    response = http.post(f"/v2/models/{mmi_model}/infer", content=head + raw, headers=headers)
    tail = response.content[int(response.headers["inference-header-content-length"]) :]
    assert tail == b"".join(struct.pack("<I", len(name)) + name.encode() for name in CLASSES)
    short = http.post(f"/v2/models/{mmi_model}/infer", content=head + raw[:-1], headers=headers)
    assert "declares 120 bytes" in short.json()["error"]


def test_named_columns_carry_categories(server, http):
    rows = [{"size": i % 7, "soil": ["clay", "sand"][i % 2]} for i in range(40)]
    model = server.train(json={"algorithm": "mmi", "X": rows, "y": [i % 2 for i in range(40)]})
    inputs = http.get(f"/v2/models/{model}").json()["inputs"]
    assert [(item["name"], item["datatype"]) for item in inputs] == [("size", "FP64"), ("soil", "BYTES")]
    columns = [
        inputs[1] | {"shape": [2], "data": ["sand", "clay"]},
        inputs[0] | {"shape": [2, 1], "data": [1, 2]},
    ]
    answer = http.post(
        f"/v2/models/{model}/infer", json={"inputs": columns, "outputs": [{"name": "labels"}]}
    ).json()
    assert answer["outputs"] == [{"name": "labels", "datatype": "INT64", "shape": [2], "data": [1, 0]}]


def test_multi_label_rows_are_json_arrays(http, lift_model):
    body = {"inputs": [tensor()], "outputs": [{"name": "labels"}], "parameters": {"top_k": 2}}
    labels = http.post(f"/v2/models/{lift_model}/infer", json=body).json()["outputs"][0]["data"]
    plain = http.post(f"/models/{lift_model}/predict?top_k=2", json={"X": X.tolist()}).json()["labels"]
    assert list(map(json.loads, labels)) == plain


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"inputs": [tensor(shape=[5, 5])]}, "shape"),
        ({"inputs": [tensor(data=X.T.tolist())]}, "shape"),
        ({"inputs": [tensor(shape=[5, 6])]}, "5"),
        ({"inputs": [tensor(shape=[0, 5], data=[])]}, "no "),
        ({"inputs": [tensor(data=[None] * 30)]}, "'X'"),
        ({"inputs": [tensor(datatype="INT32")]}, "fraction"),
        ({"inputs": [tensor(datatype="FP128")]}, "datatype"),
        ({"inputs": [tensor(), tensor()]}, "twice"),
        ({"inputs": [tensor()], "outputs": [{"name": "scores"}]}, "scores"),
        ({}, "inputs"),
    ],
)
def test_errors_take_the_protocols_form(http, mmi_model, body, cause):
    response = http.post(f"/v2/models/{mmi_model}/infer", json=body)
    assert (response.status_code, list(response.json())) == (422, ["error"])
    assert cause in response.json()["error"]
