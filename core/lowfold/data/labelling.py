"""Splitting a table into features and target, and refusing what no model should be trained on."""

import re
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from lowfold.algorithm import Label, Shape
from lowfold.arrays import Array
from lowfold.data import cells, outcomes, spelling
from lowfold.data.features import settle
from lowfold.data.layout import Layout
from lowfold.data.names import cell_error, listing, quote
from lowfold.data.options import ColumnOptions
from lowfold.data.outcomes import Outcomes
from lowfold.data.table import Table
from lowfold.data.target import Target, TargetValues, arrange, read_attached
from lowfold.data.vocabulary import meaning, respellings, wording
from lowfold.errors import InputError
from lowfold.limits import Limits

_ROWS_A_CLASS = 10
_FEW_CLASSES = 20
_REPORTED_COLUMNS = 1_000
_REPORTED_SPELLINGS = 100


class Labelled(NamedTuple):
    features: Table
    y: Any  # a class index per row, or a sparse 0/1 matrix of rows by labels
    target: Target
    groups: Array | None
    report: dict[str, Any]
    shape: Shape  # of the encoded matrix


class _Roles(NamedTuple):
    """Positions of columns."""

    target: list[int]
    group: list[int]
    ignored: list[int]
    categorical: set[int]
    features: Array


def label(table: Table, options: ColumnOptions, multilabel: bool, limits: Limits) -> Labelled:
    if not table.n_rows or not table.n_columns:
        raise InputError(f"The data has no {'columns' if table.n_rows else 'rows'}.")
    limits.require_shape(table.n_rows, table.n_columns, sparse=table.is_sparse)
    roles = _assign_roles(table, options)
    limits.require_shape(table.n_rows, len(roles.categorical))  # They are dense, even in a sparse table.
    target, (y, rows, classes), usual = _fit_target(table, roles, options, multilabel, limits)
    if rows[-1] == table.n_rows - 1:
        _refuse_totals(table)
    features, dropped, respelt = settle(
        table, roles.features, roles.categorical, find_ids=options.features is None
    )
    if not features.n_columns:
        why = "".join(f" {quote(name)} was left out: {reason}" for name, reason in list(dropped.items())[:3])
        raise InputError(f"No column is left to learn from.{why}")
    if not table.notes.named:
        style = structs.replace(
            table.notes.style, width=table.n_columns, target_positions=tuple(roles.target)
        )
        features = features.noting(style=style)
    features = features if len(rows) == table.n_rows else features.take(rows)
    left_out = {table.names[i]: "It is in `ignore`." for i in roles.ignored[:_REPORTED_COLUMNS]}
    left_out |= {table.names[i]: "It is the group." for i in roles.group}
    merged = (
        {"column": name, "value": value, "read_as": kept}
        for name, spellings in [((target.names or ["y"])[0], usual), *respelt.items()]
        for value, kept in spellings.items()
    )
    report = {
        "rows": len(rows),
        "rows_without_target": table.n_rows - len(rows),
        "dropped_columns": [
            {"name": name, "reason": reason} for name, reason in (dropped | left_out).items()
        ][:_REPORTED_COLUMNS],
        "merged_spellings": list(islice(merged, _REPORTED_SPELLINGS)),
    }
    groups = _groups(table, roles.group[0])[rows] if roles.group else None
    return Labelled(features, y, target, groups, report, _shape(features, len(classes), limits))


def _refuse_totals(table: Table) -> None:
    """A spreadsheet's last row may add up the others, and would pass for an example."""
    last = table.n_rows - 1
    for name, column in zip(table.arrow.column_names, table.arrow.columns, strict=True):
        if table.notes.text and column.type == pa.string():
            word = column[last].as_py() or ""
            if re.match(spelling.TOTAL, word) and pc.index(column, word).as_py() == last:
                raise cell_error(last, name, f"{quote(word)} marks a row of totals. Remove the row.")


def _assign_roles(table: Table, options: ColumnOptions) -> _Roles:
    def match(patterns: list[str] | None, option: str) -> list[int]:
        return table.index.match(patterns, option) if patterns else []

    if options.target and table.y is not None:
        raise InputError("The data brings its own target (y, Y or svmlight labels). Leave `target` out.")
    if not options.target and table.y is None and not table.notes.target:
        last = f"The last column is {quote(table.names[-1])}."
        raise InputError(
            table.notes.target_fault or f"Name the column to predict in `target`, or send y. {last}"
        )
    target = match(options.target or list(table.notes.target), "target")
    group = match([options.group] if options.group else None, "group")
    if len(group) > 1 or set(group) & set(target):
        raise InputError("`group` must name one column, other than the target.")
    ignored = match(options.ignore, "ignore")
    if len(target) > 1:  # A glob can be trimmed by `ignore`.
        target = sorted(set(target) - set(ignored)) or target
    chosen = np.arange(table.n_columns) if options.features is None else match(options.features, "features")
    features = np.setdiff1d(chosen, target + group + ignored).astype(np.int64)
    coded = [name for name in options.categorical if name != "y" or table.y is None or "y" in table.names]
    return _Roles(
        target, group, sorted(set(ignored) - set(target)), set(match(coded, "categorical")), features
    )


def _fit_target(
    table: Table, roles: _Roles, options: ColumnOptions, multilabel: bool, limits: Limits
) -> tuple[Target, TargetValues, dict[Label, Label]]:
    """Also gives the usual spelling of classes that were spelt in several ways."""
    names, separator = [table.names[i] for i in roles.target], options.label_separator
    if not multilabel and (len(names) > 1 or separator):
        cause = "`label_separator` is given" if separator else f"The target is {len(names)} columns"
        raise InputError(
            f'{cause}, but this algorithm takes one class per row. Use "lift" for several labels.'
        )
    limits.require("max_labels", max(len(names), table.notes.label_count or 0), "labels")
    indicators = len(names) > 1
    if indicators:
        found = outcomes.of_indicator_columns(table, roles.target)
    elif names:
        column = table.column(roles.target[0])
        found = outcomes.of_column(column, names[0], table.notes, multilabel=multilabel, separator=separator)
        if multilabel and not separator and cells.storage(column.type) != "list":
            indicators = {meaning(value) for value in found.values} == {0, 1}
            found = outcomes.of_indicator_columns(table, roles.target) if indicators else found
    else:
        found = read_attached(table, multilabel, separator)
    name = names[0] if names else "y"
    ordered = indicators or bool(table.notes.label_count)
    coded = {*options.categorical, *table.notes.categorical}
    usual = {}
    if not (ordered or name in coded or roles.categorical & set(roles.target)):
        column = table.column(roles.target[0]) if names else table.y
        if column is not None and cells.storage(column.type) != "list":
            if multilabel and not (found.rows[1:] == found.rows[:-1]).any():
                _require_single_tags(found, name)
            if not separator:
                _require_classes(found, name)
        usual = respellings(found.values, np.bincount(found.codes, minlength=len(found.values)))
        found = found._replace(values=[usual.get(value, value) for value in found.values])
    classes = found.values if ordered else sorted(set(found.values))
    limits.require(
        "max_labels" if multilabel else "max_classes", len(classes), "labels" if multilabel else "classes"
    )
    place = {value: i for i, value in enumerate(classes)}
    values = arrange(found, [place[value] for value in found.values], classes, multilabel)
    if not multilabel:
        used, y = np.unique(values.y, return_inverse=True)
        values = TargetValues(y, values.rows, [classes[i] for i in used])
        if len(used) < 2:
            raise InputError(f"The target has one class, {listing(values.classes)}. At least two are needed.")
    elif not values.y.nnz:
        raise InputError("No row has a label. Check `target`, or y.")
    width = None if table.notes.named else table.n_columns
    return Target(values.classes, multilabel, names, indicators, separator, width), values, usual


def _require_single_tags(found: Outcomes, name: str) -> None:
    """No cell was split, so none should look like several tags."""
    for separator in "|;,":
        if any(isinstance(value, str) and separator in value for value in found.values):
            raise InputError(
                f"The target {quote(name)} seems to hold several tags in a cell. Set `label_separator` "
                f"to {separator!r}, or name the column in `categorical` if each cell is one label."
            )


def _require_classes(found: Outcomes, name: str) -> None:
    """Refuse a column of measurements or IDs."""
    values, rows = found.values, len(found.rows)
    numbers = [meaning(value) for value in values[:1_000]]
    many, scattered = len(values) > _FEW_CLASSES, len(values) > rows / 2
    if any(isinstance(number, float) and not number.is_integer() for number in numbers):
        continuous = many or scattered
    else:
        rare = (np.bincount(found.codes) == 1).sum() > len(values) / 4
        numeric = [number for number in numbers if not isinstance(number, str)]
        numbered = max(numeric, default=0) <= 1.1 * len(values)  # as classes are, from 0 or 1
        thin = rare or (rows < _ROWS_A_CLASS * len(values) and not numbered)
        continuous = many and (scattered or (thin and len(numeric) == len(numbers)))
    if continuous:
        raise InputError(
            f"The target {quote(name)} looks continuous or like an ID: {len(values):,} different values in "
            f"{rows:,} rows. Group them into classes, or name it in `categorical` if they are classes."
        )


def _groups(table: Table, position: int) -> Array:
    """A row with a gap is a group of its own."""
    column, name = table.column(position), table.names[position]
    if cells.storage(column.type) == "date":
        column = column.cast(pa.string())
    found = cells.without_gap_words(cells.distinct(column, name), table.notes)
    codes = found.codes
    if cells.storage(found.values.type) == "string":  # Ann and ann are one group.
        first: dict[str, int] = {}
        same = [first.setdefault(wording(text), len(first)) for text in found.values.to_pylist()]
        codes = found.spread(np.array(same, np.int64), -1)
    alone = codes < 0
    return np.where(alone, codes.max() + alone.cumsum(), codes)


def _shape(features: Table, classes: int, limits: Limits) -> Shape:
    rows, columns = features.n_rows, Layout.of(features).n_features
    limits.require_shape(rows, columns, sparse=features.is_sparse)
    if features.block is None or isinstance(features.block, np.ndarray):
        return Shape(rows, columns, rows * columns, classes)
    beside = columns - features.block_width
    limits.require_shape(rows, beside)
    return Shape(rows, columns, features.block.nnz + rows * beside, classes)
