"""Reading a target in each of its forms: a class per row, tags per row, or 0/1 columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lowfold.algorithm import Label
from lowfold.arrays import Array, Matrix
from lowfold.data import cells, gaps, spelling
from lowfold.data.names import cell_error, quote
from lowfold.data.notes import Notes
from lowfold.data.table import Table
from lowfold.data.vocabulary import meaning
from lowfold.errors import InputError, LimitError

_PRINTED_LIST = r"^(\[.*\]|\{.*\})$"
_MOST_TAGS = 200_000_000
_TYPED_VALUES = 100_000  # More distinct values are no classes, and are refused without a look at each.


class Outcomes(NamedTuple):
    """Every form as pairs of a row and a value."""

    values: list[Label]  # may repeat, where two spellings mean the same
    rows: Array
    codes: Array  # indices into `values`
    labelled: Array  # per row, False if it has no target


def of_column(
    column: pa.ChunkedArray,
    name: str,
    notes: Notes,
    *,
    multilabel: bool,
    separator: str | None,
    known: Sequence[Label] | None = None,
) -> Outcomes:
    """A column of classes, of lists, or of separated tags. `known` are the classes of a trained model."""
    if cells.storage(column.type) == "list":
        items, lengths = cells.items(column)
        found, rows, labelled = cells.distinct(items, name), cells.owners(lengths), lengths >= 0
        if items.null_count:
            row = rows[pc.index(items.is_null(), True).as_py()]
            raise cell_error(
                int(row), name, "a label is null. Use [] for no labels, or null for an unlabelled row."
            )
    else:
        found, rows = cells.distinct(column, name), np.arange(len(column))
        # A blank cell of tags is a row with no labels. In text, a blank is all that null can be.
        blank = (found.codes < 0) & (notes.text | ~column.is_null(nan_is_null=True).to_numpy())
        found = _without_gaps(found, notes, known)
        labelled = (found.codes >= 0) | (blank & multilabel)
        if separator and cells.storage(found.values.type) == "string":
            found, rows = _split(found, separator, name)
    if pa.types.is_floating(found.values.type) and not np.isfinite(found.values.to_numpy()).all():
        raise InputError(f"The target {quote(name)} holds a number that is infinite.")
    values = found.values.to_pylist()
    if known is None and len(values) <= _TYPED_VALUES and (notes.text or separator):
        values = _typed(values)
    present = found.codes >= 0
    return Outcomes(values, rows[present], found.codes[present], labelled)


def _without_gaps(found: cells.Distinct, notes: Notes, known: Sequence[Label] | None) -> cells.Distinct:
    """In text, ? is a gap. NA is one among numbers and truth values, and a class among words."""
    if not notes.text or cells.storage(found.values.type) != "string":
        return found
    words = spelling.among(found.values, spelling.GAPS)
    if not words.any():
        return found
    others = found.values.filter(~words)[:_TYPED_VALUES].to_pylist() if known is None else known
    if any(isinstance(meaning(value), str) for value in others):
        words = spelling.among(found.values, spelling.BLANKS)
    return found.without(words & ~spelling.among(found.values, tuple(map(str, known or ()))))


def _split(found: cells.Distinct, separator: str, name: str) -> tuple[cells.Distinct, Array]:
    """Each tag and its row. A printed list, ['a', 'b'] or {a,b}, loses its brackets and quotes."""
    text = found.values
    if spelling.matches(text, _PRINTED_LIST).all():
        text = pc.replace_substring_regex(text, r"""^[\[{]['"]?|['"]?[\]}]$""", "")
        text = pc.replace_substring_regex(text, r"""['"]?, *['"]?""", ",")
        text = pc.replace_substring(text, ",", separator)
    lists = pc.split_pattern(text, separator)
    if (count := int(lists.value_lengths().to_numpy() @ found.counts)) > _MOST_TAGS:
        raise LimitError(f"The target {quote(name)} has {count:,} tags in all; the limit is {_MOST_TAGS:,}.")
    tags = cells.distinct(pa.chunked_array([pc.utf8_trim_whitespace(lists.flatten())]), name)
    coded = type(lists).from_arrays(lists.offsets, tags.codes)
    codes, lengths = cells.items(pa.chunked_array([coded.take(pa.array(found.codes, mask=found.codes < 0))]))
    return cells.Distinct(tags.values, codes.to_numpy()), cells.owners(lengths)


def _typed(values: list[Label]) -> list[Label]:
    """Text becomes numbers or true and false if all of it can, and nothing is lost."""
    if all(isinstance(value, float) and value.is_integer() for value in values):
        return [int(value) for value in values]  # as 1.0 is, when it comes as text
    if not all(isinstance(value, str) for value in values):
        return values
    meanings = [meaning(value) for value in values]
    kinds = set(map(type, meanings))
    if kinds == {bool}:
        if all(str(value).lower() in ("true", "false") for value in values):
            return meanings
        spelt = dict(sorted(zip(meanings, values, strict=True)))  # Yes and yes are one class.
        return [spelt[truth] for truth in meanings]
    if kinds == {int}:
        return meanings
    fractions = [number for number in meanings if isinstance(number, float)]
    if kinds <= {int, float} and len(set(fractions)) == len(fractions):  # 1.1 and 1.10 are two codes.
        return [float(number) for number in meanings]
    return values


def of_indicator_columns(table: Table, positions: Sequence[int]) -> Outcomes:
    names = [table.names[i] for i in positions]
    if table.block is not None and max(positions) < table.block_width:
        return of_indicators(table.block[:, positions], names)
    columns = (cells.truths(table.column(i), table.names[i], table.notes) for i in positions)
    return of_indicators(sparse.vstack([sparse.csr_array(c[None]) for c in columns]).T.tocsr(), names)


def of_indicators(Y: Matrix, names: Sequence[Label]) -> Outcomes:
    """A row that is all gaps has no target. Any other gap is an error, since it may hide a 1."""
    rows, columns = gaps.locate(Y, lambda values: (values != 0) & (values != 1) & ~np.isnan(values))
    if len(rows):
        value = float(Y[rows[0], columns[0]])
        raise cell_error(
            int(rows[0]), str(names[columns[0]]), f"{value:g} is not 0 or 1, as a label must be."
        )
    rows, columns = gaps.locate(Y, np.isnan)
    labelled = np.bincount(rows, minlength=Y.shape[0]) < Y.shape[1]
    if (partial := labelled[rows]).any():
        raise cell_error(
            int(rows[partial][0]),
            str(names[columns[partial][0]]),
            "the label is missing. Write 0 or 1, or leave all of the row's labels empty to skip the row.",
        )
    return Outcomes(list(names), *gaps.locate(Y, lambda values: values == 1), labelled)


def attach_matrix(table: Table, Y: Table, names: Sequence[Label] | None) -> Table:
    """Give a table the target of a 0/1 matrix."""
    if names is not None and not len(names) == len(set(names)) == Y.n_columns:
        raise InputError(f"label_names must give a different name to each of the {Y.n_columns} columns of Y.")
    if not Y.n_columns:
        raise InputError("Y has no columns. Send a 0/1 matrix of rows by labels.")
    shown = [f"Y[{name}]" for name in names or range(Y.n_columns)]
    if Y.block is None:
        Y = Table.of_columns(pa.table([Y.column(i) for i in range(Y.n_columns)], names=shown))
    found = of_indicator_columns(
        Y.changed(block_names=None if Y.block is None else shown), range(Y.n_columns)
    )
    offsets = np.append(0, np.bincount(found.rows, minlength=Y.n_rows).cumsum())
    lists = pa.LargeListArray.from_arrays(
        offsets, found.codes.astype(np.int32), mask=pa.array(~found.labelled)
    )
    return attach(table, lists, "Y").noting(label_count=Y.n_columns, label_names=names and tuple(names))


def attach(table: Table, y: pa.Array, name: str = "y") -> Table:
    """Give a table a class or a list of labels for each row."""
    if len(y) != table.n_rows:
        raise InputError(f"X has {table.n_rows} rows, but {name} has {len(y)}. Send one entry for each row.")
    return table.changed(y=pa.chunked_array([y]))
