"""Transform, predict and evaluate."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Hashable
from functools import lru_cache
from typing import Annotated, Any, TypeAlias, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import ValidationError

from lowfold.data import Schema, Table
from lowfold.errors import InputError
from lowfold.limits import Limits
from lowfold_service import metrics
from lowfold_service.api import bodies, problems, uploads
from lowfold_service.api.call import Call, CurrentCall, ModelName
from lowfold_service.readers import Source, read_rows, shortcuts
from lowfold_service.readers.reading import read_rows_in_full
from lowfold_service.serving import inference
from lowfold_service.serving.answers import ANSWER_TYPES, CSV, JSON
from lowfold_service.serving.cache import Served
from lowfold_service.serving.inference import Answer, PredictOptions, RowOptions, TransformOptions

T = TypeVar("T")
Options = TypeVar("Options", bound=RowOptions)
DirectRoute: TypeAlias = Callable[[Call, str], Awaitable[Response]]

# Work of a millisecond or two runs on the event loop, where it costs less than a trip to a thread.
TINY_BODY_BYTES = 4 << 10  # of any JSON
PLAIN_BODY_BYTES = 1 << 20  # of well-formed numbers
_SMALL_BODY_BYTES = 64 << 10
_SMALL_ROWS = 100
_MAX_WARNING_HEADER = 2000

router = APIRouter(tags=["inference"])


class Reply(Response):
    """A 200 that names its model, without the header handling of the general class."""

    status_code = 200
    background = None

    def __init__(self, body: bytes, media: str, model_id: str, warnings: list[str]) -> None:
        self.body = body
        self.raw_headers = [
            (b"content-type", b"text/csv; charset=utf-8" if media == CSV else media.encode()),
            (b"content-length", b"%d" % len(body)),
            (b"lowfold-model-id", model_id.encode()),
        ]
        if warnings:
            self.raw_headers.append((b"lowfold-warnings", _warning_header(warnings)))


def _warning_header(warnings: list[str]) -> bytes:
    """An ASCII JSON array, short enough for any gateway."""
    shown: list[str] = []
    for warning in warnings:
        if len(json.dumps([*shown, warning[:300]])) > _MAX_WARNING_HEADER:
            shown.append(f"{len(warnings) - len(shown)} more warnings; a JSON answer holds them all.")
            break
        shown.append(warning[:300])
    return json.dumps(shown).encode()


@router.post("/models/{model}/transform", **bodies.inference(bodies.Features))
async def transform(
    call: CurrentCall, model: ModelName, options: Annotated[TransformOptions, Query()]
) -> Response:
    """The learned features of each row. Their names are on the card."""
    return await _answer(call, model, inference.transform, options)


@router.post("/models/{model}/predict", **bodies.inference(bodies.Predictions))
async def predict(
    call: CurrentCall, model: ModelName, options: Annotated[PredictOptions, Query()]
) -> Response:
    """Each row's class or labels, and the probability of each."""
    return await _answer(call, model, inference.predict, options)


@router.post("/models/{model}/evaluate", **bodies.evaluation())
async def evaluate(call: CurrentCall, model: ModelName, options: Annotated[RowOptions, Query()]) -> Response:
    """Score the model on rows with a target, given as in training."""
    served = await call.services.cache.get(model)
    async with uploads.receive(call) as upload, call.services.parsing:
        answer = await asyncio.to_thread(_evaluate, served, upload.file(), options, call.services.settings)
    return Reply(answer.body, JSON, served.id, answer.warnings)


def _evaluate(served: Served, source: Source, options: RowOptions, limits: Limits) -> Answer:
    model = served.model
    rows = read_rows(source, model.schema, limits, model.target)
    inference.check_prediction_size(model, rows, limits)
    evaluation, warnings = model.evaluate(rows, options.missing)
    metrics.row_series(model.algorithm.name, "evaluate").inc(rows.n_rows)
    answer = bodies.Evaluated(model_id=served.id, warnings=warnings, **dict(evaluation))
    return Answer(answer.model_dump_json().encode(), warnings)


async def _answer(call: Call, name: str, operation: Callable[..., Answer], options: RowOptions) -> Response:
    media = _negotiate(call.headers.get(b"accept", b""))
    served = await call.services.cache.get(name)
    model, limits = served.model, call.services.settings
    if uploads.is_form(call):
        async with uploads.receive(call, "max_inference_bytes") as upload:
            size = int(call.headers.get(b"content-length", PLAIN_BODY_BYTES))
            rows = await read_on_thread(call, size, read_rows, upload.file(), model.schema, limits)
    else:
        body = await call.body("max_inference_bytes")
        rows = await _read_body(call, body, uploads.raw_source(call, body), model.schema)
    kind = operation, media, getattr(options, "label", None) is None
    answer = await paced(call, served, kind, rows, operation, served, rows, options, media, limits)
    metrics.row_series(model.algorithm.name, operation.__name__).inc(rows.n_rows)
    return Reply(answer.body, media, served.id, answer.warnings)


async def _read_body(call: Call, body: bytes, source: Source, schema: Schema) -> Table:
    reading = source, schema, call.services.settings
    if source.content_encoding or len(body) > PLAIN_BODY_BYTES:
        return await read_on_thread(call, len(body), read_rows, *reading)
    if len(body) <= TINY_BODY_BYTES and body.startswith(b"{"):
        return read_rows(*reading)
    return shortcuts.read(body, *reading) or await read_on_thread(
        call, len(body), read_rows_in_full, *reading
    )


def read_on_thread(call: Call, size: int, function: Callable[..., T], *args: Any) -> Awaitable[T]:
    return _on_thread(call, size <= _SMALL_BODY_BYTES, function, *args)


async def paced(
    call: Call, served: Served, kind: Hashable, rows: Table, function: Callable[..., T], *args: Any
) -> T:
    """Call the function here if calls of this kind and size have been quick, and otherwise on a thread."""
    if served.pace.is_quick(kind, rows.n_rows):
        return served.pace.run(kind, rows.n_rows, function, *args)
    return await _on_thread(
        call, rows.n_rows <= _SMALL_ROWS, served.pace.run, kind, rows.n_rows, function, *args
    )


def _on_thread(call: Call, small: bool, function: Callable[..., T], *args: Any) -> Awaitable[T]:
    threads = call.services.small_threads if small else call.services.batch_threads
    return asyncio.get_running_loop().run_in_executor(threads, function, *args)


@lru_cache(256)
def _negotiate(accept: bytes) -> str:
    """The best answer type by the Accept header: highest q, then most specific, then the caller's order."""
    ranges: dict[str, float] = {}
    for item in (accept.decode("latin-1").lower().replace(" ", "") or "*/*").split(","):
        media_range, *parameters = item.split(";")
        weight = next((parameter[2:] for parameter in parameters if parameter.startswith("q=")), "1")
        ranges[media_range] = float(weight) if weight.replace(".", "", 1).isdecimal() else 0

    def preference(media: str) -> tuple[float, int, int]:
        for vagueness, pattern in enumerate((media, f"{media.partition('/')[0]}/*", "*/*")):
            if pattern in ranges:
                return ranges[pattern], -vagueness, -list(ranges).index(pattern)
        return 0, 0, 0

    best = max(ANSWER_TYPES, key=preference)
    if not preference(best)[0]:
        raise HTTPException(406, f"Accept must allow one of {', '.join(ANSWER_TYPES)}.")
    return best


def _direct(route: Callable[[Call, str, Options], Awaitable[Response]], kind: type[Options]) -> DirectRoute:
    """Call a route as FastAPI would, remembering the query strings already checked."""

    @lru_cache(256)
    def parse(query: bytes) -> Options:
        try:
            return kind.model_validate(
                dict(parse_qsl(query.decode(errors="replace"), keep_blank_values=True))
            )
        except ValidationError as error:
            raise InputError(
                f"In the query: {problems.describe(error.errors(), {'': kind.model_fields})}"
            ) from None

    return lambda call, model: route(call, model, parse(call.scope["query_string"]))


DIRECT_ROUTES: dict[str, DirectRoute] = {
    "/models/{model}/transform": _direct(transform, TransformOptions),
    "/models/{model}/predict": _direct(predict, PredictOptions),
}
