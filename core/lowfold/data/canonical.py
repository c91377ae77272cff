"""A table as one Arrow table, without loss or copies. A prefix keeps users' names apart from ours."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from lowfold.arrays import Matrix
from lowfold.data.notes import Notes

_PREFIX = "column:"
_KEY = b"lowfold"


class _Header(msgspec.Struct):
    notes: Notes
    block_width: int
    block_names: list[str] | None


def pack(
    block: Matrix | None, names: list[str] | None, columns: pa.Table, y: pa.ChunkedArray | None, notes: Notes
) -> pa.Table:
    parts = {_PREFIX + name: columns[name] for name in columns.column_names}
    if isinstance(block, np.ndarray):
        parts["dense"] = pa.FixedSizeListArray.from_arrays(block.ravel(), block.shape[1])
    elif block is not None:
        parts["indices"] = pa.LargeListArray.from_arrays(block.indptr, block.indices)
        parts["data"] = pa.LargeListArray.from_arrays(block.indptr, block.data)
    if y is not None:
        parts["y"] = y
    header = _Header(notes, 0 if block is None else block.shape[1], names)
    # An IPC file holds one dictionary for each column.
    return pa.table(parts, metadata={_KEY: msgspec.json.encode(header)}).unify_dictionaries()


def unpack(stored: pa.Table) -> dict[str, Any]:
    header = msgspec.json.decode(stored.schema.metadata[_KEY], type=_Header)
    names = stored.column_names
    return {
        "block": _block(stored, header.block_width),
        "block_names": header.block_names,
        "arrow": pa.table({name[len(_PREFIX) :]: stored[name] for name in names if name.startswith(_PREFIX)}),
        "y": stored["y"] if "y" in names else None,
        "notes": header.notes,
    }


def _block(stored: pa.Table, width: int) -> Matrix | None:
    def flat(name: str) -> Any:
        return pa.chunked_array([chunk.flatten() for chunk in stored[name].chunks]).to_numpy()

    if "dense" in stored.column_names:
        return flat("dense").reshape(-1, width)
    if "data" not in stored.column_names:
        return None
    lengths = [chunk.value_lengths().to_numpy() for chunk in stored["data"].chunks]
    indices = flat("indices").copy()  # SciPy sorts in place, and Arrow's memory is read-only.
    indptr = np.concatenate([[0], *lengths]).cumsum().astype(indices.dtype)
    return csr_array((flat("data").copy(), indices, indptr), shape=(stored.num_rows, width))
