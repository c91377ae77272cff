"""What must not grow: start-up and lists with more models, and memory with more requests."""

import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.serving.load import KEY, Request
from lowfold_store import Store
from tests import samples
from tests.servers import Server, serve


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with serve(folder, api_key=KEY) as server:
            model_id = server.train(json=samples.job("mmi"))
            _memory(server, model_id)
        store = Store.open(folder)
        model, stored, rows = store.models.load(model_id), 1, []
        for count in 10, 10_000:
            for _ in range(count - stored):
                store.models.add(model)
            stored = count
            rows.append((count, *_start_and_list(folder)))
    harness.table("Stored models", ["Models", "Start-up, s", "A page of 10, ms"], rows)
    harness.target("start-up, 10,000 models against 10", rows[1][1] / rows[0][1], at_most=2)
    harness.target("a page, 10,000 models against 10", rows[1][2] / rows[0][2], at_most=2)


def _start_and_list(folder: str) -> tuple[float, float]:
    start = time.perf_counter()
    with serve(folder) as server:
        started = time.perf_counter() - start
        return started, 1000 * harness.best_time(
            lambda: server.http.get("/models?limit=10").raise_for_status(), 50
        )


def _memory(server: Server, model_id: str) -> None:
    def resident_mb() -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.popen.pid)])) / 1024

    request = Request.of_json(f"{server.url}/models/{model_id}/predict", {"X": [[0.5] * 5]})
    request.load(16)
    before, sent = resident_mb(), 0
    while sent < 1_000_000:
        sent += request.load(16, 5).requests
    after = resident_mb()
    print(f"resident memory over {sent:,} requests: {before:.1f} MB to {after:.1f} MB")
    harness.target("memory growth, MB", after - before, at_most=5)
