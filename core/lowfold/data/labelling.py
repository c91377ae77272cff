"""Splitting a table into features and target, and refusing what no model should be trained on."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import structs

from lowfold.algorithm import Shape
from lowfold.arrays import Array
from lowfold.data import cells, outcomes
from lowfold.data.features import settle
from lowfold.data.layout import Layout
from lowfold.data.names import listing, quote
from lowfold.data.options import ColumnOptions
from lowfold.data.outcomes import Outcomes
from lowfold.data.table import Table
from lowfold.data.target import Target, TargetValues, arrange, read_attached
from lowfold.data.vocabulary import meaning
from lowfold.errors import InputError
from lowfold.limits import Limits

_FEW_CLASSES = 20
_REPORTED_COLUMNS = 1_000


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
    target, (y, rows, classes) = _fit_target(table, roles, options, multilabel, limits)
    features, dropped = settle(table, roles.features, roles.categorical, find_ids=options.features is None)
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
    report = {
        "rows": len(rows),
        "rows_without_target": table.n_rows - len(rows),
        "dropped_columns": [
            {"name": name, "reason": reason} for name, reason in (dropped | left_out).items()
        ][:_REPORTED_COLUMNS],
    }
    groups = _groups(table, roles.group[0])[rows] if roles.group else None
    return Labelled(features, y, target, groups, report, _shape(features, len(classes), limits))


def _assign_roles(table: Table, options: ColumnOptions) -> _Roles:
    def match(patterns: list[str] | None, option: str) -> list[int]:
        return table.index.match(patterns, option) if patterns else []

    if options.target and table.y is not None:
        raise InputError("The data brings its own target (y, Y or svmlight labels). Leave `target` out.")
    if not options.target and table.y is None and not table.notes.target:
        raise InputError(
            table.notes.target_fault
            or f"Name the column to predict in `target`, or send y. The last column is {quote(table.names[-1])}."
        )
    target = match(options.target or list(table.notes.target), "target")
    group = match([options.group] if options.group else None, "group")
    if len(group) > 1 or set(group) & set(target):
        raise InputError("`group` must name one column, other than the target.")
    ignored = match(options.ignore, "ignore")
    if len(target) > 1:  # A glob can be trimmed by `ignore`.
        target = sorted(set(target) - set(ignored)) or target
    chosen = np.arange(table.n_columns) if options.features is None else match(options.features, "features")
    features = np.setdiff1d(chosen, target + group + ignored, assume_unique=False).astype(np.int64)
    coded = [name for name in options.categorical if name != "y" or table.y is None or "y" in table.names]
    return _Roles(
        target, group, sorted(set(ignored) - set(target)), set(match(coded, "categorical")), features
    )


def _fit_target(
    table: Table, roles: _Roles, options: ColumnOptions, multilabel: bool, limits: Limits
) -> tuple[Target, TargetValues]:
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
    if not ordered:
        plain = cells.storage((table.column(roles.target[0]) if names else table.y).type) != "list"
        coded = bool(roles.categorical & set(roles.target)) or name in (
            *options.categorical,
            *table.notes.categorical,
        )
        if plain and not coded and not separator:
            _require_classes(found, name, multilabel)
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
    return Target(values.classes, multilabel, names, indicators, separator, width), values


def _require_classes(found: Outcomes, name: str, multilabel: bool) -> None:
    """Refuse a column of measurements or IDs, or of tags that were not split."""
    values, rows = found.values, len(found.rows)
    if multilabel:
        for separator in "|;,":
            if any(isinstance(value, str) and separator in value for value in values):
                raise InputError(
                    f"The target {quote(name)} seems to hold several tags in a cell. "
                    f"Set `label_separator`, such as {separator!r}."
                )
    numbers = [meaning(value) for value in values[:1_000]]
    many, scattered = len(values) > _FEW_CLASSES, len(values) > rows / 2
    if any(isinstance(number, float) and not number.is_integer() for number in numbers):
        continuous = many or scattered
    else:
        rare = (np.bincount(found.codes) == 1).sum() > len(values) / 4
        continuous = many and (scattered or (rare and not any(isinstance(n, str) for n in numbers)))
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
    alone = found.codes < 0
    return np.where(alone, len(found.values) + alone.cumsum() - 1, found.codes)


def _shape(features: Table, classes: int, limits: Limits) -> Shape:
    rows, columns = features.n_rows, Layout.of(features).n_features
    limits.require_shape(rows, columns, sparse=features.is_sparse)
    if features.block is None or isinstance(features.block, np.ndarray):
        return Shape(rows, columns, rows * columns, classes)
    beside = columns - features.block_width
    limits.require_shape(rows, beside)
    return Shape(rows, columns, features.block.nnz + rows * beside, classes)
