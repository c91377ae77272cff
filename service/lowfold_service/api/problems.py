"""Errors as RFC 9457 problem documents of bounded size."""

import errno
import logging
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from lowfold.errors import InputError, InvalidModelError, LimitError, UnsupportedFormatError
from lowfold_service.jobs import QueueFullError
from lowfold_service.logs import request_id
from lowfold_store import ConflictError, CorruptError, NotFoundError, StorageError, StorageFullError

_MAX_DETAIL = 2000
_MAX_FAULTS = 5
_STATUSES: dict[type[BaseException], int] = {
    InputError: 422,
    InvalidModelError: 422,
    LimitError: 413,
    UnsupportedFormatError: 415,
    NotFoundError: 404,
    ConflictError: 409,
    QueueFullError: 429,
    CorruptError: 500,
    StorageError: 503,
    StorageFullError: 507,
}
EXPECTED = (*_STATUSES, HTTPException, RequestValidationError, ClientDisconnect)

_log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="Names the row, column or parameter, and what is allowed.")
    request_id: str | None = Field(description="Finds the request in the logs.")


class ProtocolError(BaseModel):
    """An error under /v2, in the form that the Open Inference Protocol asks for."""

    error: str


def form_for(path: str) -> tuple[str, type[BaseModel]]:
    if path == "/v2" or path.startswith("/v2/"):
        return "application/json", ProtocolError
    return "application/problem+json", Problem


def respond(error: Exception, path: str) -> Response:
    status, detail, headers = _explain(error)
    detail = detail[:_MAX_DETAIL].encode(errors="replace").decode()  # JSON input can hold lone surrogates.
    media, form = form_for(path)
    facts = {"title": HTTPStatus(status).phrase, "status": status, "request_id": request_id.get()}
    return Response(form(**facts, detail=detail, error=detail).model_dump_json(), status, headers, media)


def _explain(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail, error.headers
    if isinstance(error, RequestValidationError):
        return 422, describe(error.errors()), None
    if isinstance(error, ClientDisconnect):
        return 400, "The connection closed before the body ended.", None
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = StorageFullError("The disk is full. Nothing was stored.")
    status = next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), None)
    if status is None or status >= 500:
        _log.error("request failed", exc_info=error)
    if status is None:
        return 500, "An internal error. The log has it under this request's ID.", None
    return (
        status,
        str(error),
        {"Retry-After": str(error.retry_after)} if isinstance(error, QueueFullError) else None,
    )


def describe(faults: Iterable[Mapping[str, Any]], allowed: Mapping[str, Iterable[str]] | None = None) -> str:
    """Put pydantic's errors in words, without echoing the input. `allowed` lists the keys at each place."""
    lines = []
    for fault in list(faults)[:_MAX_FAULTS]:
        # pydantic adds the member of a union that it tried, such as "list[str]", to the place.
        steps = [str(step)[:80] for step in fault["loc"] if "[" not in str(step)]
        message = fault["msg"][:300]
        if fault["type"] == "extra_forbidden":
            keys = (allowed or {}).get(".".join(steps[:-1]))
            message = f"Unknown key; the keys are {', '.join(keys)}" if keys else "Unknown key"
        lines.append(f"{'.'.join(steps)}: {message}." if steps else f"{message}.")
    return " ".join(lines)
