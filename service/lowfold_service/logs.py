"""Logs as one JSON object a line, on stderr."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
"""Set for each request, and again wherever a job that it submitted is run."""

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_MAX_CAUSES = 5


class JsonFormatter(logging.Formatter):
    """Adds the request ID, and whatever was passed as `extra`."""

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
        }
        if current := request_id.get():
            line["request_id"] = current
        line |= {key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS}
        if record.exc_info and record.exc_info[1]:
            line["exception"] = _describe(record.exc_info[1])
        return json.dumps(line, default=str)


def _describe(error: BaseException | None) -> list[dict[str, Any]]:
    """Types and frames, from an error down to its cause. Messages are left out: they may quote rows."""
    chain: list[dict[str, Any]] = []
    while error and len(chain) < _MAX_CAUSES:
        frames = [f"{f.filename}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)]
        chain.append({"type": type(error).__qualname__, "frames": frames})
        error = error.__cause__ or error.__context__
    return chain


def configure(level: str) -> None:
    """Send all logging, and warnings too, through the JSON formatter."""
    root = logging.getLogger()
    if not any(isinstance(handler.formatter, JsonFormatter) for handler in root.handlers):
        handler = logging.StreamHandler()
        handler.setFormatter(JsonFormatter())
        root.addHandler(handler)
    # Libraries' debug lines can hold what they were given.
    root.setLevel("INFO" if level == "debug" else level.upper())
    for package in ("lowfold", "lowfold_store", "lowfold_service"):
        logging.getLogger(package).setLevel(level.upper())
    logging.captureWarnings(True)
