"""Load from wrk."""

import json
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import httpx

KEY = "benchmark"


class Load(NamedTuple):
    requests: int
    rate: float
    p99_ms: float


@dataclass(frozen=True)
class Request:
    url: str
    body: bytes
    media: str = "application/json"

    @classmethod
    def of_json(cls, url: str, value: Any) -> "Request":
        return cls(url, json.dumps(value).encode())

    def send(self) -> httpx.Response:
        headers = {"Content-Type": self.media, "Accept": self.media, "Authorization": f"Bearer {KEY}"}
        return httpx.post(self.url, content=self.body, headers=headers, timeout=60).raise_for_status()

    def load(self, connections: int, seconds: int = 2) -> Load:
        """Any failed request is an error."""
        with tempfile.NamedTemporaryFile() as body:
            body.write(self.body)
            body.flush()
            command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
            command += [
                "-s",
                str(Path(__file__).with_name("post.lua")),
                self.url,
                "--",
                body.name,
                self.media,
                KEY,
            ]
            result = json.loads(subprocess.check_output(command).splitlines()[-1])
        if result.pop("errors"):
            raise RuntimeError(f"Requests to {self.url} failed.")
        return Load(**result)


def alternate(requests: list[Request], connections: int, rounds: int = 3) -> list[Load]:
    """Each request's median rate and p99, over runs taken in turn."""
    runs = [[request.load(connections) for request in requests] for _ in range(rounds)]
    return [Load(*map(statistics.median, zip(*loads, strict=True))) for loads in zip(*runs, strict=True)]
