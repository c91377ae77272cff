"""How each type of column becomes features. A gap becomes NaN, which the schema then fills."""

from functools import cached_property
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Meta, Struct

from lowfold.algorithm import Label
from lowfold.arrays import Array
from lowfold.data import cells, spelling
from lowfold.data.names import cell_error, listing, quote
from lowfold.data.notes import Notes
from lowfold.data.vocabulary import Vocabulary
from lowfold.errors import InputError

MAX_CATEGORIES = 50


class _Column(Struct, frozen=True, dict=True, forbid_unknown_fields=True, tag=str.lower):
    @property
    def width(self) -> int:
        return 1

    def feature_names(self, name: str) -> list[str]:
        return [name]

    def describe(self, fill: Array) -> dict[str, Any]:
        raise NotImplementedError

    def encode(self, column: pa.ChunkedArray, name: str, notes: Notes, out: Array) -> str | None:
        """Write into `out`, which is rows by `width` zeros. May return a warning."""
        raise NotImplementedError

    def fill(self, sample: Array) -> Array:
        """What stands in for a gap, given encoded rows that have none."""
        return np.median(sample, axis=0)


class Boolean(_Column, frozen=True):
    def describe(self, fill: Array) -> dict[str, Any]:
        return {"type": "boolean", "fill": bool(fill[0])}

    def encode(self, column: pa.ChunkedArray, name: str, notes: Notes, out: Array) -> None:
        out[:, 0] = cells.truths(column, name, notes)

    def fill(self, sample: Array) -> Array:
        return sample.mean(axis=0).round()


class Embedding(_Column, frozen=True):
    size: Annotated[int, Meta(ge=1)]

    @property
    def width(self) -> int:
        return self.size

    def feature_names(self, name: str) -> list[str]:
        return [f"{name}[{i}]" for i in range(self.size)]

    def describe(self, fill: Array) -> dict[str, Any]:
        return {"type": "embedding", "size": self.size}

    def encode(self, column: pa.ChunkedArray, name: str, notes: Notes, out: Array) -> None:
        start = 0
        for chunk in column.chunks:
            values, present = self.read(pa.chunked_array([chunk]), name, start)
            part = out[start : start + len(chunk)]
            part[~present] = np.nan
            part[present] = values.to_numpy().reshape(-1, self.size)
            start += len(chunk)

    def read(self, column: pa.ChunkedArray, name: str, first_row: int = 0) -> tuple[pa.ChunkedArray, Array]:
        """All the numbers, and which rows have them."""
        if cells.storage(column.type) == "empty":
            return pa.chunked_array([], pa.float64()), np.zeros(len(column), bool)
        if cells.storage(column.type) != "list" or cells.storage(column.type.value_type) != "number":
            raise InputError(f"The column {quote(name)} must hold lists of {self.size} numbers.")
        values, lengths = cells.items(column)
        if (wrong := (lengths >= 0) & (lengths != self.size)).any():
            row = int(wrong.argmax())
            raise cell_error(
                first_row + row, name, f"the list has {lengths[row]} numbers; expected {self.size}."
            )
        return values.cast(pa.float64(), safe=False), lengths >= 0


class _Coded(_Column, frozen=True):
    """One feature for each of the most frequent values, and one more for the rest if there are any."""

    categories: tuple[Label, ...]
    seen: int

    @classmethod
    def fit(cls, found: cells.Distinct) -> Self:
        ranked = pa.table({"count": found.counts, "value": found.values}).sort_by(
            [("count", "descending"), ("value", "ascending")]
        )
        return cls(tuple(sorted(ranked["value"][:MAX_CATEGORIES].to_pylist())), len(found.values))

    @property
    def capped(self) -> bool:
        return self.seen > len(self.categories)

    @property
    def width(self) -> int:
        return max(1, len(self.categories) + self.capped)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.categories)

    def feature_names(self, name: str) -> list[str]:
        return [f"{name}={value}" for value in (*self.categories, "(other)")][: self.width]

    def _mark(self, found: cells.Distinct, rows: Array, name: str, notes: Notes, out: Array) -> str | None:
        """Set the feature of each item in its row. An item that is a gap makes its row one."""
        gap, unseen = -1, len(self.categories)
        values = found.values.to_pylist()
        gaps = spelling.GAPS if notes.text else ()
        places = [
            (gap if value in gaps else unseen) if (place := self.vocabulary.find(value)) is None else place
            for value in values
        ]
        features = found.spread(np.array(places, np.int64), gap)
        marked = (features != gap) & ((features != unseen) | self.capped)
        out[rows[marked], features[marked]] = 1
        out[rows[features == gap]] = np.nan
        return self.unseen(
            name, [value for value, place in zip(values, places, strict=True) if place == unseen]
        )

    def unseen(self, name: str, values: list[Label]) -> str | None:
        if not values:
            return None
        treatment = (
            "rare or unseen categories, read as other" if self.capped else "unseen categories, ignored"
        )
        return f"The column {quote(name)} has {treatment}: {listing(values)}."


class Category(_Coded, frozen=True):
    def describe(self, fill: Array) -> dict[str, Any]:
        usual = self.categories[int(fill[: len(self.categories)].argmax())] if self.categories else None
        return {"type": "category", "categories": list(self.categories), "fill": usual}

    def encode(self, column: pa.ChunkedArray, name: str, notes: Notes, out: Array) -> str | None:
        return self._mark(cells.distinct(column, name), np.arange(len(column)), name, notes, out)

    def fill(self, sample: Array) -> Array:
        return np.eye(self.width)[sample[:, : max(1, len(self.categories))].sum(axis=0).argmax()]


class Tags(_Coded, frozen=True):
    def describe(self, fill: Array) -> dict[str, Any]:
        return {"type": "tags", "categories": list(self.categories), "fill": []}

    def encode(self, column: pa.ChunkedArray, name: str, notes: Notes, out: Array) -> str | None:
        out[column.is_null().to_numpy()] = np.nan
        if cells.storage(column.type) == "empty":
            return None
        if cells.storage(column.type) != "list":
            raise InputError(f"The column {quote(name)} must hold lists of tags.")
        tags, lengths = cells.items(column)
        found = cells.distinct(tags, name)
        present = found.codes >= 0
        rows = cells.owners(lengths)[present]
        return self._mark(cells.Distinct(found.values, found.codes[present]), rows, name, notes, out)

    def fill(self, sample: Array) -> Array:
        return np.zeros(self.width)


Column: TypeAlias = Boolean | Embedding | Category | Tags


def fit_column(column: pa.ChunkedArray, name: str) -> Column | None:
    """The encoding of a column whose type is settled. A plain number needs none."""
    held = cells.storage(column.type)
    if held == "string" or pa.types.is_dictionary(column.type):
        return Category.fit(cells.distinct(column, name))
    if pa.types.is_fixed_size_list(column.type):
        return Embedding(column.type.list_size)
    if held == "list":
        return Tags.fit(cells.distinct(pc.list_flatten(column), name))
    return Boolean() if held == "boolean" else None
