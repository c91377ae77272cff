"""Counting the values that a Parquet footer declares.

pyarrow can tell, but its `RowGroupMetaData.column` ends the whole process if the footer is damaged.
So this walks Thrift's compact encoding of FileMetaData, as parquet.thrift defines it.
"""

import io
from collections.abc import Iterator

_NUM_VALUES = (4, 1, 3, 5)  # FileMetaData.row_groups, .columns, .meta_data, .num_values
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_FIXED_BYTES = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}
_DEEPEST = 16


def declared_values(footer: bytes) -> int:
    numbers = _numbers(io.BytesIO(footer), _STRUCT, ())
    return sum(max(0, number) for path, number in numbers if path == _NUM_VALUES)


def _numbers(file: io.BytesIO, kind: int, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each whole number in one value, with the IDs of the fields that lead to it."""
    if kind in (_I16, _I32, _I64):
        yield path, _signed(file)
    elif kind in _FIXED_BYTES or kind == _BINARY:
        _take(file, _FIXED_BYTES.get(kind) or _unsigned(file))
    elif kind == _LIST:
        count, item_kind = divmod(_take(file, 1)[0], 16)
        for _ in range(_unsigned(file) if count == 15 else count):
            yield from _numbers(file, 0 if item_kind == _LIST else item_kind, path)
    elif kind == _STRUCT and len(path) < _DEEPEST:
        field = 0
        while header := _take(file, 1)[0]:
            step, field_kind = divmod(header, 16)
            field = field + step if step else _signed(file)
            if field_kind not in (_TRUE, _FALSE):  # These are all in the header.
                yield from _numbers(file, field_kind, (*path, field))
    else:
        raise ValueError("The footer holds a type that Parquet does not use")


def _take(file: io.BytesIO, size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError("The footer ends early")
    return data


def _unsigned(file: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        more, bits = divmod(_take(file, 1)[0], 128)
        number |= bits << shift
        if not more:
            return number
    raise ValueError("The footer holds a number that is too long")


def _signed(file: io.BytesIO) -> int:
    number = _unsigned(file)
    return (number >> 1) ^ -(number & 1)
