"""Pictures of a model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from lowfold_service import plots
from lowfold_service.api import bodies
from lowfold_service.api.call import CurrentCall, ModelName
from lowfold_store import Page

Kind = Annotated[
    str | None,
    Query(
        description=f"One of {', '.join(plot.kind for plot in plots.PLOTS)}. "
        "By default, the first of these that the model has."
    ),
]

# Plots are drawn one at a time, and those that wait must not hold the threads that read storage.
_DRAWING = ThreadPoolExecutor(1, "plots")
_SVG_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox"

router = APIRouter(tags=["models"])


class PlotInfo(BaseModel):
    kind: str = Field(description="Give this to the plot route.")
    title: str
    description: str


@router.get("/models/{model}/plots")
async def list_plots(call: CurrentCall, model: ModelName) -> Page[PlotInfo]:
    """The kinds of plot that this model has. The first is the default."""
    served = await call.services.cache.get(model)
    items = [PlotInfo.model_validate(plot, from_attributes=True) for plot in plots.plots_of(served.model)]
    return Page(items=items, next=None)


@router.get(
    "/models/{model}/plot", response_class=Response, responses=bodies.binary(*plots.MEDIA_TYPES.values())
)
async def plot_model(
    call: CurrentCall,
    model: ModelName,
    kind: Kind = None,
    form: Annotated[plots.Format, Query(alias="format")] = "png",
) -> Response:
    """A picture of the model. It can show training rows, so it needs a full key."""
    served = await call.services.cache.get(model)
    plot = plots.choose(served.model, kind)
    picture = await asyncio.wrap_future(_DRAWING.submit(plot.draw, served.model, form))
    headers = {
        "Lowfold-Model-Id": served.id,
        "Content-Disposition": f'inline; filename="{served.id}-{plot.kind}.{form}"',
        "Content-Security-Policy": _SVG_POLICY,
    }
    return Response(picture, headers=headers, media_type=plots.MEDIA_TYPES[form])
