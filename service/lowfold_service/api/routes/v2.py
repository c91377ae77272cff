"""The Open Inference Protocol, with its binary tensor extension."""

import asyncio
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from lowfold.errors import InputError, UnsupportedFormatError
from lowfold_service import metrics
from lowfold_service.api import bodies
from lowfold_service.api.call import Call, CurrentCall, ModelName
from lowfold_service.api.routes.inference import (
    PLAIN_BODY_BYTES,
    TINY_BODY_BYTES,
    DirectRoute,
    Reply,
    paced,
    read_on_thread,
)
from lowfold_service.serving import open_inference
from lowfold_service.serving.answers import JSON

_JSON_LENGTH = b"inference-header-content-length"

router = APIRouter(tags=["open inference protocol"])


class ServerMetadata(BaseModel):
    name: str = "lowfold"
    version: str = version("lowfold")
    extensions: list[str] = ["binary_tensor_data"]


class ServerHealth(BaseModel):
    live: bool = True
    ready: bool = True


class ModelReady(BaseModel):
    name: str
    ready: bool = True


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class OutputTensor(TensorMetadata):
    data: list[Any]


class InferResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[OutputTensor]


@router.get("/v2")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata()


@router.get("/v2/health/live", name="server_live")
@router.get("/v2/health/ready", name="server_ready")
async def server_health() -> ServerHealth:
    return ServerHealth()


@router.get("/v2/models/{model}", response_model=ModelMetadata)
async def model_metadata(call: CurrentCall, model: ModelName) -> dict[str, Any]:
    return await asyncio.to_thread(open_inference.metadata, await call.services.cache.get(model), model)


@router.get("/v2/models/{model}/ready")
async def model_ready(call: CurrentCall, model: ModelName) -> ModelReady:
    """Loads the model if it is not loaded."""
    await call.services.cache.get(model)
    return ModelReady(name=model)


@router.post("/v2/models/{model}/infer", **bodies.open_inference(InferResponse))
async def infer(call: CurrentCall, model: ModelName) -> Response:
    """Send one tensor of rows by columns, or one tensor for each named column."""
    if call.scope["query_string"]:
        raise InputError(
            "This route takes no query. Put top_k, label and missing in the body's `parameters`."
        )
    if call.headers.get(b"content-encoding", b"identity") != b"identity":
        raise UnsupportedFormatError("Compressed requests are not read here. Send binary tensors instead.")
    served = await call.services.cache.get(model)
    body = await call.body("max_inference_bytes")
    json_length = _json_length(call, len(body))
    read, reading = open_inference.read_request, (served.model, body, json_length, call.services.settings)
    quick = (json_length or len(body)) <= TINY_BODY_BYTES and len(body) <= PLAIN_BODY_BYTES
    request, rows = read(*reading) if quick else await read_on_thread(call, len(body), read, *reading)
    kind = frozenset(output.name for output in request.outputs or ())
    work = served, model, request, rows, call.services.settings
    answer = await paced(call, served, kind, rows, open_inference.infer, *work)
    metrics.row_series(served.model.algorithm.name, "infer").inc(rows.n_rows)
    if answer.json_length is None:
        return Reply(answer.body, JSON, served.id, answer.warnings)
    reply = Reply(answer.body, "application/octet-stream", served.id, answer.warnings)
    reply.raw_headers.append((_JSON_LENGTH, b"%d" % answer.json_length))
    return reply


def _json_length(call: Call, body_length: int) -> int | None:
    text = call.headers.get(_JSON_LENGTH)
    if text is not None and not (text.isdigit() and len(text) < 20 and int(text) <= body_length):
        raise InputError("Inference-Header-Content-Length must be a number of bytes within the body.")
    return None if text is None else int(text)


DIRECT_ROUTES: dict[str, DirectRoute] = {"/v2/models/{model}/infer": infer}
