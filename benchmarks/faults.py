"""Kill APIs, workers, fits and Redis at random while jobs and predictions flow, then count what was lost."""

import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks import harness
from lowfold_store import Store
from lowfold_store.jobs import Attempt
from lowfold_store.records import read_record
from tests import samples
from tests.parts import redis_server
from tests.processes import alive, descendants
from tests.servers import Process, Server, serve, wait_until, worker

VICTIMS = ("API", "worker", "fork server", "fit", "Redis")
_PATIENCE_SECONDS = 60
_ROWS = {"X": samples.single_label(rows=3, seed=1)[0].tolist()}


class Plan(NamedTuple):
    workers: int = 3
    jobs: int = 200
    kills: int = 50
    seconds_between_kills: float = 4
    seed: int = 0


class Report(NamedTuple):
    kills: Counter[str]
    predictions: int
    restart_seconds: list[float]
    """For each attempt that was cut short: from its last sign of life to the start of the next."""
    faults: dict[str, int]
    """Each count must be 0."""


class _Cluster:
    """Two APIs, of which one is always left running, as behind a load balancer."""

    def __init__(self, stack: ExitStack, data_dir: str, workers: int, settings: dict[str, Any]) -> None:
        self.redis = stack.enter_context(redis_server())
        settings = settings | {"redis_url": self.redis.url}
        self.workers = [stack.enter_context(worker(data_dir, **settings)) for _ in range(workers)]
        self.apis = [stack.enter_context(serve(data_dir, **settings)) for _ in range(2)]
        self.seen: set[int] = set()
        """Every process that a worker has been seen to start."""
        wait_until(lambda: self.call("GET", "/health/ready")["queue"]["workers"] == workers, 300)

    def call(self, method: str, path: str, first: int = 0, **request: Any) -> Any:
        """Ask one API, and the other if the connection fails."""
        for api in self.apis[first % 2], self.apis[1 - first % 2]:
            with suppress(httpx.TransportError):
                return api.http.request(method, path, **request).raise_for_status().json()
        raise ConnectionError("Neither API answered.")

    def listed(self, path: str) -> Iterator[dict[str, Any]]:
        page = self.call("GET", path)
        yield from page["items"]
        while page["next"]:
            page = self.call("GET", path, params={"cursor": page["next"]})
            yield from page["items"]

    def families(self) -> list[tuple[Process, list[int]]]:
        """Each worker with its fork server and its fit, as far as it has them."""
        found = [(process, descendants(process.popen.pid)) for process in self.workers]
        self.seen.update(pid for _, family in found for pid in family)
        return found

    def kill(self, victim: str, dice: float) -> bool:
        """Say whether there was such a victim. A worker that is fitting is preferred."""
        target: Process | Server
        if victim == "Redis":
            self.redis.kill()
            time.sleep(2 * dice)
            self.redis.start()
            return True
        if victim == "API":
            target = self.apis[dice < 0.5]
            self.apis[dice >= 0.5].wait_ready()
        else:
            families = self.families()
            busiest = [pair for pair in families if len(pair[1]) == max(len(f) for _, f in families)]
            target, family = busiest[int(dice * len(busiest))]
            if victim != "worker":
                with suppress(IndexError, ProcessLookupError):
                    os.kill(family[victim == "fit"], signal.SIGKILL)
                    return True
                return False
        target.kill()
        target.start()
        return True


def _submit(cluster: _Cluster, number: int) -> str:
    algorithm, make = [("mmi", samples.single_label), ("lift", samples.multi_label)][number % 2]
    X, y = make(rows=600, seed=number)
    body = {"algorithm": algorithm, "X": X.tolist(), "y": y, "name": str(number)}
    headers = {"Idempotency-Key": str(number)}
    return cluster.call("POST", "/jobs", number // 2, json=body, headers=headers)["id"]


def _predict(cluster: _Cluster, stopping: threading.Event) -> Counter[str]:
    """Ask recent models through both APIs. A model must always give the answer that it gave first."""
    counts: Counter[str] = Counter()
    answers: dict[str, Any] = {}
    while not stopping.wait(0.2):
        try:
            for turn, model in enumerate(cluster.call("GET", "/models", params={"limit": 5})["items"]):
                answer = cluster.call("POST", f"/models/{model['id']}/predict", turn, json=_ROWS)
                counts["right" if answers.setdefault(model["id"], answer) == answer else "changed"] += 1
        except (httpx.HTTPStatusError, ConnectionError):
            counts["failed"] += 1
    return counts


def _storm(cluster: _Cluster, plan: Plan) -> tuple[list[str], Counter[str]]:
    """Each kill falls into a burst of jobs, so that it can hit a submission as well as a fit."""
    dice, kills, submissions = random.Random(plan.seed), Counter[str](), []
    victims = [VICTIMS[turn % len(VICTIMS)] for turn in range(plan.kills)]
    dice.shuffle(victims)
    with ThreadPoolExecutor(2) as pool:
        for turn, victim in enumerate(victims):
            next_turn, choice = time.monotonic() + plan.seconds_between_kills, dice.random()
            submissions += [pool.submit(_submit, cluster, n) for n in range(turn, plan.jobs, plan.kills)]
            time.sleep(dice.uniform(0, 0.1 if victim == "API" else 0.4))
            # If no fit is under way for a while, its worker is taken instead.
            while not cluster.kill(victim, choice):
                victim = victim if time.monotonic() < next_turn else "worker"
            kills[victim] += 1
            time.sleep(max(0, next_turn - time.monotonic()))
    return [submission.result() for submission in submissions], kills


def _drain(store: Store) -> None:
    """Wait for the open jobs for as long as they keep ending."""

    def fewer_than(count: int) -> None:
        wait_until(lambda: len(store.jobs.open_ids()) < count, _PATIENCE_SECONDS)

    with suppress(TimeoutError):
        while count := len(store.jobs.open_ids()):
            fewer_than(count)


def _restart_seconds(store: Store, job_id: str) -> Iterator[float]:
    last_sign, number = None, 1
    while attempt := read_record(
        store.storage, store.jobs.shelf.key(job_id, f"attempt-{number}.json"), Attempt
    ):
        if last_sign:
            yield (attempt.started_at - last_sign).total_seconds()
        heartbeat = store.jobs.attempts.heartbeat(attempt)
        last_sign, number = heartbeat.at if heartbeat else attempt.started_at, number + 1


def trial(data_dir: str, plan: Plan, **settings: Any) -> Report:
    store, stopping = Store.open(data_dir), threading.Event()
    with ExitStack() as stack:
        # Enough attempts that no job can fairly be given up.
        cluster = _Cluster(stack, data_dir, plan.workers, settings | {"job_attempts": plan.kills + 3})
        predicting = stack.enter_context(ThreadPoolExecutor(1)).submit(_predict, cluster, stopping)
        stack.callback(stopping.set)
        accepted, kills = _storm(cluster, plan)
        _drain(store)
        jobs = {job["id"]: job for job in cluster.listed("/jobs")}
        names = {model["id"]: model["name"] for model in cluster.listed("/models")}
        whole = {
            job["model_id"]
            for id, job in jobs.items()
            if id in accepted
            and job["status"] == "succeeded"
            and names.get(job["model_id"]) == job["name"]
            and cluster.call("POST", f"/models/{job['model_id']}/predict", json=_ROWS)["labels"]
        }
        cluster.families()
    predictions = predicting.result()
    faults = {
        "jobs left open": sum(not job["finished_at"] for job in jobs.values()),
        "jobs without a model that answers": plan.jobs - len(whole),
        "jobs that nobody asked for": len(jobs.keys() - set(accepted)),
        "models beyond one a job": len(names.keys() - whole),
        "failed predictions": predictions["failed"],
        "changed predictions": predictions["changed"],
        "orphan processes": len(alive(*cluster.seen)),
    }
    restarts = [seconds for id in accepted for seconds in _restart_seconds(store, id)]
    return Report(kills, predictions["right"], restarts, faults)


def run(data: Path) -> None:
    plan, start = Plan(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        report = trial(folder, plan)
    harness.table(
        f"2 APIs, {plan.workers} workers, {plan.jobs} jobs, seed {plan.seed}",
        [*(f"{victim} kills" for victim in VICTIMS), "Attempts cut short", "Predictions", "Seconds"],
        [
            [
                *(report.kills[victim] for victim in VICTIMS),
                len(report.restart_seconds),
                report.predictions,
                time.monotonic() - start,
            ]
        ],
    )
    for name, count in report.faults.items():
        harness.target(name, count, at_most=0)
    harness.target("longest wait for a restart, s", max(report.restart_seconds), at_most=30)
