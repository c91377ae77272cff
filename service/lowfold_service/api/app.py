"""Puts the application together."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import pyarrow as pa
from fastapi import Depends, FastAPI, Request, Response
from starlette.types import ASGIApp, Lifespan
from threadpoolctl import threadpool_limits

from lowfold.compute import thread_count
from lowfold.errors import InputError
from lowfold_service import metrics
from lowfold_service.api import description, problems
from lowfold_service.api.call import Services
from lowfold_service.api.front import Front
from lowfold_service.api.routes import aliases, datasets, inference, jobs, models, pages, plots, status, v2
from lowfold_service.jobs import JobService
from lowfold_service.jobs.compiling import warm_up
from lowfold_service.serving.cache import ModelCache
from lowfold_service.settings import Settings
from lowfold_store import Store


def create_app(settings: Settings) -> ASGIApp:
    store = Store.open(settings.data_dir)
    services = Services(settings, store, JobService(store, settings), ModelCache(store, settings.cache_bytes))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warm_up()
        threadpool_limits(1)  # Requests run side by side; BLAS threads would only fight them for the cores.
        pa.set_cpu_count(thread_count(None))  # pyarrow does not see a container's CPU quota.
        sys.setswitchinterval(0.001)  # How long a batch's thread can keep a small request waiting.
        await asyncio.to_thread(services.jobs.start)
        gc.freeze()  # Spares requests a full collection over everything imported.
        yield
        await asyncio.to_thread(services.jobs.stop)
        metrics.retire_process()

    return Front(create_routes(lifespan), services)


def create_routes(lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    app = FastAPI(
        title="lowfold",
        summary="Learn feature transformations from labelled data, and serve them.",
        version=version("lowfold"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys((*problems.EXPECTED, Exception), _answer_error),
        generate_unique_id_function=lambda route: route.name,
    )
    for module in (jobs, datasets, models, plots, inference, aliases, status, v2):
        app.include_router(module.router, dependencies=[Depends(_refuse_unknown_query)])
    app.include_router(pages.router)
    description.install(app)
    return app


async def _answer_error(request: Request, error: Exception) -> Response:
    return problems.respond(error, request.scope["path"].removeprefix(request.scope["root_path"]))


async def _refuse_unknown_query(request: Request) -> None:
    known: list[str] = []
    for parameter in request.scope["route"].dependant.query_params:
        known += getattr(parameter.field_info.annotation, "model_fields", [parameter.alias])
    if unknown := [name for name in request.query_params if name not in known]:
        allowed = f"this route takes {', '.join(known)}" if known else "this route takes none"
        raise InputError(f"Unknown query parameter {unknown[0][:80]!r}; {allowed}.")
