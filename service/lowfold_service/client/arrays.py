"""Arrays, sparse matrices and data frames, in the binary formats that the server reads fastest."""

import io
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy_format

from lowfold_service.client.errors import InvalidInputError
from lowfold_service.client.rows import ARROW, NPY, JsonRows, Rows, is_frame, spans

if TYPE_CHECKING:
    import pyarrow as pa

_CSR_PARTS = ("data", "indices", "indptr", "shape")
_FEW_ROWS = 5000  # Up to here, one copy of a frame costs less than a Series for each column.


class MatrixRows(Rows):
    """Dense or CSR. `beside` holds further arrays, which make it an npz."""

    def __init__(self, X: Any, **beside: Any) -> None:
        self.X, self.beside = X, beside
        self._dense = isinstance(X, np.ndarray)
        self.size = X.nbytes if self._dense else X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
        self.media_type = NPY if self._dense and not beside else "application/x-npz"

    def encode(self) -> bytes:
        X = self.X
        if self.media_type == NPY:
            return b"".join(
                [npy_header(X.dtype, X.shape), np.ascontiguousarray(X).reshape(-1).view("u1").data]
            )
        parts = {"X": X} if self._dense else {key: getattr(X, key) for key in _CSR_PARTS}
        file = io.BytesIO()
        np.savez(file, **parts, **self.beside)
        return file.getvalue()

    def split(self, size: int) -> Iterator[Rows]:
        count = self.X.shape[0] if self.X.ndim else 0
        return (MatrixRows(self.X[span], **self.beside) for span in spans(count, self.size, size))


@lru_cache(64)
def npy_header(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    """Its length does not depend on the number of rows, for which NumPy leaves room."""
    file = io.BytesIO()
    header = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    npy_format.write_array_header_1_0(file, header)
    return file.getvalue()


def npy_pieces(path: Path, size: int) -> Iterator[Rows]:
    try:
        count = len(np.load(path, "r"))
    except (ValueError, TypeError) as error:
        raise InvalidInputError(f"The npy file is damaged, or is no table of numbers: {error}") from None
    for span in spans(count, path.stat().st_size, size):
        # Mapped anew each time, so that the pages already sent leave this process.
        yield MatrixRows(np.load(path, "r")[span])


class ArrowRows(Rows):
    media_type = ARROW

    def __init__(self, table: "pa.Table") -> None:
        self.table, self.size = table, table.nbytes

    def encode(self) -> bytes:
        import pyarrow as pa

        file = io.BytesIO()
        with pa.ipc.new_stream(file, self.table.schema) as writer:
            writer.write_table(self.table)
        return file.getvalue()

    def split(self, size: int) -> Iterator[Rows]:
        return (ArrowRows(self.table[span]) for span in spans(len(self.table), self.size, size))


def in_memory(X: Any) -> Rows:
    if hasattr(X, "tocsr") and not is_frame(X):
        X = X.tocsr()
        if not X.has_canonical_format:  # SciPy adds up repeated entries; the server refuses them.
            X = X.copy()
            X.sum_duplicates()
        return MatrixRows(X)
    if is_frame(X):
        return _of_frame(X)
    if not hasattr(X, "__array__"):
        raise InvalidInputError(
            f"X is of type {type(X).__name__}. Give a path, a data frame, an array or a list of rows."
        )
    if isinstance(X, np.ma.MaskedArray):
        return JsonRows(X.tolist())
    X = np.asarray(X)
    if X.dtype.names and any(X.dtype[name].kind not in "biuf" for name in X.dtype.names):
        return JsonRows([dict(zip(X.dtype.names, row, strict=True)) for row in X.tolist()])
    return JsonRows(X.tolist()) if X.dtype.kind in "OUT" else MatrixRows(X)


def _of_frame(frame: Any) -> Rows:
    import pyarrow as pa

    if not hasattr(frame, "iloc"):
        return ArrowRows(pa.table(frame))
    # pandas. Its index is no column, and its default names mean "by position".
    names, types = frame.columns.tolist(), set(frame.dtypes)
    numeric = all(isinstance(of, np.dtype) and of.kind in "iuf" for of in types)
    if names == list(range(len(names))):
        return in_memory(frame.to_numpy(None if numeric else object))
    in_bulk = numeric and len(types) == 1 and len(frame) <= _FEW_ROWS
    columns = frame.to_numpy().T if in_bulk else (values for _, values in frame.items())
    return ArrowRows(pa.table(list(map(arrow_column, names, columns)), names=list(map(str, names))))


def arrow_column(name: object, values: Any) -> "pa.Array":
    import pyarrow as pa

    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise InvalidInputError(
            f"The column {name!r:.60} cannot be sent: {str(error)[:200]}. Give it one type, or drop it."
        ) from None
