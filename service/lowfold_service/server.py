"""`lowfold serve`: the API, in one process or several."""

import multiprocessing
import os
import signal
import tempfile
import threading
from contextlib import ExitStack
from functools import partial

import uvicorn
from pydantic import SecretStr
from starlette.types import ASGIApp

from lowfold.errors import InputError
from lowfold_service import logs
from lowfold_service.api.access import is_loopback
from lowfold_service.metrics import SHARED_FOLDER_VARIABLE
from lowfold_service.settings import Settings
from lowfold_store import Store


def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT."""
    if not (settings.api_key or settings.predict_key or is_loopback(settings.host)):
        raise InputError(
            f"Without an API key lowfold listens on loopback only, not {settings.host}. Set LOWFOLD_API_KEY."
        )
    logs.configure(settings.log_level)
    Store.open(settings.data_dir)  # Fail here, once, rather than in each process.
    with ExitStack() as stack:
        if settings.workers > 1:  # uvicorn starts them by name, so they read their settings anew.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="lowfold-metrics-"))
            os.environ.update(_as_variables(settings) | {SHARED_FOLDER_VARIABLE: folder})
        uvicorn.run(
            f"{__name__}:_start_child" if settings.workers > 1 else partial(_start, settings),
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            root_path=settings.root_path,
            forwarded_allow_ips=settings.trusted_proxies,
            loop="uvloop",
            http="httptools",
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # Longer than a gateway's usual 60 s, so that the gateway closes first.
            timeout_graceful_shutdown=5,
            timeout_worker_healthcheck=60,
        )


def _as_variables(settings: Settings) -> dict[str, str]:
    def text(value: object) -> str:
        if isinstance(value, list):
            return ",".join(map(text, value))
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    return {f"LOWFOLD_{name.upper()}": "" if value is None else text(value) for name, value in settings}


def _start(settings: Settings) -> ASGIApp:
    from lowfold_service.api.app import create_app

    logs.configure(settings.log_level)
    return create_app(settings)


def _start_child() -> ASGIApp:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return _start(Settings())


def _stop_with_parent() -> None:
    """Otherwise, after the parent is killed, its children would keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
