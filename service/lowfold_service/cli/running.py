"""`lowfold serve` and `lowfold worker`."""

import errno
import signal
import socket
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lowfold_service.cli.failures import CommandError, Exit

if TYPE_CHECKING:
    from lowfold_service.settings import Settings

Port = Annotated[int | None, typer.Option(help="Default: LOWFOLD_PORT, or 8000.")]
DataDir = Annotated[
    str | None,
    typer.Option(help="A folder, or s3://bucket/prefix. Default: LOWFOLD_DATA_DIR, or lowfold-data."),
]
RedisUrl = Annotated[str | None, typer.Option(help="The queue of jobs. Default: LOWFOLD_REDIS_URL.")]


def serve(
    host: Annotated[str | None, typer.Option(help="Default: LOWFOLD_HOST, or 127.0.0.1.")] = None,
    port: Port = None,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    workers: Annotated[
        int | None, typer.Option(help="API processes. Default: LOWFOLD_WORKERS, or 1.")
    ] = None,
) -> None:
    """Run the API. Without a Redis URL it also runs the jobs."""
    settings = read_settings(host=host, port=port, data_dir=data_dir, redis_url=redis_url, workers=workers)
    run_server(settings)


def worker(data_dir: DataDir = None, redis_url: RedisUrl = None) -> None:
    """Run the jobs that are queued on Redis."""
    settings = read_settings(data_dir=data_dir, redis_url=redis_url)
    from lowfold_service.jobs import run_worker

    _run(run_worker, settings)


def read_settings(**flags: Any) -> "Settings":
    """Flags that were given outrank the environment."""
    from pydantic import ValidationError

    from lowfold_service.settings import Settings

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            message = fault["msg"].removeprefix("Value error, ").rstrip(".")
            name = str(fault["loc"][0]) if fault["loc"] else ""
            source = f"--{name.replace('_', '-')}" if name in given else f"LOWFOLD_{name.upper()}"
            faults.append(f"{source}: {message}." if name else f"{message}.")
        raise CommandError(" ".join(faults)) from None


def run_server(settings: "Settings") -> None:
    try_port(settings.host, settings.port)
    from lowfold_service import server

    _run(server.serve, settings)


def try_port(host: str, port: int) -> int:
    """Find out now, not after a slow start, whether the address can be had. Returns the port."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
            return probe.getsockname()[1]
    except (OSError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            message = f"Port {port} is in use. Stop what listens there, or choose another with --port."
        else:
            message = f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}."
        raise CommandError(message, Exit.FAILED) from None


def _run(process: Callable[["Settings"], None], settings: "Settings") -> None:
    from lowfold_store import StorageError

    # uvicorn raises the signal again once it has shut down in good order.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        process(settings)
    except StorageError as error:
        raise CommandError(f"The data directory cannot be used. {error}", Exit.FAILED) from None
