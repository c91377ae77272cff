"""What a call can raise."""

from typing import Any

import httpx


class LowfoldError(Exception):
    """`detail` is the explanation. `status` and `request_id` are None unless the server gave it."""

    def __init__(self, detail: str, status: int | None = None, request_id: str | None = None) -> None:
        super().__init__(detail)
        self.detail, self.status, self.request_id = detail, status, request_id


class UnreachableError(LowfoldError):
    """No server answered, or the connection broke."""


class InvalidInputError(LowfoldError, ValueError):
    """A mistake in the data or in an argument."""


class TooLargeError(InvalidInputError):
    """The input is past a limit, and cannot be split to fit."""


class AccessError(LowfoldError):
    """The key is missing or wrong, or may not do this."""


class NotFoundError(LowfoldError):
    """There is no such model, alias, job or data set."""


class ConflictError(LowfoldError):
    """The change clashes with what is stored."""


class BusyError(LowfoldError):
    """The queue is full, or a gateway limits the rate."""


class ServerError(LowfoldError):
    """The server failed, or is not lowfold."""


class _JobError(LowfoldError):
    job: dict[str, Any]


class JobFailedError(_JobError):
    """The job, which is in `job`, failed or was cancelled."""


class WaitTimeoutError(_JobError, TimeoutError):
    """The job, which is in `job`, has not ended yet. It goes on."""


_BY_STATUS: dict[int, type[LowfoldError]] = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    413: TooLargeError,
    429: BusyError,
}


def error_for(response: httpx.Response) -> LowfoldError:
    status = response.status_code
    kind = _BY_STATUS.get(status, InvalidInputError if response.is_client_error else ServerError)
    try:
        detail = response.json()["detail"]
    except (ValueError, LookupError, TypeError):  # A gateway's own page.
        detail = f"The server answered {status} {response.reason_phrase}."
        if response.has_redirect_location:
            detail += f" It points to {response.headers['location']}."
    return kind(str(detail), status, response.headers.get("x-request-id"))
