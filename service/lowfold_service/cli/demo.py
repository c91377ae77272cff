"""`lowfold demo`: a server, and a first model of each kind trained through its API."""

import os
import signal
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from lowfold_service.cli import running
from lowfold_service.cli.failures import CommandError
from lowfold_service.cli.terminal import note, say

if TYPE_CHECKING:
    from lowfold_service.settings import Settings

_HOST = "127.0.0.1"


def demo(
    exit: Annotated[
        bool, typer.Option("--exit", help="Stop afterwards. Keeps nothing, unless --data-dir is given.")
    ] = False,
    port: Annotated[int | None, typer.Option(help="Default: LOWFOLD_PORT, or 8000, or any free one.")] = None,
    data_dir: running.DataDir = None,
) -> None:
    """Start a server, train two example models, and keep serving."""
    with ExitStack() as cleanup:
        if exit and data_dir is None:
            data_dir = cleanup.enter_context(TemporaryDirectory(prefix="lowfold-demo-"))
        settings = _settings(port, data_dir)
        note(
            "Starting the server. The first start after installing compiles kernels, which can take a minute."
        )
        outcome: Future[None] = Future()
        threading.Thread(target=_guide, args=(settings, exit, outcome), daemon=True).start()
        try:
            running.run_server(settings)
        except (SystemExit, KeyboardInterrupt):
            if not outcome.done():
                raise
        if outcome.done():
            outcome.result()


def _settings(port: int | None, data_dir: str | None) -> "Settings":
    settings = running.read_settings(host=_HOST, port=port, data_dir=data_dir, workers=1)
    if settings.predict_key and not settings.api_key:
        raise CommandError("Training needs a full key. Set LOWFOLD_API_KEY, or unset LOWFOLD_PREDICT_KEY.")
    try:
        port = running.try_port(_HOST, settings.port)
    except CommandError:
        if "port" in settings.model_fields_set:
            raise
        port = running.try_port(_HOST, 0)
    level = settings.log_level if "log_level" in settings.model_fields_set else "warning"
    return settings.model_copy(update={"port": port, "redis_url": None, "root_path": "", "log_level": level})


def _guide(settings: "Settings", exit: bool, outcome: Future[None]) -> None:
    """Runs beside the server, and stops it unless it is to keep serving."""
    try:
        _wait_for_port(settings.port)
        from lowfold_service.cli.tour import tour

        url = f"http://{_HOST}:{settings.port}"
        tour(url)
        if not exit:
            say(f"Serving on {url}. Open it for the dashboard, or {url}/docs for the API.")
            say(f"Models are kept in {settings.data_dir}. Press Ctrl+C to stop.")
        outcome.set_result(None)
    except Exception as error:
        outcome.set_exception(error)
    if exit or outcome.exception():
        os.kill(os.getpid(), signal.SIGTERM)


def _wait_for_port(port: int) -> None:
    while True:
        with suppress(ConnectionRefusedError), socket.create_connection((_HOST, port)):
            return
        time.sleep(0.05)
