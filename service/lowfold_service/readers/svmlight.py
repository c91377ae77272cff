"""svmlight and LIBSVM text, with one label or several on each line."""

import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from lowfold.data import Table
from lowfold.data.notes import Notes, Style
from lowfold.errors import InputError
from lowfold_service.readers.source import Content, Context
from lowfold_service.readers.sparse import checked_csr

_PIECE_BYTES = 2**18  # The parser holds the GIL for one piece at a time.


def read(content: Content, context: Context) -> Table:
    parts: list[csr_array] = []
    labels: list[tuple[float, ...]] = []
    for X, y in _pieces(content):
        parts.append(X)
        labels += y
        context.limits.require("max_rows", len(labels), "rows")
    data, indices = np.concatenate([X.data for X in parts]), np.concatenate([X.indices for X in parts])
    indptr = np.append(0, np.concatenate([np.diff(X.indptr) for X in parts]).cumsum())
    base = int(indices.all())
    shape = len(labels), int(indices.max(initial=base)) - base + 1
    matrix = checked_csr(data, indices - base, indptr, shape, context.limits)
    notes = Notes(named=False, text=True, style=Style(index_base=base))
    return Table(len(labels), matrix, notes, y=_targets(labels))


def _pieces(content: Content) -> Iterator[tuple[csr_array, list[tuple[float, ...]]]]:
    done = 0
    with content.open() as file:
        while lines := file.readlines(_PIECE_BYTES):
            if (parsed := _parse(lines)) is None:
                raise InputError(
                    f"Line {done + _first_fault(lines) + 1} is not svmlight. Expected numeric labels "
                    "separated by commas, then index:value pairs in rising order, such as `1,3 2:0.5 7:1`."
                )
            yield parsed
            done += len(lines)


def _parse(lines: list[bytes]) -> tuple[csr_array, list[tuple[float, ...]]] | None:
    from sklearn.datasets import load_svmlight_file  # Slow to import, and only this format needs it.

    try:
        return load_svmlight_file(io.BytesIO(b"".join(lines)), multilabel=True, zero_based=True)
    except (ValueError, OverflowError, IndexError):
        return None


def _first_fault(lines: list[bytes]) -> int:
    if len(lines) == 1:
        return 0
    half = len(lines) // 2
    return _first_fault(lines[:half]) if _parse(lines[:half]) is None else half + _first_fault(lines[half:])


def _targets(labels: list[tuple[float, ...]]) -> pa.ChunkedArray:
    flat = np.array([label for row in labels for label in row], np.float64)
    if not np.isfinite(flat).all():
        raise InputError("A label is not a finite number.")
    items = pa.array(flat.astype(np.int64) if ((flat == flat.round()) & (abs(flat) < 2**53)).all() else flat)
    lengths = np.array([len(row) for row in labels], np.int64)
    if (lengths == 1).all():
        return pa.chunked_array([items])
    return pa.chunked_array([pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), items)])
