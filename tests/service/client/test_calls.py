import asyncio
import inspect
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from lowfold_service import client as package
from lowfold_service.client import AsyncClient, Client, InvalidInputError
from tests import samples
from tests.service.client.crops import crops

X, CLASSES = samples.single_label(120)
NAMES = [f"x{i}" for i in range(5)]
FORMS = {
    "array": X,
    "fortran": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "big-endian": X.astype(">f8"),
    "objects": X.astype(object),
    "lists": X.tolist(),
    "list of arrays": list(X),
    "records": [dict(zip(NAMES, row, strict=True)) for row in X],
    "structured": np.rec.fromarrays(X.T, names=NAMES),
    "csr": sparse.csr_matrix(X),
    "coo": sparse.coo_array(X),
    "unnamed frame": pd.DataFrame(X, index=np.arange(120)[::-1]),
    "shuffled frame": pd.DataFrame(X, columns=NAMES, index=np.arange(120) * 2)[NAMES[::-1]],
    "arrow": pa.table(list(X.T), names=NAMES),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_answers_of_the_http_api(form, connect, http, mmi_model):
    features, predicted = (
        http.post(f"/models/{mmi_model}/{route}", json={"X": X.tolist()}).json()
        for route in ("transform", "predict")
    )
    for client in connect(), connect(request_bytes=4000):
        assert_allclose(client.transform(mmi_model, FORMS[form]).features, features["features"], atol=1e-9)
        answer = client.predict(mmi_model, FORMS[form])
        assert (answer.model_id, answer.labels) == (mmi_model, predicted["labels"])
        assert answer.classes == predicted["classes"]
        assert_allclose(answer.probabilities, predicted["probabilities"], atol=1e-9)
        assert client.evaluate(mmi_model, FORMS[form], CLASSES)["scores"]["accuracy"] == pytest.approx(
            np.mean(np.array(predicted["labels"]) == CLASSES)
        )
    assert len(client.sent) > 4


def test_arrays_travel_in_binary_and_come_back_writable(connect, mmi_model):
    client = connect()
    client.transform(mmi_model, X).features[0] = 0
    assert client.sent[0].headers["content-type"] == client.sent[0].headers["accept"] == "application/x-npy"


@pytest.mark.parametrize("rows", [3, 120])
def test_options_of_a_multi_label_model(client, lift_model, rows):
    assert set(map(len, client.predict(lift_model, X[:rows], top_k=2).labels)) == {2}
    widths = [
        client.transform(lift_model, X[:rows], label=label).features.shape[1] for label in samples.LABELS
    ]
    assert sum(widths) == client.model(lift_model)["n_outputs"]


@pytest.mark.parametrize(
    ("rows", "y", "classes"),
    [
        (X, np.arange(120) % 3, [0, 1, 2]),
        (X, pd.Series([None, *[1, 2, 0] * 40][:120], dtype="Int64"), [0, 1, 2]),
        (pd.DataFrame(X, columns=[*"abcd", "y"]), np.arange(120) % 3 == 0, [False, True]),
    ],
)
def test_classes_keep_their_type(client, rows, y, classes):
    card = client.train(rows, y, validation=False)
    assert (card["algorithm"], card["n_columns"]) == ("mmi", 5)
    for count in 3, 120:
        answer = client.predict(card, rows[:count])
        assert repr(answer.classes) == repr(classes)
        assert {type(label) for label in answer.labels} == {type(classes[0])}


def test_labels_as_lists_or_as_a_matrix(client):
    rows, lists = samples.multi_label(90)
    order = samples.LABELS[::-1]
    Y = np.array([[label in row for label in order] for row in lists])
    frame = pd.DataFrame(rows, columns=NAMES)
    card = client.train(sparse.csr_array(rows), Y, label_names=order, validation=(rows[:30], Y[:30]))
    assert (card["algorithm"], card["classes"], card["metrics"]["rows"]) == ("lift", order, 30)
    expected = client.evaluate(card, rows, lists)["scores"]
    assert expected["micro_f1"] > 0.9
    for data in (
        (rows, sparse.csr_array(Y)),
        (frame, pd.DataFrame(Y, columns=order)),
        (frame, pd.Series(lists)),
    ):
        assert client.evaluate(card, *data)["scores"] == pytest.approx(expected)


def test_a_series_names_the_target(client):
    frame = crops(90).drop(columns="remark")
    rows, y = frame.drop(columns="crop"), frame["crop"]
    card = client.train(
        rows, y, validation=(rows[:20], y[:20].tolist()), params={"n_components": np.int64(1)}
    )
    assert (card["target"], card["n_outputs"], card["metrics"]["rows"]) == (["crop"], 1, 20)
    assert client.evaluate(card, frame)["scores"] == client.evaluate(card, rows, y.to_numpy())["scores"]
    with pytest.raises(InvalidInputError, match="X still holds the column 'crop'"):
        client.train(frame, y)


def test_columns_may_be_named_by_numbers_or_an_index(client):
    frame = pd.DataFrame(X, columns=range(2020, 2025)).assign(crop=CLASSES).rename(columns={"crop": 7})
    card = client.train(frame, target=7, ignore=frame.columns[3:5], validation=False)
    assert (card["target"], card["columns"]) == (["7"], ["2020", "2021", "2022"])


def test_data_sets_jobs_aliases_and_moving_a_model(client):
    dataset = client.upload(io.BytesIO(crops(60).to_csv(index=False).encode()), name="crops")
    job = client.submit(dataset_id=dataset["id"], target="crop", ignore="remark", validation=False)
    seen = []
    card = client.wait(job, progress=seen.append)
    assert seen[-1] == client.job(job) == client.cancel(job)
    assert job["id"] in [each["id"] for each in client.jobs()]
    assert client.dataset(dataset) in client.datasets()
    client.delete_dataset(dataset)

    copy = client.import_model(client.export(card))
    assert client.models(1)[0]["id"] == copy["id"] != card["id"]
    assert client.set_alias("client-copy", copy) in client.aliases()
    assert client.predict("client-copy", crops(9)).labels == client.predict(seen[-1], crops(9)).labels
    with pytest.raises(package.ConflictError, match="client-copy"):
        client.delete_model(copy)
    client.delete_alias("client-copy")
    client.delete_model(copy)
    with pytest.raises(package.NotFoundError):
        client.model(copy)
    assert {"mmi", "lift"} <= {each["name"] for each in client.algorithms()}


def test_lists_follow_the_cursor(connect, mmi_model, lift_model, monkeypatch):
    client = connect()
    whole = client.models()
    monkeypatch.setattr("lowfold_service.client.resources._PAGE_SIZE", 1)
    assert client.models()[-len(whole) :] == whole  # Another test's job may have ended since.
    assert len(client.sent) > len(whole) >= 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1.0] * 5, [1.0, np.inf, 1, 1, 1]], "Row 2 holds an infinite"),
        ([np.full(5, np.inf, np.float32)], "Row 1 holds an infinite"),
        ([[1j] * 5], "JSON"),
        ([1.0] * 5, "single row"),
        (np.ones(5), "shape"),
        (np.float64(1), "shape"),
        (np.ones((0, 5)), "no values"),
        (np.ones((2, 5), "M8[s]"), "datetime"),
        ([], "no rows"),
        (None, "NoneType"),
        (pd.DataFrame({"x0": [1, "two"]}), "x0"),
        (io.StringIO("1,2"), "binary"),
    ],
)
def test_bad_rows_get_a_reason(client, mmi_model, rows, message):
    with pytest.raises(InvalidInputError, match=message):
        client.predict(mmi_model, rows, missing="impute")


def test_a_masked_value_is_a_gap(client, mmi_model):
    with pytest.raises(InvalidInputError, match=r"Row 1, column 'x0'.*missing"):
        client.predict(mmi_model, np.ma.masked_equal(X, X[0, 0]))


def test_errors_carry_the_servers_explanation(connect, mmi_model):
    with pytest.raises(InvalidInputError, match="n_component") as caught:
        connect().train(X, CLASSES, params={"n_component": 2})
    assert (caught.value.status, bool(caught.value.request_id)) == (422, True)
    with pytest.raises(package.AccessError, match="valid API key"):
        connect("wrong").models()
    limited = connect("predict-one")
    assert len(limited.predict(mmi_model, X).labels) == len(X)
    with pytest.raises(package.AccessError, match="predict-only"):
        limited.export(mmi_model)
    for name in "no-such", "a?b", "..", f"{mmi_model}/export":
        with pytest.raises(package.NotFoundError):
            connect().model(name)


def test_a_wait_can_time_out_and_a_job_be_cancelled(client):
    job = client.submit(*samples.single_label(20_000, 30))
    with pytest.raises(package.WaitTimeoutError) as caught:
        client.wait(job, timeout=0)
    client.cancel(caught.value.job)
    with pytest.raises(package.JobFailedError, match="cancelled"):
        client.wait(job)


def test_the_async_client_does_the_same(server, client, tmp_path):
    crops(500).to_csv(tmp_path / "in.csv", index=False)

    async def run():
        async with AsyncClient(server.url, server.key, request_bytes=2000) as other:
            card = await other.train(tmp_path / "in.csv", target="crop", ignore=["remark"], validation=False)
            with pytest.raises(package.NotFoundError):
                await other.predict("no-such", X)
            return await asyncio.gather(
                other.predict(card, tmp_path / "in.csv"), other.predict(card, crops(500))
            )

    first, second = asyncio.run(run())
    assert first.labels == second.labels == client.predict(first.model_id, crops(500)).labels
    methods = [
        {n: inspect.signature(f) for n, f in vars(c).items() if n[0] != "_"} for c in (Client, AsyncClient)
    ]
    assert methods[0] == methods[1]


def test_the_client_imports_neither_scikit_learn_nor_numba():
    code = """if True:
        import importlib, pkgutil, sys
        import lowfold_service.client as client
        assert "numpy" not in sys.modules
        for module in pkgutil.iter_modules(client.__path__, "lowfold_service.client."):
            importlib.import_module(module.name)
        assert not {"sklearn", "numba"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
