"""Aliases: promote and roll back without a restart."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lowfold.errors import InputError
from lowfold_service.api import bodies, problems
from lowfold_service.api.call import CurrentCall
from lowfold_service.api.routes.paging import PAGE_SIZE, Cursor, Limit
from lowfold_store import Alias, Page

_FORCE = "Move it even to a model with another algorithm, other input columns or another output width."

router = APIRouter(tags=["aliases"])


class AliasRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    model_id: str = Field(description="The model that the alias is to name.")
    force: bool = Field(False, description=_FORCE)


@router.get("/aliases")
def list_aliases(call: CurrentCall, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Page[Alias]:
    return call.services.store.aliases.list(cursor, limit)


@router.get("/aliases/{name}")
def get_alias(call: CurrentCall, name: str) -> Alias:
    return call.services.store.aliases.get(name)


@router.put("/aliases/{name}", openapi_extra=bodies.json_body(AliasRequest))
async def set_alias(
    call: CurrentCall, name: str, force: Annotated[bool, Query(description=_FORCE)] = False
) -> Alias:
    """Create or move an alias. Every replica follows within two seconds."""
    try:
        request = AliasRequest.model_validate_json(await call.body("max_command_bytes"))
    except ValidationError as error:
        raise InputError(problems.describe(error.errors(), {"": AliasRequest.model_fields})) from None
    services = call.services
    await services.cache.get(request.model_id)  # Traffic must never be moved to a model that does not load.
    alias = await asyncio.to_thread(
        services.store.aliases.set, name, request.model_id, force or request.force
    )
    services.cache.forget(name)
    return alias


@router.delete("/aliases/{name}", status_code=204)
async def delete_alias(call: CurrentCall, name: str) -> None:
    await asyncio.to_thread(call.services.store.aliases.delete, name)
    call.services.cache.forget(name)
