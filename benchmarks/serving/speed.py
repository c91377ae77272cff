"""Requests a second and tail latency: one process each, with our key and metrics on."""

import io
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from benchmarks import harness
from benchmarks.serving.load import KEY, Request, alternate
from benchmarks.serving.mlserver import columns_request, mlserver, tensor_request
from lowfold.arrays import Array
from lowfold_service.serving.answers import ARROW_STREAM, NPY
from tests.servers import Server, serve

NAMES = [f"x{i}" for i in range(36)]


class Case(NamedTuple):
    name: str
    rows: int
    theirs: Request
    ours: dict[str, tuple[Request, float | None]]  # By format, with the ratio to reach.


def run(data: Path) -> None:
    landsat, yeast = dict(np.load(data / "landsat.npz")), dict(np.load(data / "yeast.npz"))
    with tempfile.TemporaryDirectory() as folder, serve(folder, api_key=KEY) as server:
        with mlserver(**_train(server, landsat, yeast)) as peer:
            cases = [
                *_linear_cases(server.url, peer, landsat),
                *_predict_cases(server.url, peer, landsat, yeast),
            ]
            _throughput(cases)
            _beside_batches(cases[0], cases[2])
        _beside_training(server, cases[0].ours["JSON"][0], yeast)


def _train(server: Server, landsat: dict[str, Array], yeast: dict[str, Array]) -> dict[str, Any]:
    """Store our models under aliases, and return their scikit-learn equivalents under the same names."""
    X, y, n = landsat["X_train"].astype(float), landsat["y_train"], int(yeast["n_train"])
    jobs = {
        "linear": {"algorithm": "mmi", "params": {"n_components": 4}, "X": X.tolist(), "y": y.tolist()},
        "landsat": {"algorithm": "mmi", "X": X.tolist(), "y": y.tolist()},
        "yeast": {
            "algorithm": "lift",
            "X": yeast["X"][:n].tolist(),
            "Y": yeast["Y"][:n].astype(int).tolist(),
        },
    }
    for name, job in jobs.items():
        server.http.put(f"/aliases/{name}", json={"model_id": server.train(json=job)}).raise_for_status()
    features = server.http.post("/models/linear/transform", json={"X": X.tolist()}).json()["features"]
    card = server.http.get("/models/yeast").json()
    # Distances to as many centres a label as we keep, then a linear classifier.
    one_label = make_pipeline(
        KMeans(card["n_outputs"] // card["n_classes"], random_state=0), LogisticRegression(max_iter=1000)
    )
    return {
        "linear": LinearRegression().fit(X, features),
        "records": LinearRegression().fit(pd.DataFrame(X, columns=NAMES), features),
        "landsat": make_pipeline(LinearDiscriminantAnalysis(n_components=2), KNeighborsClassifier(15)).fit(
            X, y
        ),
        "yeast": MultiOutputClassifier(one_label).fit(yeast["X"][:n], yeast["Y"][:n].astype(int)),
    }


def _rows(X: Array, count: int) -> Array:
    """Real rows with a little noise, so that each number has all its digits."""
    random = np.random.default_rng(count)
    return X[random.integers(len(X), size=count)] + random.normal(0, X.std() / 100, (count, X.shape[1]))


def _linear_cases(url: str, peer: str, landsat: dict[str, Array]) -> Iterator[Case]:
    route = f"{url}/models/linear/transform"
    for count in 1, 1000, 10_000:
        X = _rows(landsat["X_test"], count)
        ours: dict[str, tuple[Request, float | None]] = {
            "JSON": (Request.of_json(route, {"X": X.tolist()}), 4 if count == 1 else 2),
            "/v2 JSON": (tensor_request(url, "linear", X, outputs=[{"name": "features"}]), None),
        }
        if count > 1:
            ours |= {
                "npy": (Request(route, _npy(X), NPY), 8),
                "Arrow": (Request(route, _arrow(X), ARROW_STREAM), 8),
            }
        yield _checked(Case("36 to 4", count, tensor_request(peer, "linear", X), ours))
    for count in 1, 1000:
        X = _rows(landsat["X_test"], count)
        records = Request.of_json(route, {"X": pd.DataFrame(X, columns=NAMES).to_dict("records")})
        yield _checked(
            Case("named records", count, columns_request(peer, "records", NAMES, X), {"JSON": (records, 2)})
        )


def _predict_cases(url: str, peer: str, landsat: dict[str, Array], yeast: dict[str, Array]) -> Iterator[Case]:
    for name, pool in ("landsat", landsat["X_test"]), ("yeast", yeast["X"][int(yeast["n_train"]) :]):
        for count in 1, 1000:
            X = _rows(pool, count)
            ours, theirs = (
                Request.of_json(f"{url}/models/{name}/predict", {"X": X.tolist()}),
                tensor_request(peer, name, X),
            )
            assert (
                len(ours.send().json()["labels"]) == theirs.send().json()["outputs"][0]["shape"][0] == count
            )
            yield Case(f"predict, {name}", count, theirs, {"JSON": (ours, 2)})


def _npy(X: Array) -> bytes:
    sink = io.BytesIO()
    np.save(sink, X)
    return sink.getvalue()


def _arrow(X: Array) -> bytes:
    table, sink = pa.table(dict(zip(NAMES, X.T, strict=True))), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _features(request: Request) -> Array:
    response = request.send()
    if request.media == NPY:
        return np.load(io.BytesIO(response.content))
    if request.media == ARROW_STREAM:
        return np.column_stack(pa.ipc.open_stream(response.content).read_all().columns)
    answer = response.json()
    return np.reshape(answer["outputs"][0]["data"] if "outputs" in answer else answer["features"], (-1, 4))


def _checked(case: Case) -> Case:
    for request, _ in case.ours.values():
        np.testing.assert_allclose(_features(request), _features(case.theirs), atol=1e-4)
    return case


def _throughput(cases: list[Case]) -> None:
    checks: list[Callable[[], None]] = []

    def measure() -> Iterator[list[object]]:
        for case in cases:
            requests = [case.theirs, *(request for request, _ in case.ours.values())]
            theirs, *loads = alternate(requests, connections=16 if case.rows == 1 else 2)
            for (form, (_, goal)), ours in zip(case.ours.items(), loads, strict=True):
                name, ratio = f"{case.name}, {case.rows} rows, {form}", ours.rate / theirs.rate
                rates = (f"{load.rate * case.rows:,.0f}" for load in (ours, theirs))
                yield [case.name, case.rows, form, *rates, ratio, ours.p99_ms, theirs.p99_ms]
                if goal:
                    checks.append(partial(harness.target, name, ratio, at_least=goal))
                if goal == 4:
                    checks.append(
                        partial(harness.target, f"{name}, p99 ms", ours.p99_ms, at_most=theirs.p99_ms)
                    )

    header = ["Model", "Rows", "Format", "Rows/s", "MLServer, JSON", "Ratio", "p99 ms", "MLServer p99 ms"]
    harness.table("Throughput", header, measure())
    for check in checks:
        check()


def _beside_batches(single: Case, batch: Case) -> None:
    def p99(one_row: Request, many_rows: Request) -> float:
        with ThreadPoolExecutor(1) as pool:
            batches = pool.submit(many_rows.load, 1, 6)
            result = one_row.load(4, 5).p99_ms
        batches.result()
        return result

    theirs = p99(single.theirs, batch.theirs)
    ours = p99(single.ours["JSON"][0], batch.ours["JSON"][0])
    harness.target("one-row p99 ms beside 10,000-row batches, against MLServer's", ours, at_most=theirs)


def _beside_training(server: Server, one_row: Request, yeast: dict[str, Array]) -> None:
    body = {"algorithm": "lift", "X": yeast["X"].tolist(), "Y": yeast["Y"].astype(int).tolist()}
    jobs = [server.http.post("/jobs", json=body).json()["id"] for _ in range(30)]
    p99 = one_row.load(4, 5).p99_ms
    assert server.http.get(f"/jobs/{jobs[-1]}").json()["status"] != "succeeded", (
        "Training ended before the load."
    )
    for job in jobs:
        server.http.post(f"/jobs/{job}/cancel")
    print(f"one-row p99 while jobs train: {p99:.3g} ms")
