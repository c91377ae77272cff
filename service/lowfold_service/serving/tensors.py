"""Tensors of the Open Inference Protocol, as JSON values or in the binary extension's layout."""

import math
import struct
from typing import Annotated, Any

import msgspec
import numpy as np

from lowfold.arrays import Array
from lowfold.errors import InputError
from lowfold_service.readers import json_numbers
from lowfold_service.serving.answers import json_array

_NUMBERS = {
    "BOOL": np.dtype("?"),
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")  # Before each BYTES element.

Size = Annotated[int, msgspec.Meta(ge=0, le=2**40)]


class TensorParameters(msgspec.Struct):
    binary_data_size: Size | None = None


class InputTensor(msgspec.Struct, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(max_length=1000)]
    shape: Annotated[list[Size], msgspec.Meta(min_length=1, max_length=2)]
    datatype: str
    data: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)
    parameters: TensorParameters | None = None


def read_tensors(tensors: list[InputTensor], binary: memoryview) -> dict[str, Array]:
    """Decode each input. The binary ones lie end to end in `binary`."""
    arrays: dict[str, Array] = {}
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        try:
            if tensor.name in arrays:
                raise InputError("It is given twice.")
            if tensor.datatype != "BYTES" and tensor.datatype not in _NUMBERS:
                raise InputError(f"Its datatype must be one of BYTES, {', '.join(_NUMBERS)}.")
            values = (
                _from_json(tensor) if size is None else _from_binary(tensor.datatype, binary[:size], size)
            )
            if list(values.shape) not in (tensor.shape, [math.prod(tensor.shape)]):
                raise InputError(f"Its shape is {tensor.shape}, but its data has shape {list(values.shape)}.")
            if not values.size:
                raise InputError("It has no rows.")
        except InputError as error:
            raise InputError(f"Input {tensor.name[:80]!r}: {error}") from None
        arrays[tensor.name] = values.reshape(tensor.shape)
        binary = binary[size or 0 :]
    if len(binary):
        raise InputError(f"{len(binary)} bytes of binary data belong to no input.")
    return arrays


def _from_json(tensor: InputTensor) -> Array:
    if not len(tensor.data):
        raise InputError("It has neither `data` nor a `binary_data_size`.")
    if tensor.datatype in ("BYTES", "BOOL"):
        return _from_json_scalars(tensor.data, str if tensor.datatype == "BYTES" else bool)
    values = json_numbers(tensor.data)
    if (kind := _NUMBERS[tensor.datatype]).kind != "f":
        bounds = np.iinfo(kind)
        if ((values % 1 != 0) | (values < bounds.min) | (values > bounds.max)).any():
            raise InputError(
                f"Its datatype is {tensor.datatype}, but it holds a fraction or a value out of range."
            )
    return values


def _from_json_scalars(data: msgspec.Raw, kind: type) -> Array:
    values = np.array(msgspec.json.decode(data, type=list[kind | list[kind]]), dtype=object)  # type: ignore[valid-type]
    if not all(isinstance(value, kind) for value in values.flat):
        raise InputError("Its rows differ in length.")
    return values.astype(bool) if kind is bool else values


def _from_binary(datatype: str, data: memoryview, size: int) -> Array:
    if len(data) < size:
        raise InputError(f"It declares {size} bytes of binary data, but {len(data)} follow.")
    try:
        return _split_texts(data) if datatype == "BYTES" else np.frombuffer(data, _NUMBERS[datatype])
    except (ValueError, struct.error):
        raise InputError(f"Its binary data is not a whole number of valid {datatype} values.") from None


def _split_texts(data: memoryview) -> Array:
    texts = []
    while len(data):
        end = _LENGTH.size + _LENGTH.unpack_from(data)[0]
        if end > len(data):
            raise ValueError("cut short")
        texts.append(str(data[_LENGTH.size : end], "utf-8"))
        data = data[end:]
    return np.array(texts, dtype=object)


def write_tensor(name: str, datatype: str, values: Any, binary: bool) -> tuple[dict[str, Any], bytes]:
    """An output's JSON description, and the bytes that follow the JSON if it is binary."""
    array = np.asarray(values, _NUMBERS.get(datatype, object))
    head = {"name": name, "datatype": datatype, "shape": array.shape}
    if not binary:
        return head | {"data": array.tolist() if datatype == "BYTES" else json_array(array.ravel())}, b""
    if datatype == "BYTES":
        data = b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, values))
    else:
        data = array.tobytes()
    return head | {"parameters": {"binary_data_size": len(data)}}, data
