"""Reading 500 MB of CSV, and the same table as Parquet: time against pyarrow, memory against the matrix."""

import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks import harness
from lowfold.arrays import Array, Matrix
from lowfold.data import ColumnOptions, Schema, label
from lowfold.limits import Limits
from lowfold_service.readers import Source, read_table
from tests.servers import Server, serve

CSV_BYTES = 500_000_000
NAMES = [f"band{i}" for i in range(64)]
CLASSES = np.array(["cotton", "soil", "stubble"])
BATCH_ROWS = 50_000
REPEATS = 2
CELLS: dict[str, Callable[[np.random.Generator], Array]] = {
    "floats": lambda random: random.normal(size=BATCH_ROWS),
    "whole numbers": lambda random: random.integers(0, 100_000, BATCH_ROWS),
}


class Reading(NamedTuple):
    seconds: float
    matrix_bytes: int
    column_sums: list[float]
    idle_bytes: int  # the process's peak before it read


def _write(folder: Path, cells: str) -> list[Path]:
    """An export with an ID, 64 numbers and a class."""
    random = np.random.default_rng(0)
    batches: list[pa.RecordBatch] = []
    text, parquet = folder / "table.csv", folder / "table.parquet"
    with text.open("wb") as file:
        while file.tell() < CSV_BYTES:
            columns = {"id": np.arange(BATCH_ROWS) + BATCH_ROWS * len(batches)}
            columns |= {name: CELLS[cells](random) for name in NAMES}
            batches.append(pa.record_batch(columns | {"class": random.choice(CLASSES, BATCH_ROWS)}))
            csv.write_csv(batches[-1], file, csv.WriteOptions(include_header=len(batches) == 1))
    pq.write_table(pa.Table.from_batches(batches), parquet)
    return [text, parquet]


def _by_lowfold(path: Path) -> Matrix:
    """All that a job does before it fits: read, check, choose the columns, fit the schema and encode."""
    options, limits = ColumnOptions(target=["class"]), Limits()
    features = label(read_table(Source(path), limits), options, False, limits).features
    return Schema.fit(features, options).encode(features).X


def _by_pyarrow(path: Path) -> Matrix:
    """Tensors of small batches are the quickest way from Arrow's columns to NumPy's rows."""
    table = (csv.read_csv(path) if path.suffix == ".csv" else pq.read_table(path)).select(NAMES)
    X, start = np.empty((table.num_rows, len(NAMES))), 0
    for batch in table.to_batches(2048):
        X[start : start + len(batch)] = batch.to_tensor(row_major=False).to_numpy()
        start += len(batch)
    return X


def _measure(read: Callable[[Path], Matrix], path: Path) -> Reading:
    pa.array([0])  # The first array imports pandas, if it is installed.
    idle = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    start = time.perf_counter()
    X = read(path)
    seconds = time.perf_counter() - start
    return Reading(seconds, 8 * X.size, X.sum(axis=0).tolist(), idle)


def _compare(path: Path) -> tuple[float, float, float, float]:
    """The best seconds of each, the matrix in MB, and the most that lowfold added to its process, in MB."""
    ours, theirs, added = [], [], []
    for _ in range(REPEATS):
        reading, peak = harness.isolated(_measure, _by_lowfold, path)
        peer = harness.isolated(_measure, _by_pyarrow, path).result
        np.testing.assert_allclose(reading.column_sums, peer.column_sums)
        ours.append(reading.seconds)
        theirs.append(peer.seconds)
        added.append(peak - reading.idle_bytes)
    return min(ours), min(theirs), reading.matrix_bytes / 1e6, max(added) / 1e6


def _upload(server: Server, path: Path) -> None:
    with path.open("rb") as file, httpx.Client(base_url=server.url, timeout=120, trust_env=False) as http:
        answer = http.post("/datasets", content=iter(lambda: file.read(2**20), b"")).raise_for_status()
        http.delete(answer.headers["Location"]).raise_for_status()


def _predict_during_upload(server: Server, model: str, path: Path) -> tuple[float, Array]:
    """The upload's seconds, and the milliseconds of each prediction made meanwhile."""
    waits, start = [], time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(_upload, server, path)
        while not upload.done():
            asked = time.perf_counter()
            server.http.post(f"/models/{model}/predict", json={"X": [[0.5, 1.5]]}).raise_for_status()
            waits.append(time.perf_counter() - asked)
            time.sleep(0.005)
        upload.result()
    return time.perf_counter() - start, 1000 * np.array(waits)


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for cells in CELLS:
        for path in harness.isolated(_write, folder, cells).result:
            yield f"{'CSV' if path.suffix == '.csv' else 'Parquet'} of {cells}", path


def run(data: Path) -> None:
    """The tables are generated, so `data` is not read."""
    X = np.random.default_rng(0).normal(size=(100, 2))
    read, served = {}, {}
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder, "store")) as server:
        model = server.train(json={"algorithm": "mmi", "X": X.tolist(), "y": (X[:, 0] > 0).tolist()})
        for name, path in _files(Path(folder)):
            read[name] = path.stat().st_size / 1e6, *_compare(path)
            served[name] = _predict_during_upload(server, model, path)
    harness.table(
        "From a file to a matrix",
        ["File", "File, MB", "lowfold, s", "pyarrow, s", "Matrix, MB", "Memory added, MB"],
        ([name, *figures] for name, figures in read.items()),
    )
    harness.table(
        "One-row predictions while the file is posted to /datasets",
        ["File", "Upload, s", "Predictions", "Median, ms", "p99, ms", "Slowest, ms"],
        ([name, s, len(ms), *np.percentile(ms, [50, 99, 100])] for name, (s, ms) in served.items()),
    )
    for name, (_, ours, theirs, matrix, added) in read.items():
        harness.target(f"{name}: time / pyarrow's", ours / theirs, at_most=1.5)
        harness.target(f"{name}: memory / the matrix's", added / matrix, at_most=3)
        harness.target(f"{name}: slowest prediction meanwhile, ms", served[name][1].max(), at_most=1000)
