"""Real lowfold processes on free loopback ports, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx

T = TypeVar("T")

_STARTUP_SECONDS = 300  # The first start compiles the kernels.


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition: Callable[[], T | None], seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s.")
        time.sleep(0.02)
    return result


def environment(**settings: object) -> dict[str, str]:
    """This process's environment, with no LOWFOLD_ variables but these settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LOWFOLD_")}
    return kept | {
        f"LOWFOLD_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }


class Process:
    """`lowfold COMMAND`. After `kill` or `stop`, `start` runs it again with the same settings."""

    def __init__(self, command: str, log: Path, env: dict[str, str]) -> None:
        self._command, self._log, self._env = command, log, env
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            argv = [sys.executable, "-m", "lowfold_service", self._command]
            self.popen = subprocess.Popen(
                argv, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def stop(self) -> None:
        self.popen.terminate()
        try:
            self.popen.wait(30)
        finally:
            self.kill()

    @property
    def log(self) -> str:
        return self._log.read_text()


class Server(Process):
    """`lowfold serve`. `http` is a client that sends the first full key, if there is one."""

    def __init__(self, log: Path, env: dict[str, str]) -> None:
        self.url = f"http://127.0.0.1:{env['LOWFOLD_PORT']}"
        self.key = env.get("LOWFOLD_API_KEY", "").partition(",")[0] or None
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        super().__init__("serve", log, env)

    def wait_ready(self) -> None:
        wait_until(self._answers, _STARTUP_SECONDS)

    def _answers(self) -> bool:
        if self.popen.poll() is not None:
            raise RuntimeError(f"The server exited:\n{self.log}")
        try:
            return self.http.get("/health/ready").is_success
        except httpx.TransportError:
            return False

    def train(self, **request: Any) -> str:
        """POST /jobs with these httpx arguments, wait for the job to succeed, and return the model's ID."""
        response = self.http.post("/jobs", params={"wait": 30}, **request)
        assert response.status_code == 202, response.text
        job = response.json()
        while job["status"] in ("queued", "running"):
            job = self.http.get(f"/jobs/{job['id']}", params={"wait": 30}).json()
        assert job["status"] == "succeeded", (job, self.log[-3000:])
        return job["model_id"]


@contextmanager
def serve(data_dir: Path | str, env: dict[str, str] | None = None, **settings: object) -> Iterator[Server]:
    """A server that is ready. Keywords are settings, such as `api_key` or `redis_url`."""
    variables = environment(**{"data_dir": data_dir, "port": free_port(), **settings}) | (env or {})
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder, "log"), variables)
        try:
            server.wait_ready()
            yield server
        finally:
            server.http.close()
            server.stop()


@contextmanager
def worker(data_dir: Path | str, env: dict[str, str] | None = None, **settings: object) -> Iterator[Process]:
    """A worker, which may still be starting."""
    with tempfile.TemporaryDirectory() as folder:
        process = Process(
            "worker", Path(folder, "log"), environment(data_dir=data_dir, **settings) | (env or {})
        )
        try:
            yield process
        finally:
            process.stop()
