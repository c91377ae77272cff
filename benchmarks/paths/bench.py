"""A running server, and the ways to reach one of its features."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from benchmarks.paths.formats import FORMATS
from benchmarks.paths.meter import Action
from benchmarks.paths.wire import exchange
from lowfold.arrays import Array
from lowfold_service.client import Client
from tests.servers import Server, environment

_LEAST_COMMAND = [sys.executable, "-c", "import httpx, numpy, pyarrow.csv"]


class Way(NamedTuple):
    """One interface to a feature. Its floor is the feature's computation plus `overhead`."""

    name: str
    action: Action
    overhead: Action


@dataclass
class Bench:
    server: Server
    ours: HTTPConnection
    bare: HTTPConnection
    client: Client
    folder: Path

    def http(self, name: str, path: str, body: bytes, headers: dict[str, str], codec: Action) -> Way:
        """`codec` reads the body and writes the answer, with no checks."""
        call = partial(exchange, self.ours, path, body, headers)
        trip = partial(exchange, self.bare, f"/{len(call())}", body, headers)
        return Way(name, call, lambda: (codec(), trip()))

    def get(self, path: str) -> Way:
        call = partial(exchange, self.ours, path, b"", {}, "GET")
        return Way("HTTP", call, partial(exchange, self.bare, f"/{len(call())}", b"", {}))

    def command(self, http: Way, *arguments: object) -> Way:
        run = partial(subprocess.run, env=environment(url=self.server.url), check=True, capture_output=True)
        command = [sys.executable, "-m", "lowfold_service", *map(str, arguments)]
        return Way("CLI", lambda: run(command), lambda: (run(_LEAST_COMMAND), http.overhead()))

    def file(self, X: Array, y: Array | None) -> Path:
        path = self.folder / "rows.csv"
        path.write_bytes(FORMATS["CSV"].write(X, y))
        return path
