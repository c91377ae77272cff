"""A real Redis and a real S3 server on free loopback ports, for tests and benchmarks."""

import json
import os
import secrets
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.servers import free_port, wait_until

_TOOLS = Path(__file__).parent.parent / ".tools" / "bin"


def program(name: str) -> str:
    """Find a program, or skip the test."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(_TOOLS)]))
    if found is None:
        pytest.skip(f"{name} is missing. Run `sh scripts/install-test-parts.sh all`.")
    return found


class RedisServer:
    """It keeps nothing on disk, so `kill` then `start` loses all its data."""

    def __init__(self) -> None:
        self._port, self.password = free_port(), secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self._port}/0"
        self.client = redis.Redis.from_url(self.url, retry=Retry(NoBackoff(), 1))
        self.start()

    def start(self) -> None:
        options = ["--bind", "127.0.0.1", "--port", str(self._port), "--requirepass", self.password]
        self.popen = subprocess.Popen(
            [program("redis-server"), *options, "--save", "", "--dbfilename", f"{self.password}.rdb"],
            stdout=subprocess.DEVNULL,
        )
        wait_until(self._answers)

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self.client.connection_pool.disconnect()

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError):
            return bool(self.client.ping())
        return False


@contextmanager
def redis_server() -> Iterator[RedisServer]:
    server = RedisServer()
    try:
        yield server
    finally:
        server.kill()


class S3Server(NamedTuple):
    env: dict[str, str]
    """The endpoint and keys, as the variables that lowfold reads."""
    popen: "subprocess.Popen[bytes]"

    def new_data_dir(self) -> str:
        return f"s3://lowfold/{secrets.token_hex(4)}"


@contextmanager
def s3_server() -> Iterator[S3Server]:
    """SeaweedFS, with one bucket."""
    weed, key, secret = program("weed"), secrets.token_hex(8), secrets.token_hex(16)
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    numbers: set[int] = set()
    while len(numbers) < len(names):
        numbers.add(free_port())
    ports = dict(zip(names, numbers, strict=True))
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
    }
    identity = {
        "name": "test",
        "credentials": [{"accessKey": key, "secretKey": secret}],
        "actions": ["Admin"],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        argv = [
            *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-master.volumeSizeLimitMB=512", "-volume.max=32", "-volume.minFreeSpace=100MiB"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(argv, cwd=folder, env={"TMPDIR": folder}, **quiet) as popen:  # type: ignore[call-overload]
            try:
                wait_until(lambda: _make_bucket(ports["filer.port"], ports["s3.port"]), 120)
                yield S3Server(env, popen)
            finally:
                popen.kill()


def _make_bucket(filer_port: int, s3_port: int) -> bool:
    """To SeaweedFS a bucket is a folder, which the first file in it makes."""
    with suppress(httpx.TransportError), httpx.Client(trust_env=False) as http:
        http.get(f"http://127.0.0.1:{s3_port}/status")
        return http.put(f"http://127.0.0.1:{filer_port}/buckets/lowfold/ready", content=b"ready").is_success
    return False


def with_small_disk(folder: Path | str, size: str, script: str) -> list[str]:
    """A command that runs a shell script where it alone sees a new, empty disk at `folder`. Linux only."""
    prefix = [program("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("User namespaces are turned off.")
    return [*prefix, f"mount -t tmpfs -o size={size} tmpfs {shlex.quote(str(folder))} && {script}"]
