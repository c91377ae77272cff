"""NumPy's npy and npz, never with pickle. A shape is believed only if the bytes are there."""

import io
import math
import tokenize
import zipfile
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy_format

from lowfold.arrays import Array, Matrix
from lowfold.data import Table, outcomes, values
from lowfold.data.names import listing, quote
from lowfold.errors import InputError, UnsupportedFormatError
from lowfold_service.readers.source import Content, Context
from lowfold_service.readers.sparse import checked_csr

MAGIC = npy_format.MAGIC_PREFIX
_MAX_HEADER_BYTES = 10_000
_SPARSE = ("data", "indices", "indptr", "shape")
_NAMES = ("columns", "feature_names")
_KNOWN = ("X", "y", "Y", "label_names", "format", "_is_array", *_NAMES, *_SPARSE)


def read_npy(content: Content, context: Context) -> Table:
    return _table(_array(content.read()), None, context)


def read_npz(content: Content, context: Context) -> Table:
    arrays = _unzip(content, context)
    X = _sparse(arrays, context) if "indptr" in arrays else arrays.get("X")
    if X is None:
        raise InputError("The npz file has no array X. Save it with numpy.savez(file, X=X, y=y).")
    names = next(([str(name) for name in _flat(arrays, key)] for key in _NAMES if key in arrays), None)
    table = _table(X, names, context)
    if "y" in arrays and "Y" in arrays:
        raise InputError("The npz file has both y and Y. Keep one.")
    if "Y" in arrays:
        labels = _flat(arrays, "label_names") if "label_names" in arrays else None
        return outcomes.attach_matrix(table, _table(arrays["Y"], None, context), labels)
    if "y" not in arrays:
        return table
    if arrays["y"].ndim == 2 and arrays["y"].shape[1] > 1:
        raise InputError("y is a matrix. Save a 0/1 matrix of labels as Y, with optional label_names.")
    return outcomes.attach(table, pa.array(values.column_of("y", _flat(arrays, "y")), from_pandas=True))


def _unzip(content: Content, context: Context) -> dict[str, Array]:
    with content.open() as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
                if not all(info.filename.endswith(".npy") for info in members.values()):
                    raise UnsupportedFormatError(
                        "Zip archives and Excel workbooks are not read. Save the table as CSV."
                    )
                wanted = {name: info for name, info in members.items() if name in _KNOWN}
                if not wanted:
                    raise InputError(f"The npz file has {listing(members)}. Name its arrays X and y.")
                if any(info.compress_type not in (0, zipfile.ZIP_DEFLATED) for info in wanted.values()):
                    raise UnsupportedFormatError(
                        "The npz file is not compressed as numpy.savez_compressed does it."
                    )
                context.require_bytes(sum(info.file_size for info in wanted.values()))
                return {name: _array(_member(archive, info)) for name, info in wanted.items()}
        except (RuntimeError, OSError) as error:  # Encrypted, or an offset outside the file.
            raise zipfile.BadZipFile(error) from None


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as member:
        return member.read(info.file_size)


def _array(data: bytes) -> Array:
    """A view of the bytes."""
    length_end = 10 if data[6:7] == b"\x01" else 12
    start = length_end + int.from_bytes(data[8:length_end], "little")
    shape, fortran_order, dtype = _header(data[: min(start, _MAX_HEADER_BYTES)])
    if dtype.hasobject:
        raise InputError("The array holds Python objects, which need pickle. Save it as numbers or as str.")
    if (
        not dtype.itemsize
        or min(shape, default=0) < 0
        or math.prod(shape) * dtype.itemsize != len(data) - start
    ):
        raise InputError(
            f"The npy header declares the shape {quote(shape)}, but {len(data) - start:,} bytes follow."
        )
    array = np.frombuffer(data, dtype, offset=start).reshape(shape, order="F" if fortran_order else "C")
    if (
        dtype.kind == "U"
        and array.size
        and np.frombuffer(data, dtype.byteorder + "u4", offset=start).max() > 0x10FFFF
    ):
        raise InputError("The array holds damaged text.")
    return array


@lru_cache(maxsize=256)  # Parsing a header costs more than a small batch does.
def _header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    file = io.BytesIO(header)
    first_version = npy_format.read_magic(file) == (1, 0)
    try:
        return (npy_format.read_array_header_1_0 if first_version else npy_format.read_array_header_2_0)(file)
    except (SyntaxError, TypeError, LookupError, RecursionError, MemoryError, Warning, tokenize.TokenError):
        raise InputError("The npy header is damaged.") from None


def _table(X: Matrix, names: list[str] | None, context: Context) -> Table:
    if isinstance(X, np.ndarray):
        fields = X.dtype.fields
        if fields and (X.ndim != 1 or any(field[0].base.kind not in "biuf" for field in fields.values())):
            raise InputError(
                "A structured array must have one dimension and numeric fields. Send CSV or Parquet."
            )
        if X.ndim == 2 or fields:
            context.limits.require_shape(len(X), len(fields) if fields else X.shape[1])
        if not X.size:
            raise InputError("The array has no values.")
        if X.dtype.kind == "U":
            raise InputError("The array holds text. Send numbers, or send the table as CSV or Parquet.")
    return Table.of(X, names)


def _flat(arrays: dict[str, Array], name: str) -> list[Any]:
    array = arrays[name]
    if (
        array.dtype.kind not in "biufUS"
        or array.dtype == np.longdouble
        or not array.ndim
        or array.size != len(array)
    ):
        raise InputError(f"The array {name} must be a flat list of numbers or text.")
    return (np.char.decode(array) if array.dtype.kind == "S" else array).ravel().tolist()


def _sparse(arrays: dict[str, Array], context: Context) -> Matrix:
    """As scipy.sparse.save_npz writes it."""
    kinds = {"data": "biuf", "indices": "iu", "indptr": "iu", "shape": "iu"}
    sound = all(
        key in arrays and arrays[key].ndim == 1 and arrays[key].dtype.kind in kinds[key] for key in kinds
    )
    layout = arrays.get("format", np.array(b"csr"))
    if not sound or len(arrays["shape"]) != 2 or layout.ndim or layout.tolist() not in (b"csr", "csr"):
        raise InputError(
            "A sparse npz file must be CSR. Save it with scipy.sparse.save_npz(file, X.tocsr())."
        )
    rows, columns = arrays["shape"].tolist()
    if min(rows, columns) < 0:
        raise InputError("The sparse matrix has a negative size.")
    return checked_csr(arrays["data"], arrays["indices"], arrays["indptr"], (rows, columns), context.limits)
