"""Train, transform, predict and evaluate, at a usual size and ten times it; then plots and model files."""

import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson
from scipy import sparse

from benchmarks import harness
from benchmarks.paths import meter
from benchmarks.paths.bench import Bench, Way
from benchmarks.paths.formats import COLUMNS, FORMATS, Format, make
from benchmarks.paths.meter import Action
from benchmarks.paths.wire import bare_server, exchange
from lowfold.algorithm import Algorithm
from lowfold.arrays import Array
from lowfold.catalogue import ALGORITHMS
from lowfold.evaluation import evaluate
from lowfold_service import plots
from lowfold_service.client import Client
from lowfold_service.serving.answers import JSON, NPY
from lowfold_store import Store
from lowfold_store.exchange import export_npz, import_npz
from tests.servers import serve

_USUAL_ROWS = {"mmi": 5000, "lift": 1500}


def _training(bench: Bench, algorithm: Algorithm, X: Array, y: Array) -> Iterator[Way]:
    target = "target*" if algorithm.multilabel else "target0"
    ways = {}
    for name, form in FORMATS.items():
        body = form.write(X, y)
        fields = {"algorithm": algorithm.name, "validation": "false"}
        fields |= {"target": target} if form.has_target_columns else {}
        request = httpx.Request("POST", "/", data=fields, files={"file": ("rows", body, form.media)})
        headers = {"Content-Type": request.headers["Content-Type"]}
        way = bench.http(name, "/jobs?wait=50", request.read(), headers, partial(form.read, body))
        ways[name] = way._replace(action=partial(_succeed, way.action))
    yield from ways.values()
    train = partial(bench.client.train, X, y, algorithm=algorithm.name, validation=False)
    yield Way("client", train, ways["npy, npz"].overhead)
    yield bench.command(ways["CSV"], "train", bench.file(X, y), "--target", target, "--no-validation")


def _succeed(submit: Any) -> None:
    assert json.loads(submit())["status"] == "succeeded"


def _codec(form: Format, body: bytes, answer: Array, media: str) -> None:
    form.read(body)
    if media == JSON:
        orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    else:
        np.save(io.BytesIO(), answer)


def _answering(
    bench: Bench, model: str, feature: str, X: Array, y: Array | None, answer: Array
) -> Iterator[Way]:
    """JSON is answered in JSON, and a file in npy."""
    ways = {}
    for name, form in FORMATS.items():
        if y is not None and not form.has_target_columns:
            continue  # The model was trained on named targets.
        body, accept = form.write(X, y), JSON if form.media == JSON or y is not None else NPY
        headers = {"Content-Type": form.media, "Accept": accept}
        codec = partial(_codec, form, body, answer, accept)
        alias = name if name == "svmlight" else model  # Only training settles where its indices start.
        ways[name] = bench.http(name, f"/models/{alias}/{feature}", body, headers, codec)
    yield from ways.values()
    path = bench.file(X, y)
    if y is not None:
        yield Way("client", partial(bench.client.evaluate, model, path), ways["CSV"].overhead)
        yield bench.command(ways["CSV"], feature, model, path)
        return
    yield from _open_inference(
        bench, model, "features" if feature == "transform" else "probabilities", X, ways
    )
    yield Way("client", partial(getattr(bench.client, feature), model, X), ways["npy, npz"].overhead)
    yield bench.command(ways["CSV"], feature, model, path, "--output", bench.folder / "answer.npy")


def _open_inference(bench: Bench, model: str, output: str, X: Array, ways: dict[str, Way]) -> Iterator[Way]:
    infer = partial(exchange, bench.ours, f"/v2/models/{model}/infer")
    tensor = {"name": "X", "datatype": "FP64", "shape": X.shape}
    text = json.dumps({"inputs": [tensor | {"data": X.ravel().tolist()}], "outputs": [{"name": output}]})
    yield Way("/v2 JSON", partial(infer, text.encode(), {}), ways["JSON"].overhead)
    text = json.dumps(
        {
            "inputs": [tensor | {"parameters": {"binary_data_size": X.nbytes}}],
            "outputs": [{"name": output, "parameters": {"binary_data": True}}],
        }
    )
    headers = {"Inference-Header-Content-Length": str(len(text))}
    yield Way("/v2 binary", partial(infer, text.encode() + X.tobytes(), headers), ways["npy, npz"].overhead)


def _measure(
    feature: str, rows: int, compute: Action, estimator: Action | None, ways: Iterator[Way]
) -> Iterator[list[Any]]:
    [bare] = meter.seconds(compute)
    if estimator:
        [took] = meter.seconds(estimator)
        yield [
            feature,
            rows,
            "estimator",
            took * 1e3,
            bare * 1e3,
            took / bare,
            meter.allocated_bytes(estimator) / 1e6,
        ]
    for way in ways:
        took, overhead = meter.seconds(way.action, way.overhead)
        floor, peak = bare + overhead, meter.largest_process_bytes(way.action)
        yield [feature, rows, way.name, took * 1e3, floor * 1e3, took / floor, peak / 1e6]


def _features(bench: Bench, algorithm: Algorithm) -> Iterator[list[Any]]:
    usual = _USUAL_ROWS[algorithm.name]
    X, y = make(11 * usual, algorithm.multilabel)

    def fit(rows: int) -> Any:
        return algorithm.estimator(random_state=0, n_jobs=-1).fit(X[:rows], y[:rows])

    for rows in usual, 10 * usual:
        ways = _training(bench, algorithm, X[:rows], y[:rows])
        yield from _measure("train", rows, partial(fit, rows), partial(fit, rows), ways)
    estimator, target = fit(usual), "target*" if algorithm.multilabel else "target0"
    model = bench.client.train(bench.file(X[:usual], y[:usual]), target=target, validation=False)["id"]
    svmlight = io.BytesIO(FORMATS["svmlight"].write(X[:usual], y[:usual]))
    bench.client.set_alias(
        "svmlight", bench.client.train(svmlight, algorithm=algorithm.name, validation=False)
    )
    fitted = estimator.model_
    for rows in 1, usual, 10 * usual:
        new, truth = X[-rows:], y[-rows:]
        ways = _answering(bench, model, "transform", new, None, fitted.transform(new))
        yield from _measure(
            "transform", rows, partial(fitted.transform, new), partial(estimator.transform, new), ways
        )
        ways = _answering(bench, model, "predict", new, None, fitted.predict(new).probabilities)
        yield from _measure(
            "predict", rows, partial(fitted.predict, new), partial(estimator.predict_proba, new), ways
        )
        if rows > 1:
            ways = _answering(bench, model, "evaluate", new, truth, np.zeros(0))
            yield from _measure("evaluate", rows, partial(_score, fitted, new, truth), None, ways)
    yield from _handling(bench, model)


def _handling(bench: Bench, model_id: str) -> Iterator[list[Any]]:
    model, client = Store.open(str(bench.folder / "data")).models.load(model_id), bench.client
    exported = bench.folder / "model.npz"

    def ways(http: Way, by_client: Action, *arguments: object) -> Iterator[Way]:
        yield from (http, Way("client", by_client, http.overhead), bench.command(http, "models", *arguments))

    http, picture = bench.get(f"/models/{model_id}/plot"), bench.folder / "plot.png"
    plotting = ways(http, partial(client.plot, model_id), "plot", model_id, "-o", picture)
    yield from _measure("plot", 0, partial(plots.choose(model, None).draw, model, "png"), None, plotting)
    http = bench.get(f"/models/{model_id}/export")
    exporting = ways(http, partial(client.export, model_id), "export", model_id, "-o", exported)
    yield from _measure("export", 0, partial(export_npz, model), None, exporting)
    http = bench.http("HTTP", "/models/import", exported.read_bytes(), {}, lambda: None)
    importing = ways(http, partial(client.import_model, exported), "import", exported)
    yield from _measure("import", 0, partial(import_npz, exported), None, importing)


def _score(fitted: Any, X: Array, y: Array) -> None:
    evaluate(sparse.csr_array(y) if y.ndim == 2 else y, fitted.predict(X), range(fitted.n_classes))


def run(data: Path) -> None:
    header = ["Feature", "Rows", "Interface", "ms", "Floor, ms", "Ratio", "Peak MB"]
    for algorithm in ALGORITHMS.values():
        with (
            tempfile.TemporaryDirectory() as folder,
            serve(Path(folder, "data")) as server,
            closing(HTTPConnection("127.0.0.1", server.http.base_url.port)) as ours,
            bare_server() as bare,
            Client(server.url) as client,
        ):
            lines = list(_features(Bench(server, ours, bare, client, Path(folder)), algorithm))
        harness.table(f"{algorithm.name}, {len(COLUMNS)} columns", header, lines)
        slow = [line for line in lines if line[5] > 2]
        harness.target(
            f"{algorithm.name}: of {len(lines)} paths, those over twice their floor", len(slow), at_most=0
        )
