"""Model cards, and moving models in and out."""

import asyncio
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from lowfold.algorithm import Label
from lowfold.errors import InputError
from lowfold.evaluation import Scores
from lowfold.model import Model
from lowfold.record import TrainingRecord
from lowfold_service.api import bodies, uploads
from lowfold_service.api.access import Role
from lowfold_service.api.call import CurrentCall, ModelName
from lowfold_service.api.routes.paging import PAGE_SIZE, Cursor, Limit
from lowfold_service.serving.answers import JSON, dump_json
from lowfold_store import Page
from lowfold_store.exchange import export_npz, import_npz
from lowfold_store.ids import is_id

router = APIRouter(tags=["models"])


class _Identity(BaseModel):
    id: str
    created_at: datetime
    algorithm: str
    name: str | None
    multilabel: bool
    n_columns: int
    n_classes: int
    n_outputs: int = Field(description="The width of what transform gives.")


class ModelSummary(_Identity):
    training_rows: int
    scores: Scores | None = Field(description="On held-out rows.")


class ReducedCard(_Identity):
    """What a predict-only key sees: how to call the model, and no values from the training rows."""

    columns: list[str] = Field(description="The inputs, in the order of a row given as an array.")
    classes: list[Label] = Field(description="Classes or labels, in the order of the probabilities.")
    feature_names: list[str] = Field(description="The columns that transform gives.")


class ModelCard(TrainingRecord, ModelSummary, ReducedCard):
    """All that is known of a model."""

    job_id: str | None = Field(description="Null for an imported model.")
    sha256: str
    size_bytes: int
    target: list[str] = Field(description="The columns that held the target.")
    encoding: list[dict[str, Any]] = Field(description="Each column's type, categories and fill value.")
    example_row: Any = Field(description="A valid row, made of training statistics.")
    details: dict[str, Any] = Field(description="The algorithm's own account of the fit.")


@router.get("/models", response_model=Page[ModelSummary])
def list_models(call: CurrentCall, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Any:
    """Newest first."""
    return call.services.store.models.list(cursor, limit)


@router.post("/models/import", status_code=201, response_model=ModelCard, openapi_extra=bodies.model_file())
async def import_model(call: CurrentCall) -> Response:
    """Store an exported npz under a new ID, after checking all of it."""
    services = call.services
    async with uploads.receive(call) as upload, services.parsing:
        model = await asyncio.to_thread(import_npz, upload.file().content, services.settings)
        card = await asyncio.to_thread(services.store.models.add, model)
    return Response(dump_json(card), 201, {"Location": call.location(f"/models/{card['id']}")}, JSON)


@router.get("/models/{model}", response_model=ModelCard | ReducedCard)
def get_model(call: CurrentCall, model: ModelName) -> Response:
    """The model card. A predict-only key gets the reduced one."""
    store = call.services.store
    card = store.models.card(store.resolve(model))
    if call.role is not Role.FULL:
        card = {key: card[key] for key in ReducedCard.model_fields}
    return Response(dump_json(card), headers={"Lowfold-Model-Id": card["id"]}, media_type=JSON)


@router.delete("/models/{model}", status_code=204)
async def delete_model(call: CurrentCall, model: str) -> None:
    """Delete a model by its ID. Refused while an alias points to it."""
    store = call.services.store
    if not is_id(model):
        model_id = await asyncio.to_thread(store.resolve, model)
        raise InputError(f"{model} is an alias. Delete the alias, and then the model by its ID, {model_id}.")
    await asyncio.to_thread(store.models.delete, model)
    call.services.cache.forget(model)


@router.get(
    "/models/{model}/export", response_class=Response, responses=bodies.binary("application/octet-stream")
)
async def export_model(
    call: CurrentCall,
    model: ModelName,
    kind: Annotated[Literal["npz", "onnx"], Query(alias="format")] = "npz",
) -> Response:
    """The whole model as a pickle-free npz, or its transform as ONNX. Neither holds the plot sample."""
    served = await call.services.cache.get(model)
    content = await asyncio.to_thread(export_npz if kind == "npz" else _export_onnx, served.model)
    headers = {
        "Lowfold-Model-Id": served.id,
        "Content-Disposition": f'attachment; filename="{served.id}.{kind}"',
    }
    return Response(content, headers=headers, media_type="application/octet-stream")


def _export_onnx(model: Model) -> bytes:
    if model.algorithm.to_onnx is None:
        raise InputError(f"A {model.algorithm.name} model has no ONNX form. Use format=npz.")
    try:
        return model.algorithm.to_onnx(model.fitted, model.schema.feature_names)
    except ModuleNotFoundError:
        raise HTTPException(
            501, "ONNX export needs the server to be installed with the `onnx` extra."
        ) from None
