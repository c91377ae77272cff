"""What the service offers and how it is doing."""

from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from lowfold.catalogue import ALGORITHMS
from lowfold_service import metrics
from lowfold_service.api import bodies
from lowfold_service.api.call import CurrentCall
from lowfold_service.jobs import QueueState
from lowfold_store import Page

router = APIRouter(tags=["status"])


class AlgorithmInfo(BaseModel):
    name: str
    summary: str
    multilabel: bool
    export_formats: list[str]
    params: dict[str, Any] = Field(description="The JSON Schema of a job's `params`.")


class Liveness(BaseModel):
    live: bool = True


class Readiness(BaseModel):
    ready: bool = True
    queue: QueueState


@router.get("/algorithms")
def list_algorithms() -> Page[AlgorithmInfo]:
    items = [
        AlgorithmInfo(
            name=algorithm.name,
            summary=algorithm.summary,
            multilabel=algorithm.multilabel,
            export_formats=["npz", "onnx"] if algorithm.to_onnx else ["npz"],
            params=algorithm.params.model_json_schema(),
        )
        for algorithm in ALGORITHMS.values()
    ]
    return Page(items=items, next=None)


@router.get("/health/live")
async def live() -> Liveness:
    return Liveness()


@router.get("/health/ready")
def ready(call: CurrentCall) -> Readiness:
    """Ready even while the queue is down, since stored models need no queue."""
    return Readiness(queue=call.services.jobs.queue_state())


@router.get("/metrics", response_class=Response, responses=bodies.binary("text/plain"))
def prometheus_metrics(call: CurrentCall) -> Response:
    return Response(metrics.render(call.services.jobs.collector()), media_type=CONTENT_TYPE_PLAIN_0_0_4)
