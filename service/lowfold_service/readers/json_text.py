"""Decoding JSON within the limits, with errors that are fit to show."""

from typing import Any

import msgspec
import numpy as np

from lowfold.errors import InputError, LimitError
from lowfold.limits import Limits

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
_PIECE = 2**20


def require_depth(text: bytes, limits: Limits) -> None:
    """Measure nesting without parsing, so that no parser has to recurse into it."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    depth = quotes = 0
    for start in range(0, len(text), _PIECE):
        marks = np.frombuffer(text[start : start + _PIECE].translate(None, _NOT_STRUCTURE), np.uint8)
        if len(marks):
            in_string = (marks == ord('"')).cumsum() + quotes
            depths = np.where(in_string % 2, 0, _STEPS[marks]).cumsum() + depth
            limits.require("max_json_depth", int(depths.max()), "levels of nesting in the JSON")
            depth, quotes = depths[-1], in_string[-1]


def decode(text: bytes | msgspec.Raw, of: Any = Any, what: str = "The JSON") -> Any:
    try:
        return msgspec.json.decode(text, type=of)
    except msgspec.ValidationError as error:
        raise InputError(f"{what} is not as expected: {str(error)[:200]}.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{what} is not valid: {error}.{_hint(bytes(text), str(error))}") from None
    except RecursionError:
        raise LimitError(f"{what} is nested too deeply.") from None


def _hint(text: bytes, error: str) -> str:
    offset = error.rpartition("(byte ")[2].rstrip(")")
    if offset.isdigit() and text[int(offset) :].startswith((b"NaN", b"Infinity")):
        return " JSON has no NaN or Infinity. Write null for a gap."
    return ""
