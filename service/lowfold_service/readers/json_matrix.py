"""A JSON matrix of numbers, at the speed of simdjson and as strictly as a schema would check it."""

import re
import threading
from collections.abc import Callable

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
_NUMBER_END = re.compile(rb",")
_NUMBERS = msgspec.json.Decoder(list[float | list[float]])
_threads = threading.local()


def json_numbers(raw: bytes | msgspec.Raw) -> Array:
    """A list of numbers, or a list of equally long lists of numbers, as float64."""
    text = memoryview(raw)
    if len(text) > SMALL_BYTES:
        array = (
            matrix_or_none(text) if _MATRIX_START.match(text) else in_pieces(text, _NUMBER_END, _parse_flat)
        )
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
    return in_pieces(text, _ROW_END, _parse_rows) if _MATRIX_START.match(text) else None


def in_pieces(
    text: memoryview, item_end: re.Pattern[bytes], parse: Callable[[bytes], Array | None]
) -> Array | None:
    """Cut a list between items, and close each piece. If every piece is a list of items, so is the whole."""
    parts: list[Array] = []
    start, opening = 0, b""
    while True:
        cut = item_end.search(text, start + _PIECE_BYTES)
        part = parse(
            b"".join((opening, text[start : cut.end() - 1], b"]") if cut else (opening, text[start:]))
        )
        if part is None or not part.size or (parts and part.shape[1:] != parts[0].shape[1:]):
            return None
        parts.append(part)
        if cut is None:
            return np.concatenate(parts) if len(parts) > 1 else part
        start, opening = cut.end(), b"["


def _parse(text: bytes) -> simdjson.Array:
    if len(text) > 8 * _PIECE_BYTES:  # A parser keeps the memory of its largest document.
        return simdjson.Parser().parse(text)  # type: ignore[return-value]
    if not hasattr(_threads, "parser"):
        _threads.parser = simdjson.Parser()
    return _threads.parser.parse(text)


def count_containers(text: bytes) -> int:
    """The opening brackets and braces."""
    if len(text) <= SMALL_BYTES:
        return text.count(b"[") + text.count(b"{")
    return int(
        np.count_nonzero(np.frombuffer(text, np.uint8) | 32 == ord("{"))
    )  # [ and { differ by that bit.


def _parse_rows(text: bytes) -> Array | None:
    # as_buffer refuses all but numbers and lists, yet flattens any shape. So count lengths and brackets.
    try:
        rows = _parse(text)
        numbers = np.frombuffer(rows.as_buffer(of_type="d"))
        widths = set(map(len, rows))  # type: ignore[arg-type]
    except (ValueError, TypeError, RuntimeError):
        return None
    if len(widths) != 1 or not len(numbers) or count_containers(text) != len(rows) + 1:
        return None
    return numbers.reshape(len(rows), -1)


def _parse_flat(text: bytes) -> Array | None:
    if not text.startswith(b"[") or count_containers(text) != 1:
        return None
    try:
        return np.frombuffer(_parse(text).as_buffer(of_type="d"))
    except (ValueError, TypeError, RuntimeError):
        return None
