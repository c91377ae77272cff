"""From POST /jobs to a model that answers, under both runners: how right, how soon, and how fast it stops."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import hamming_loss
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import harness
from benchmarks.lift.sets import average_precision, standard_split
from lowfold.arrays import Array
from lowfold.catalogue import ALGORITHMS
from tests.parts import redis_server
from tests.processes import alive, descendants
from tests.servers import Process, Server, serve, wait_until, worker

_REPEATS = 5
_TIMEOUT_SECONDS = 3


class Task(NamedTuple):
    name: str
    algorithm: str
    X: Array
    y: Array
    X_test: Array
    y_test: Array

    def request(self, **fields: Any) -> dict[str, Any]:
        """With the body encoded already, so that the client's work is not timed."""
        body = {
            "algorithm": self.algorithm,
            "X": self.X.tolist(),
            "Y" if self.y.ndim == 2 else "y": self.y.tolist(),
        }
        return {
            "content": json.dumps(body | fields).encode(),
            "headers": {"Content-Type": "application/json"},
        }


def _tasks(data: Path) -> list[Task]:
    with np.load(data / "landsat.npz") as file:
        landsat = Task("Landsat", "mmi", *(file[part] for part in ("X_train", "y_train", "X_test", "y_test")))
    X, Y, X_test, Y_test = standard_split(data, "yeast")
    return [landsat, Task("yeast", "lift", X, Y.astype(int), X_test, Y_test)]


@contextmanager
def _service(runner: str, folder: str, **settings: Any) -> Iterator[tuple[Server, Process]]:
    """The API, and the process that runs the jobs."""
    with ExitStack() as stack:
        process = None
        if runner == "Redis":
            settings["redis_url"] = stack.enter_context(redis_server()).url
            process = stack.enter_context(worker(folder, **settings))
        api = stack.enter_context(serve(folder, **settings))
        wait_until(lambda: api.http.get("/health/ready").json()["queue"]["workers"], 300)
        yield api, process or api


def _ask(api: Server, model_id: str, operation: str, X: Array) -> dict[str, Any]:
    return api.http.post(f"/models/{model_id}/{operation}", json={"X": X.tolist()}).raise_for_status().json()


def _answers(api: Server, model_id: str, task: Task) -> dict[str, Any]:
    return _ask(api, model_id, "transform", task.X_test) | _ask(api, model_id, "predict", task.X_test)


def _time(api: Server, task: Task) -> None:
    """The fit's own time is that of the estimator in this process, measured turn about with the jobs."""
    request, estimator = task.request(validation=False), ALGORITHMS[task.algorithm].estimator
    totals, fits = [], []
    for _ in range(1 + _REPEATS):
        totals.append(harness.best_time(lambda: _ask(api, api.train(**request), "predict", task.X[:1]), 1))
        fits.append(harness.best_time(lambda: estimator(random_state=0, n_jobs=-1).fit(task.X, task.y), 1))
    first, total, fit = totals[0], median(totals[1:]), median(fits[1:])
    print(
        f"{task.name}: fit {fit:.3f} s; POST to an answer {total:.3f} s, and {first:.3f} s for the first job"
    )
    harness.target(f"{task.name}, time added / the fit's own", (total - fit) / fit, at_most=1)
    harness.target(f"{task.name}, the same for the first job after a start", (first - fit) / fit, at_most=1)


def _score(api: Server, model_id: str, task: Task, answers: dict[str, Any]) -> None:
    if task.algorithm == "mmi":
        neighbours = KNeighborsClassifier(15).fit(
            _ask(api, model_id, "transform", task.X)["features"], task.y
        )
        harness.target(
            f"{task.name}, 15-NN", neighbours.score(answers["features"], task.y_test), at_least=0.82
        )
        harness.target(f"{task.name}, /predict", np.mean(answers["labels"] == task.y_test), at_least=0.82)
        return
    chosen = [[label in row for label in answers["classes"]] for row in answers["labels"]]
    precision = average_precision(task.y_test, np.array(answers["probabilities"]))
    harness.target(f"{task.name}, average precision", precision, at_least=0.755)
    harness.target(f"{task.name}, Hamming loss", hamming_loss(task.y_test, chosen), at_most=0.202)
    details = api.http.get(f"/models/{model_id}").json()["details"]
    dropped = details["features_before"] - details["features_after"]
    harness.target(f"{task.name}, features that FRR-RED dropped", dropped, at_least=1)


def _stop(api: Server, runner: Process) -> None:
    """Cancel one long fit and let another time out, and see when each one's process is gone."""
    random = np.random.default_rng(0)
    X, y = random.integers(100, size=(40_000, 60)), random.integers(50, size=40_000)
    request = Task("noise", "mmi", X, y, X, y).request(params={"n_components": 30, "mapping": "rbf"})
    for way, status in ("cancel", "cancelled"), ("timeout", "failed"):
        wait_until(lambda: len(descendants(runner.popen.pid)) == 1)
        path = api.http.post("/jobs", **request).raise_for_status().headers["Location"]
        fit = wait_until(lambda: descendants(runner.popen.pid)[1:])
        due = datetime.fromisoformat(api.http.get(path).json()["started_at"]).timestamp() + _TIMEOUT_SECONDS
        if way == "cancel":
            time.sleep(1)
            due = time.time()
            api.http.post(f"{path}/cancel")
        while alive(*fit):
            time.sleep(0.02)
        late = time.time() - due
        assert api.http.get(path, params={"wait": 10}).json()["status"] == status
        harness.target(f"seconds from {way} to the end of the fit", late, at_most=2)


def run(data: Path) -> None:
    tasks = _tasks(data)
    for runner in "embedded", "Redis":
        print(f"\n### {runner}\n")
        before = {}
        with tempfile.TemporaryDirectory() as folder:
            with _service(runner, folder) as (api, _):
                for task in tasks:
                    _time(api, task)
                    model_id = api.train(**task.request())
                    before[model_id] = _answers(api, model_id, task)
                    _score(api, model_id, task, before[model_id])
            with _service(runner, folder, job_timeout_seconds=_TIMEOUT_SECONDS) as (api, process):
                changed = sum(_answers(api, id, t) != before[id] for id, t in zip(before, tasks, strict=True))
                harness.target("models whose answers changed with a restart", changed, at_most=0)
                _stop(api, process)
