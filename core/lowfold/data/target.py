"""What a model predicts, and how to find it again in validation and evaluation data."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from scipy.sparse import csr_array

from lowfold.algorithm import Label
from lowfold.arrays import Array
from lowfold.data import cells, outcomes
from lowfold.data.names import cell_error, listing, quote
from lowfold.data.outcomes import Outcomes
from lowfold.data.table import Table
from lowfold.data.vocabulary import Vocabulary
from lowfold.errors import InputError, InvalidModelError
from lowfold.state import State

_MAX_UNSEEN = 10_000


class TargetValues(NamedTuple):
    y: Any  # for each of `rows`: a class index, or a row of a sparse 0/1 matrix
    rows: Array  # the rows that have a target
    classes: list[Label]  # the known ones, then any others


class Target(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    classes: list[Label]
    multilabel: bool
    names: list[str]  # its columns; none if it came beside them, as y or Y
    indicators: bool = False  # True if each label was a 0/1 column
    separator: str | None = None
    width: int | None = None  # of a training table without names

    def read(self, table: Table) -> TargetValues:
        found = self._find(table)
        classes, known = list(self.classes), Vocabulary(self.classes)
        if len(found.values) > len(classes) + _MAX_UNSEEN:
            raise InputError(f"The target has {len(found.values):,} values; the model knows {len(classes)}.")
        places = [known.find(value) for value in found.values]
        classes += dict.fromkeys(v for v, place in zip(found.values, places, strict=True) if place is None)
        unseen = Vocabulary(classes).exact
        codes = [unseen[v] if place is None else place for v, place in zip(found.values, places, strict=True)]
        return arrange(found, codes, classes, self.multilabel)

    def _find(self, table: Table) -> Outcomes:
        if table.y is not None:
            count = table.notes.label_count
            if count and not table.notes.label_names and count != len(self.classes):
                raise InputError(f"Y has {count} columns; the model has {len(self.classes)} labels.")
            return read_attached(table, self.multilabel, self.separator, self.classes)
        choices = [(self.names, self.indicators), ([str(label) for label in self.classes], True)]
        if table.notes.named or table.n_columns == self.width:
            for names, indicators in choices[: 1 + self.multilabel]:
                positions = [i for name in names if (i := table.index.find(name)) is not None]
                if names and len(positions) == len(names):
                    return self._read_columns(table, positions, indicators)
        if not self.names and table.notes.target:
            positions = table.index.match(table.notes.target, "target")
            if len(positions) > 1:
                return outcomes.of_indicator_columns(table, positions)
            return self._read_columns(table, positions, False)
        if not self.names and table.notes.named and (position := table.index.find("y")) is not None:
            return self._read_columns(table, [position], False)
        columns = listing(name for name in self.names or ["y"])
        raise InputError(f"The data has no target. Send y beside X, or every one of the columns {columns}.")

    def _read_columns(self, table: Table, positions: list[int], indicators: bool) -> Outcomes:
        if indicators:
            return outcomes.of_indicator_columns(table, positions)._replace(values=self.classes)
        column, name = table.column(positions[0]), table.names[positions[0]]
        return outcomes.of_column(
            column,
            name,
            table.notes,
            multilabel=self.multilabel,
            separator=self.separator,
            known=self.classes,
        )

    def to_state(self) -> State:
        return State(msgspec.to_builtins(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        try:  # By way of JSON, which has no NaN.
            target = msgspec.json.decode(msgspec.json.encode(state.meta), type=cls)
        except (ValueError, TypeError) as error:
            raise InvalidModelError(f"The target is malformed: {quote(str(error))}.") from None
        if not target.classes or len(set(target.classes)) < len(target.classes):
            raise InvalidModelError("The target needs classes, each of them once.")
        fits = len(target.names) == len(target.classes) if target.indicators else len(target.names) <= 1
        if not fits or target.separator == "":
            raise InvalidModelError("The target's columns do not fit its classes.")
        return target


def read_attached(
    table: Table, multilabel: bool, separator: str | None, known: Sequence[Label] | None = None
) -> Outcomes:
    """The target that came beside the columns, as y or Y."""
    assert table.y is not None
    notes = table.notes
    if notes.label_count:
        positions, lengths = cells.items(table.y)
        names = notes.label_names or known or range(notes.label_count)
        return Outcomes(list(names), cells.owners(lengths), positions.to_numpy(), lengths >= 0)
    found = outcomes.of_column(table.y, "y", notes, multilabel=multilabel, separator=separator, known=known)
    if cells.storage(table.y.type) == "list" and not notes.text and set(found.values) <= {0, 1}:
        counts = np.bincount(found.rows, minlength=table.n_rows)[found.labelled]
        if len(counts) and 1 < counts.min() == counts.max():
            raise InputError(
                "y looks like a 0/1 matrix. Send a matrix as Y, with optional label_names; "
                "y lists the labels of each row."
            )
    return found


def arrange(found: Outcomes, codes: Sequence[int], classes: list[Label], multilabel: bool) -> TargetValues:
    """`codes` has the index in `classes` of each of the values found."""
    indices = np.array(codes, np.int64)[found.codes]
    rows = np.flatnonzero(found.labelled) if multilabel else found.rows
    if not len(rows):
        raise InputError("No row has a target. Check `target`, or y.")
    if not multilabel:
        if len(repeats := np.flatnonzero(rows[1:] == rows[:-1])):
            problem = 'there are several labels, and this algorithm takes one class per row. Use "lift".'
            raise cell_error(int(rows[repeats[0]]), "target", problem)
        return TargetValues(indices, rows, classes)
    pairs = (found.labelled.cumsum()[found.rows] - 1).astype(np.int32), indices.astype(np.int32)
    Y = csr_array((np.ones(len(indices), bool), pairs), shape=(len(rows), len(classes)))
    return TargetValues(Y.astype(np.int8), rows, classes)
