"""The client and the command line, beside bare httpx sending the same bytes in one request."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks import harness
from lowfold.arrays import Array
from lowfold_service.client import Client
from lowfold_service.client.rows import CSV, NPY
from tests.servers import Server, environment, serve

_COMMAND = [sys.executable, "-m", "lowfold_service"]
_BARE_SCRIPT = """
import sys, httpx
url, source, accept, output = sys.argv[1:]
with open(source, "rb") as file:
    answer = httpx.post(url, content=file, headers={"Accept": accept}, timeout=None, trust_env=False)
open(output, "wb").write(answer.raise_for_status().content)
"""
# Linux counts a parent's peak memory as its child's, so a small process stands between.
_PEAK_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def run(data: Path) -> None:
    landsat = np.load(data / "landsat.npz")
    X = landsat["X_train"].astype(float)
    names = [f"band{i}" for i in range(X.shape[1])]
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder, "data"), max_inference_bytes=2**31) as server,  # So that one request can hold all.
        Client(server.url, "") as client,
    ):
        frame = pd.DataFrame(X, columns=names)
        model = client.train(frame, landsat["y_train"], params={"n_components": 4}, validation=False)["id"]
        ratios: list[float] = []
        header = ["Call", "Rows", "Client, ms", "httpx with npy, ms", "Ratio"]
        harness.table("Client", header, _calls(server, client, model, X, names, ratios))
        harness.target("client on arrays / bare httpx, worst", max(ratios), at_most=2)
        ratios = []
        header = ["Input", "Rows", "MB", "Command, s", "httpx script, s", "Ratio", "Peak MB"]
        harness.table("lowfold transform", header, _commands(server, model, X, names, Path(folder), ratios))
        harness.target("command / bare httpx script, worst", max(ratios), at_most=2)
    ours, theirs = _best_of_turns(
        5, partial(_run, [*_COMMAND, "--help"]), partial(_run, [sys.executable, "-c", "import sklearn"])
    )
    harness.target(f"lowfold --help ({ours:.2f} s) / import sklearn", ours / theirs, at_most=1 / 3)


def _best_of_turns(turns: int, *actions: Callable[[], object]) -> list[float]:
    times = [[harness.best_time(action, 1) for action in actions] for _ in range(turns)]
    return np.min(times, axis=0).tolist()


def _rows(X: Array, count: int) -> Array:
    random = np.random.default_rng(0)
    return (X[random.integers(len(X), size=count)] + random.normal(size=(count, X.shape[1]))).round(3)


def _bare(http: httpx.Client, path: str, X: Array) -> Array:
    np.save(body := io.BytesIO(), X)
    body.seek(0)  # As a file: httpx takes quadratic time to send one large bytes object.
    answer = http.post(path, content=body, headers={"Content-Type": NPY, "Accept": NPY})
    return np.load(io.BytesIO(answer.raise_for_status().content))


def _calls(
    server: Server, client: Client, model: str, X: Array, names: list[str], ratios: list[float]
) -> Iterator[list[object]]:
    for count, turns in (1, 300), (1_000, 100), (100_000, 5), (1_000_000, 2):
        rows = _rows(X, count)
        for operation in "transform", "predict":
            call = partial(getattr(client, operation), model)
            *times, bare = _best_of_turns(
                turns,
                partial(call, rows),
                partial(call, pd.DataFrame(rows, columns=names)),
                partial(_bare, server.http, f"/models/{model}/{operation}", rows),
            )
            ratios.append(times[0] / bare)
            for form, ours in zip(("array", "frame"), times, strict=True):
                yield [f"{operation}, {form}", f"{count:,}", ours * 1e3, bare * 1e3, ours / bare]


def _run(arguments: list[str]) -> str:
    return subprocess.run(arguments, env=environment(), check=True, capture_output=True, text=True).stdout


def _commands(
    server: Server, model: str, X: Array, names: list[str], folder: Path, ratios: list[float]
) -> Iterator[list[object]]:
    for count, turns in (1_000, 3), (200_000, 2), (1_000_000, 1):
        rows = _rows(X, count)
        table = pa.table(list(rows.T), names=names)
        np.save(folder / "in.npy", rows)
        pyarrow.csv.write_csv(table, folder / "in.csv")
        pyarrow.parquet.write_table(table, folder / "in.parquet")
        for ending, accept in ("csv", CSV), ("npy", NPY), ("parquet", "application/vnd.apache.parquet"):
            source, output = folder / f"in.{ending}", str(folder / f"out.{ending}")
            command = [*_COMMAND, "transform", model, str(source), "-o", output, "--url", server.url]
            url = f"{server.url}/models/{model}/transform"
            script = [sys.executable, "-c", _BARE_SCRIPT, url, str(source), accept, output]
            ours, bare = _best_of_turns(turns, partial(_run, command), partial(_run, script))
            peak = int(_run([sys.executable, "-c", _PEAK_SCRIPT, *command]))
            ratios.append(ours / bare)
            yield [ending, f"{count:,}", source.stat().st_size / 1e6, ours, bare, ours / bare, peak / 1e6]
