"""A failure that the user can mend gets a sentence and an exit code, not a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from lowfold.errors import InputError
from lowfold_service.cli.terminal import note


class Exit(IntEnum):
    FAILED = 1
    MISTAKE = 2
    NO_SERVER = 3


class CommandError(Exception):
    def __init__(self, message: str, code: Exit = Exit.MISTAKE) -> None:
        super().__init__(message)
        self.code = code


@contextmanager
def reporting_failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (failure := explain(error)) is None:
            raise
        note(f"Error: {failure}")
        sys.exit(failure.code)


def explain(error: Exception) -> CommandError | None:
    """None for a bug."""
    from lowfold_service import client

    match error:
        case CommandError():
            return error
        case client.UnreachableError():
            hint = "Start one with `lowfold serve`, or give its address in --url or LOWFOLD_URL."
            return CommandError(f"{error} {hint}", Exit.NO_SERVER)
        case client.AccessError(status=401):
            return CommandError("The server needs a valid API key. Set LOWFOLD_API_KEY.")
        case client.ServerError(request_id=str(request)):
            return CommandError(f"{error} (request {request})", Exit.FAILED)
        case client.ServerError() | client.BusyError() | client.JobFailedError():
            return CommandError(str(error), Exit.FAILED)
        case client.LowfoldError() | InputError():
            return CommandError(str(error))
        case OSError(strerror=str(cause), filename=None):
            return CommandError(f"{cause}.", Exit.FAILED)
        case OSError(strerror=str(cause)):
            return CommandError(f"{error.filename}: {cause}.")
    return None
