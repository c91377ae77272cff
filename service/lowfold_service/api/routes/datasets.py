"""Data sets: upload once, train many times."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response

from lowfold_service.api import bodies, uploads
from lowfold_service.api.call import CurrentCall, Services
from lowfold_service.api.routes.paging import PAGE_SIZE, Cursor, Limit
from lowfold_service.readers import read_table
from lowfold_store import DatasetRecord, Page

Name = Annotated[str | None, Query(max_length=200, description="Shown in lists. Default: the file's name.")]

router = APIRouter(tags=["datasets"])


@router.post("/datasets", status_code=201, openapi_extra=bodies.dataset())
async def create_dataset(call: CurrentCall, response: Response, name: Name = None) -> DatasetRecord:
    """Store a file, sent as the body or as the form field `file`."""
    async with uploads.receive(call) as upload, call.services.parsing:
        record = await asyncio.to_thread(_store, call.services, upload, name)
    response.headers["Location"] = call.location(f"/datasets/{record.id}")
    return record


def _store(services: Services, upload: uploads.Upload, name: str | None) -> DatasetRecord:
    source = upload.file("labels")
    table = read_table(source, services.settings, upload.take_bytes("labels"))
    return services.store.datasets.add(table, name or (source.filename or "")[:200] or None)


@router.get("/datasets")
def list_datasets(call: CurrentCall, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Page[DatasetRecord]:
    """Newest first."""
    return call.services.store.datasets.list(cursor, limit)


@router.get("/datasets/{dataset_id}")
def get_dataset(call: CurrentCall, dataset_id: str) -> DatasetRecord:
    return call.services.store.datasets.get(dataset_id)


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(call: CurrentCall, dataset_id: str) -> None:
    """Refused while a queued or running job needs it."""
    call.services.store.datasets.delete(dataset_id)
