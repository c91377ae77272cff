"""Submitting, following and cancelling training jobs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from lowfold_service.api import bodies, submission, uploads
from lowfold_service.api.call import CurrentCall, Services
from lowfold_service.api.routes.paging import PAGE_SIZE, Cursor, Limit
from lowfold_service.jobs import Job
from lowfold_store import Page

Wait = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description="Answer when the job ends, or after this many seconds (capped).",
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A retry with the same key gets the same job."),
]

router = APIRouter(tags=["jobs"])


@router.post("/jobs", status_code=202, openapi_extra=bodies.job())
async def create_job(
    call: CurrentCall, response: Response, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Job:
    """Train a model. The job is stored before this answers."""
    services = call.services
    async with uploads.receive(call) as upload, services.parsing:
        job = await asyncio.to_thread(
            submission.submit, services, upload, uploads.is_form(call), idempotency_key
        )
    response.headers["Location"] = call.location(f"/jobs/{job.id}")
    return await _wait_for(services, job, wait)


@router.get("/jobs")
def list_jobs(call: CurrentCall, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Page[Job]:
    """Newest first."""
    return call.services.jobs.list(cursor, limit)


@router.get("/jobs/{job_id}")
async def get_job(call: CurrentCall, job_id: str, wait: Wait = 0) -> Job:
    return await _wait_for(call.services, await asyncio.to_thread(call.services.jobs.get, job_id), wait)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(call: CurrentCall, job_id: str) -> Job:
    """Stop a job. One that has ended stays as it is."""
    return call.services.jobs.cancel(job_id)


@router.get("/jobs/{job_id}/events", response_class=Response, responses=bodies.events(Job))
async def follow_job(call: CurrentCall, job_id: str) -> Response:
    """Server-sent events. Each holds the job as JSON; the stream ends when the job does."""
    await asyncio.to_thread(call.services.jobs.get, job_id)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventSourceResponse(_events(call.services, job_id), headers=headers)


async def _wait_for(services: Services, job: Job, seconds: float) -> Job:
    if seconds and not job.done:
        seconds = min(seconds, services.settings.max_wait_seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aclosing(services.jobs.watch(job.id)) as changes:
                async for change in changes:
                    job = change
    return job


async def _events(services: Services, job_id: str) -> AsyncIterator[bytes]:
    changes = services.jobs.watch(job_id)
    upcoming = asyncio.ensure_future(anext(changes, None))
    try:
        while True:
            arrived, _ = await asyncio.wait([upcoming], timeout=services.settings.keep_alive_seconds)
            if not arrived:
                yield KEEPALIVE_COMMENT
            elif job := upcoming.result():
                upcoming = asyncio.ensure_future(anext(changes, None))
                yield format_sse_event(data_str=job.model_dump_json())
            else:
                return
    finally:
        upcoming.cancel()
