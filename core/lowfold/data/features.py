"""Settling, on the whole table, which columns are features and of what type."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowfold.algorithm import Label
from lowfold.arrays import Array, Matrix, dense
from lowfold.data import cells, gaps, spelling
from lowfold.data.columns import Embedding
from lowfold.data.names import cell_error, quote
from lowfold.data.notes import Notes
from lowfold.data.table import Table, gaps_per_column
from lowfold.data.vocabulary import respellings
from lowfold.errors import InputError

EMPTY = "It has no values."
ROW_INDEX = "It is the row index of a data frame. Name it in `features` to keep it."
ID_LIKE = "It looks like an ID: its values are all different. Name it in `features` to keep it."
ORDERED = "It looks like an ID: its whole numbers only rise or only fall. Name it in `features` to keep it."

_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|guid|key|index|idx|no|nr)\.?$|^id[^a-z]|^(row|user|record)_?(id|num|number)?$)"
    r"|[a-z](Id|ID|No|Nr)$|^[A-Z]+[^AEIOU_]ID$|(?i:(customer|order|patient|product|account|item|sample)id$)"
)
_ID_ROWS = 10  # In fewer rows, values differ or rise by chance.
_ID_SHARE = 0.95  # Exports repeat a few rows.
_DENSE_SHARE = 1 / 3  # A fuller sparse block is made dense, so that its format does not change the model.


class Features(NamedTuple):
    table: Table
    dropped: dict[str, str]  # the reason for each name
    respelt: dict[str, dict[Label, Label]]  # for each name, the usual spelling of rarer ones


def settle(table: Table, wanted: Array, categorical: set[int], find_ids: bool) -> Features:
    """Keep the columns at the `wanted` positions, each with an Arrow type that tells how to encode it."""
    in_block = wanted < table.block_width
    if any(position < table.block_width for position in categorical):
        # Codes leave the block. A dense block follows them, so that the order of columns stays.
        in_block &= ~np.isin(wanted, list(categorical)) & table.is_sparse
    dropped: dict[str, str] = {}
    block, block_names = _settle_block(table, wanted[in_block], find_ids, dropped)
    columns, respelt = {}, {}
    for position in wanted[~in_block].tolist():
        name, exact = table.names[position], position in categorical
        column = _settle_column(table.column(position), name, table.notes, exact)
        if column is None:
            dropped[name] = EMPTY
        elif find_ids and not exact and (reason := _id_reason(column, name)):
            dropped[name] = reason
        elif pa.types.is_dictionary(column.type) and not exact and name not in table.notes.categorical:
            columns[name], respelt[name] = _respell(column.chunk(0))
        else:
            columns[name] = column
    if block is None and not columns and find_ids and ORDERED in dropped.values():
        # Rising numbers are all that there is to learn from.
        rest = np.array([i for i in wanted.tolist() if dropped[table.names[i]] == ORDERED])
        others = {name: reason for name, reason in dropped.items() if reason != ORDERED}
        return settle(table, rest, categorical, False)._replace(dropped=others)
    notes = Notes(style=table.notes.style, named=bool(block_names or columns) or table.notes.named)
    return Features(Table(table.n_rows, block, notes, block_names, pa.table(columns)), dropped, respelt)


def _settle_block(
    table: Table, wanted: Array, find_ids: bool, dropped: dict[str, str]
) -> tuple[Matrix | None, list[str] | None]:
    if table.block is None or not len(wanted):
        return None, None
    block = table.block if len(wanted) == table.block_width else table.block[:, wanted]
    reasons: dict[int, str] = {}
    if not gaps.is_clean(block):
        gaps.require_in_range(block, lambda i: table.names[wanted[i]])
        reasons = dict.fromkeys(np.flatnonzero(gaps_per_column(block) == table.n_rows).tolist(), EMPTY)
    if find_ids and len(suspects := _id_suspects(block)):
        for i, values in zip(suspects.tolist(), dense(block[:, suspects]).T, strict=True):
            name = table.block_names[wanted[i]] if table.block_names else f"x{wanted[i]}"
            if reason := _id_reason(pa.chunked_array([values]), name):
                reasons[i] = reason
    if reasons:
        dropped.update({table.names[wanted[i]]: reason for i, reason in sorted(reasons.items())})
        kept = np.delete(np.arange(len(wanted)), list(reasons))
        block, wanted = block[:, kept], wanted[kept]
    if not len(wanted):
        return None, None
    if not isinstance(block, np.ndarray) and block.nnz >= _DENSE_SHARE * table.n_rows * len(wanted):
        block = block.toarray()
    whole = len(wanted) == table.block_width
    return block, table.block_names if whole else [table.names[i] for i in wanted.tolist()]


def _id_suspects(block: Matrix) -> Array:
    """The columns whose first values are whole and nearly all different."""
    head = block[: 4 * _ID_ROWS]
    rows = head.shape[0]
    columns = np.arange(head.shape[1])
    if not isinstance(head, np.ndarray):
        columns = np.flatnonzero(np.bincount(head.indices, minlength=head.shape[1]) > rows / 2)
    values = np.sort(dense(head[:, columns]), axis=0)
    whole = ((values == values.round()) | np.isnan(values)).all(axis=0)
    return columns[whole & ((np.diff(values, axis=0) == 0).sum(axis=0) <= rows // 8)]


def _id_reason(column: pa.ChunkedArray, name: str) -> str | None:
    if _INDEX_NAME.fullmatch(name):
        return ROW_INDEX
    named = bool(_ID_NAME.search(name))
    present = len(column) - column.null_count
    if present < (2 if named else _ID_ROWS):
        return None
    if pa.types.is_dictionary(column.type):
        codes = column.chunk(0).dictionary
        unique = len(codes) >= _ID_SHARE * present and cells.storage(codes.type) == "string"
        return ID_LIKE if unique and (named or not spelling.matches(codes, r"\s").any()) else None
    if cells.storage(column.type) != "number":
        return None
    if not named and not _is_ordered(column[:_ID_ROWS].to_numpy()):
        return None
    values = column.to_numpy()
    values = values[~np.isnan(values)]
    if (values != values.round()).any():
        return None
    if named:
        different = 1 + np.count_nonzero(np.diff(np.sort(values)))
        return ID_LIKE if different >= _ID_SHARE * len(values) > 0 else None
    return ORDERED if len(values) >= _ID_ROWS and _is_ordered(values) else None


def _is_ordered(values: Array) -> bool:
    values = values[~np.isnan(values)]
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _settle_column(column: pa.ChunkedArray, name: str, notes: Notes, coded: bool) -> pa.ChunkedArray | None:
    """None if the column has no values."""
    if not coded and name not in notes.categorical:
        column = cells.plain_fractions(column, notes) or column
    kind = cells.storage(column.type)
    if column.null_count == len(column):
        return None
    if kind == "list":
        return _settle_lists(column, name, coded)
    if kind == "string" or (kind in ("number", "boolean") and (coded or pa.types.is_dictionary(column.type))):
        found = cells.distinct(column, name)
        if coded or kind != "string":
            kind = "category"
        elif name in notes.categorical:
            kind = "boolean" if cells.are_truths(cells.without_gap_words(found, notes).values) else "category"
        else:
            kind = cells.text_kind(found, notes)
        if kind == "category":
            return _as_categories(cells.without_gap_words(found, notes), name)
    if kind == "number":
        column = column if pa.types.is_integer(column.type) else cells.numbers(column, name, notes)
        return column if _has_numbers(column, name) else None
    if kind == "boolean":
        truths = cells.truths(column, name, notes)
        absent = np.isnan(truths)
        return None if absent.all() else pa.chunked_array([pa.array(truths == 1, mask=absent)])
    if kind == "empty":
        return None
    what = {"date": "dates or times", "text": "free text"}.get(kind, f"{quote(str(column.type))} values")
    remedy = "Put it in `ignore`, or turn it into numbers"
    if cells.storage(column.type) == "string":
        remedy += ", or name it in `categorical` if its values are codes"
    raise InputError(f"The column {quote(name)} holds {what}. {remedy}.")


def _respell(column: pa.DictionaryArray) -> tuple[pa.ChunkedArray, dict[Label, Label]]:
    """Make one category of the spellings of a word."""
    values = column.dictionary.to_pylist()
    found = cells.Distinct(column.dictionary, column.indices.fill_null(-1).to_numpy())
    if usual := respellings(values, found.counts):
        spelt = pa.array([usual.get(value, value) for value in values]).dictionary_encode()
        column = spelt.take(column.indices)
    return pa.chunked_array([column]), usual


def _as_categories(found: cells.Distinct, name: str) -> pa.ChunkedArray | None:
    if not len(found.values):
        return None
    codes = pa.array(found.codes.astype(np.int32), mask=found.codes < 0)
    if pa.types.is_floating(found.values.type):
        _has_numbers(pa.chunked_array([found.spread(found.values.to_numpy(), np.nan)]), name)
    return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, found.values)])


def _has_numbers(column: pa.ChunkedArray, name: str) -> bool:
    """Raises if one is out of range."""
    low, high = pc.min_max(column).as_py().values()
    if low is None or low != low:
        return False
    if max(-low, high) > gaps.LARGEST:
        gaps.require_in_range(column.to_numpy()[:, None], lambda _: name)
    return True


def _settle_lists(column: pa.ChunkedArray, name: str, coded: bool) -> pa.ChunkedArray | None:
    held = cells.storage(column.type.value_type)
    if held == "empty":
        return None
    if held == "string" or coded:
        return column.cast(pa.large_list(column.type.value_type))
    lengths = pc.list_value_length(column).drop_null().to_numpy()
    if not lengths.any():
        return None
    embedding = Embedding(int(np.median(lengths[lengths > 0]).round()))
    values, present = embedding.read(column, name)
    low, high = pc.min_max(values).as_py().values()
    if low is not None and max(-low, high) > gaps.LARGEST:
        item = pc.index(pc.greater(pc.abs(values), gaps.LARGEST), True).as_py()
        raise cell_error(
            int(np.flatnonzero(present)[item // embedding.size]), name, "a number is out of range."
        )
    return column.cast(pa.list_(column.type.value_type, embedding.size))
