"""Models as pickle-free npz files, to move them between services or into a program."""

import io
import json
import math
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.lib import format as npy

from lowfold.arrays import Array
from lowfold.errors import InvalidModelError, LimitError
from lowfold.limits import Limits
from lowfold.state import State
from lowfold_store.model_file import FORMAT_VERSION, from_state

if TYPE_CHECKING:
    from lowfold.model import Model

_HEADER = "lowfold.json"
"""The one array that is not the model's: the UTF-8 bytes of a JSON header."""
_MAX_HEADER_BYTES = 2**27
_MAX_ARRAYS = 100_000
# What zipfile, zlib, NumPy and msgspec raise on bytes that they cannot read.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


class _Header(msgspec.Struct):
    format_version: int
    meta: dict[str, Any] = {}


def export_npz(model: "Model") -> bytes:
    """Leaves out the plot sample, which is made of training rows."""
    state = model.to_state(sample=False)
    header = json.dumps({"format_version": FORMAT_VERSION, "meta": state.meta}).encode()
    file = io.BytesIO()
    arrays: dict[str, Any] = {_HEADER: np.frombuffer(header, np.uint8), **state.arrays}
    np.savez(file, **arrays)
    return file.getvalue()


def import_npz(source: str | Path | bytes, limits: Limits | None = None) -> "Model":
    """Check an export in full. Raises InvalidModelError or LimitError."""
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                arrays = _read_arrays(archive, limits or Limits())
            header = _read_header(arrays.pop(_HEADER, None))
        except (InvalidModelError, LimitError):
            raise
        except _UNREADABLE as error:
            raise InvalidModelError("This is not a readable npz file exported by lowfold.") from error
    # No export holds a plot sample, and nothing would check one.
    return replace(from_state(State(header.meta, arrays)), sample={})


def _read_header(array: Array | None) -> _Header:
    if array is None or array.nbytes > _MAX_HEADER_BYTES:
        raise InvalidModelError(f"This npz file is not a lowfold model: it has no usable {_HEADER}.")
    header = msgspec.json.decode(array.tobytes(), type=_Header)
    if not 1 <= header.format_version <= FORMAT_VERSION:
        raise InvalidModelError(
            f"The model is in format {header.format_version}, and this lowfold reads formats 1 to "
            f"{FORMAT_VERSION}. Upgrade lowfold."
        )
    return header


def _read_arrays(archive: zipfile.ZipFile, limits: Limits) -> dict[str, Array]:
    members = archive.infolist()
    if len(members) > _MAX_ARRAYS or sum(m.file_size for m in members) > limits.max_unpacked_bytes:
        raise LimitError(
            f"The model unpacks to more than {limits.max_unpacked_bytes} bytes (max_unpacked_bytes) "
            f"or {_MAX_ARRAYS} arrays."
        )
    return {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """NumPy allocates what a header declares, so that is first held against the member's size."""
    name = repr(member.filename[:80])
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidModelError(f"The array {name} is compressed in a way that NumPy does not write.")
    with archive.open(member) as file:
        read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read(file)
        if dtype.kind not in "biuf":
            raise InvalidModelError(f"The array {name} does not hold plain numbers.")
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise InvalidModelError(f"The array {name} is not of the size that it declares.")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
