"""A JSON matrix of numbers, at the speed of simdjson and as strictly as a schema would check it."""

import re
import threading
from collections.abc import Iterator

import msgspec
import numpy as np
import simdjson

from lowfold.arrays import Array
from lowfold.data import values
from lowfold.data.names import quote
from lowfold.errors import InputError

SMALL_BYTES = 2**11  # Below this, msgspec's lower overhead wins.
# A large matrix is parsed in pieces, which stay in the cache and let other threads run in between.
_PIECE_BYTES = 2**18
_MATRIX_START = re.compile(rb"\s*\[\s*\[")
_ROW_END = re.compile(rb"\]\s*,")
_NUMBERS = msgspec.json.Decoder(list[float | list[float]])
_threads = threading.local()


def json_numbers(raw: bytes | msgspec.Raw) -> Array:
    """A list of numbers, or a list of equally long lists of numbers, as float64."""
    text = memoryview(raw)
    if len(text) > SMALL_BYTES:
        array = matrix_or_none(text) if _MATRIX_START.match(text) else _flat_or_none(text)
        if array is not None:
            return array
    try:
        rows = _NUMBERS.decode(text)
    except (msgspec.DecodeError, UnicodeError) as error:
        problem, _, place = str(error).partition(" - at ")
        raise InputError(
            f"Expected numbers, in a list or in rows: {quote(problem)} {place[:40]}".strip()
        ) from None
    try:
        return np.array(rows, np.float64)
    except ValueError:
        values.require_rows(rows)
        raise


def matrix_or_none(text: memoryview) -> Array | None:
    """None unless the text is exactly a list of equally long lists of numbers."""
    if not _MATRIX_START.match(text):
        return None
    parts: list[Array] = []
    for piece in _pieces(text):
        part = _parse_rows(piece)
        if part is None or (parts and part.shape[1] != parts[0].shape[1]):
            return None
        parts.append(part)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _pieces(text: memoryview) -> Iterator[bytes]:
    """Cut between rows, and close each piece. If every piece is a matrix, so is the whole."""
    start, opening = 0, b""
    while cut := _ROW_END.search(text, start + _PIECE_BYTES):
        yield b"".join((opening, text[start : cut.start() + 1], b"]"))
        start, opening = cut.end(), b"["
    yield b"".join((opening, text[start:]))


def _parse(text: bytes) -> simdjson.Array:
    if len(text) > 8 * _PIECE_BYTES:  # A parser keeps the memory of its largest document.
        return simdjson.Parser().parse(text)  # type: ignore[return-value]
    if not hasattr(_threads, "parser"):
        _threads.parser = simdjson.Parser()
    return _threads.parser.parse(text)


def _count_lists(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("[")))


def _parse_rows(text: bytes) -> Array | None:
    # as_buffer refuses all but numbers and lists, yet flattens any shape. So count lengths and brackets.
    try:
        rows = _parse(text)
        numbers = np.frombuffer(rows.as_buffer(of_type="d"))
        widths = set(map(len, rows))  # type: ignore[arg-type]
    except (ValueError, TypeError, RuntimeError):
        return None
    if len(widths) != 1 or not len(numbers) or _count_lists(text) != len(rows) + 1:
        return None
    return numbers.reshape(len(rows), -1)


def _flat_or_none(text: memoryview) -> Array | None:
    whole = bytes(text)
    try:
        if whole.startswith(b"[") and _count_lists(whole) == 1:
            return np.frombuffer(_parse(whole).as_buffer(of_type="d"))
    except (ValueError, TypeError, RuntimeError):
        pass
    return None
