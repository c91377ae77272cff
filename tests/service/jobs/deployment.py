"""A running service under either runner, and what the job tests do to it."""

import json
import secrets
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests import samples
from tests.parts import redis_server
from tests.processes import alive
from tests.servers import serve, wait_until, worker

QUICK = {"heartbeat_seconds": 0.2, "lost_after_seconds": 4}


class Deployment:
    def __init__(self, stack, runner, data_dir, stage, env, settings):
        self.data_dir, self.stage = data_dir, stage
        self.env = env | {"PYTHONPATH": str(Path(__file__).with_name("stage")), "TEST_STAGE": str(stage)}
        self.redis = stack.enter_context(redis_server()) if runner == "redis" else None
        self.settings = QUICK | settings | {"redis_url": self.redis and self.redis.url}
        self.worker = self.redis and stack.enter_context(self.another_worker())
        self.api = stack.enter_context(serve(data_dir, self.env, **self.settings))
        self.http = self.api.http
        self.runner = self.worker or self.api
        """The process that runs the jobs."""
        wait_until(lambda: self.queue()["workers"] == 1, 300)

    def another_worker(self, **settings):
        return worker(self.data_dir, self.env, **self.settings | settings)

    def queue(self):
        return self.get("/health/ready")["queue"]

    def get(self, path, **params):
        return self.http.get(path, params=params).raise_for_status().json()

    def post(self, name=None, algorithm="mmi", headers=None, **fields):
        body = samples.job(algorithm, name=name, **{"validation": False} | fields)
        return self.http.post("/jobs", json=body, headers=headers)

    def submit(self, *args, **options):
        response = self.post(*args, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def ended(self, job_id):
        def outcome():
            job = self.get(f"/jobs/{job_id}", wait=5)
            return job["finished_at"] and job

        return wait_until(outcome, 120)

    def models_of(self, job_id):
        ids = [item["id"] for item in self.get("/models", limit=100)["items"]]
        return [id for id in ids if self.http.get(f"/models/{id}").json().get("job_id") == job_id]

    def succeeded(self, job_id, attempts=1):
        """Wait for the job, check that it left exactly one model and that this answers, and return its ID."""
        job = self.ended(job_id)
        assert (job["status"], job["attempts"]) == ("succeeded", attempts), job
        assert self.models_of(job_id) == [job["model_id"]]
        self.predict(job["model_id"])
        return job["model_id"]

    def predict(self, model_id):
        response = self.http.post(f"/models/{model_id}/predict", json={"X": [[0, 6, 0, 0, 0]]})
        return response.raise_for_status().json()

    def gate(self):
        return Gate(self.stage)

    def hold(self, **options):
        """Submit a job, and return it with its gate once its fit stands there."""
        gate = self.gate()
        job_id = self.submit(gate.name, **options)
        gate.fit_pid()
        return job_id, gate

    def revive(self):
        if self.redis and self.redis.popen.poll() is not None:
            self.redis.start()
        for process in {self.api, self.runner}:
            if process.popen.poll() is not None:
                process.start()
        self.api.wait_ready()

    def reset(self):
        """Leave no dead process and no open job to the next test."""
        self.revive()
        for job in self.get("/jobs")["items"]:
            if not job["finished_at"]:
                self.http.post(f"/jobs/{job['id']}/cancel")

    def log_of(self, job_id):
        text = "".join(process.log for process in {self.api, self.runner})
        return [json.loads(line) for line in text.splitlines() if job_id in line]


class Gate:
    """The fit of a job with this name waits until `open`."""

    def __init__(self, stage):
        self.name = f"hold-{secrets.token_hex(4)}"
        self._file, self._pids = stage / self.name, stage / f"{self.name}.pids"
        self._file.touch()
        self._pids.touch()

    def open(self):
        self._file.unlink()

    def pids(self):
        return [int(pid) for pid in self._pids.read_text().split()]

    def fit_pid(self, start=1):
        """Wait for the fit to have started so many times."""
        return wait_until(lambda: self.pids()[start - 1 :], 120)[0]


def csv_of(rows):
    X, y = samples.single_label(rows)
    lines = (",".join([*map(str, row), label]) for row, label in zip(X, y, strict=True))
    return "\n".join(["a,b,c,d,e,kind", *lines])


def wait_gone(*pids):
    wait_until(lambda: not alive(*pids))


@contextmanager
def deploy(runner, data_dir, stage, env=None, **settings):
    with ExitStack() as stack:
        yield Deployment(stack, runner, data_dir, stage, env or {}, settings)
