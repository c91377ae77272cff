"""`lowfold serve`: the API, in one process or several."""

import os
import tempfile
from contextlib import ExitStack
from functools import partial

import uvicorn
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
        if settings.workers > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="lowfold-metrics-"))
            os.environ[SHARED_FOLDER_VARIABLE] = folder
        uvicorn.run(
            partial(_start_process, settings),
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


def _start_process(settings: Settings) -> ASGIApp:
    from lowfold_service.api.app import create_app

    logs.configure(settings.log_level)
    return create_app(settings)
