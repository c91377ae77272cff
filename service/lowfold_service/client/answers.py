"""The server's answers as arrays and tables."""

import io
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import orjson
from numpy.lib import format as npy_format

if TYPE_CHECKING:
    import pyarrow as pa

    from lowfold.arrays import Array


def read_npy(body: bytes) -> "Array":
    """A view of the bytes."""
    start = 10 + int.from_bytes(body[8:10], "little")
    shape, fortran_order, dtype = _npy_header(body[8:start])
    return np.frombuffer(body, dtype, offset=start).reshape(shape, order="F" if fortran_order else "C")


@lru_cache(64)  # Parsing a header costs more than reading a small answer does.
def _npy_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    return npy_format.read_array_header_1_0(io.BytesIO(header))


def read_arrow(body: bytes) -> "pa.Table":
    import pyarrow as pa

    return pa.ipc.open_stream(body).read_all()


def stack(parts: list["Array"]) -> "Array":
    """A new array, which the caller may write to."""
    return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Predicted:
    """Some rows of a prediction."""

    labels: list[Any]
    classes: list[Any]
    probabilities: "Array"

    @classmethod
    def of_json(cls, body: bytes) -> Self:
        answer = orjson.loads(body)
        return cls(answer["labels"], answer["classes"], np.array(answer["probabilities"], np.float64))

    @classmethod
    def of_arrow(cls, body: bytes) -> Self:
        table = read_arrow(body)
        labels, *columns = table.columns
        probabilities = np.array([column.to_numpy() for column in columns]).T
        flat = table.column_names[0] == "label"
        classes = orjson.loads(table.schema.metadata[b"classes"])
        return cls(labels.to_numpy().tolist() if flat else labels.to_pylist(), classes, probabilities)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        labels = list(chain.from_iterable(part.labels for part in parts))
        return cls(labels, parts[0].classes, stack([part.probabilities for part in parts]))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.labels[rows], self.classes, self.probabilities[rows])
