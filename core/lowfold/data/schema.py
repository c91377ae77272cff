"""What training learned about the columns, applied to every later row."""

from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowfold.arrays import Array, Matrix, dense
from lowfold.data import cells, gaps
from lowfold.data.columns import Category, Column, Embedding, Tags
from lowfold.data.layout import Layout
from lowfold.data.names import cell_error, listing, quote
from lowfold.data.notes import Style
from lowfold.data.options import ColumnOptions, Missing
from lowfold.data.records import RecordEncoder
from lowfold.data.table import Records, Table, gaps_per_column
from lowfold.errors import InvalidModelError
from lowfold.state import State

DESCRIBED_COLUMNS = 20_000
_REPORTED_COLUMNS = 100
_SAMPLE_VALUES = 2**19  # Fill values of a larger table come from evenly spaced rows.
_MAX_WIDTH = 2**27


class Encoded(NamedTuple):
    X: Matrix
    warnings: list[str]


class _Meta(msgspec.Struct, forbid_unknown_fields=True):
    names: list[str] | None
    special: list[tuple[Annotated[int, msgspec.Meta(ge=0)], Column]]
    style: Style
    sparse: bool
    missing: Missing


class Schema:
    def __init__(self, layout: Layout, fill: Array, gap_counts: Array, missing: Missing) -> None:
        self.layout = layout
        self.missing = missing
        self.n_features = layout.n_features
        self._fill = fill  # per feature
        self._gap_counts = gap_counts  # per column, in training

    @classmethod
    def fit(cls, features: Table, options: ColumnOptions) -> Self:
        """`features` comes from `label`, which has settled each column's type."""
        layout = Layout.of(features)
        counts = [_count_gaps(column) for column in features.arrow.columns]
        if features.block is not None:
            clean = gaps.is_clean(features.block)
            counts[:0] = [0] * features.block_width if clean else gaps_per_column(features.block).tolist()
        gap_counts = np.array(counts, np.int64)
        return cls(layout, _fill_values(features, layout, gap_counts), gap_counts, options.missing)

    def encode(self, table: Table, missing: Missing | None = None) -> Encoded:
        """`missing` outranks the job's choice. The matrix may share the table's memory."""
        X, warnings = self._matrix(table)
        if gaps.is_clean(X):
            return Encoded(X, warnings)
        gaps.require_in_range(X, lambda feature: self.columns[self.layout.owner(feature)])
        X = X if table.block is None else X.copy()
        missing = missing or self.missing
        blank = [] if isinstance(table, Records) else list(table.notes.blank_rows)
        if not 0 < len(blank) < table.n_rows or missing == "impute" or self._gap_counts.all():
            return Encoded(X, warnings + self._fill_gaps(X, missing))
        X[blank] = 0  # They stay until here, so that errors count rows as the caller does.
        warnings += self._fill_gaps(X, missing)
        warnings.append(
            f"Empty rows have no answer: {listing((row + 1 for row in blank), 20)} ({len(blank)} in all). "
            'Ask for missing="impute" to answer them.'
        )
        return Encoded(np.delete(dense(X), blank, axis=0), warnings)

    def _matrix(self, table: Table) -> tuple[Matrix, list[str]]:
        if isinstance(table, Records):
            return self._records.matrix(table.records) or self.layout.matrix(table)
        return self.layout.matrix(table)

    @cached_property
    def _records(self) -> RecordEncoder:
        return RecordEncoder(self.layout)

    def _fill_gaps(self, X: Matrix, missing: Missing) -> list[str]:
        rows, features = gaps.locate(X, np.isnan)
        owners = self.layout.owner(features)
        if missing == "error" and (new := self._gap_counts[owners] == 0).any():
            raise cell_error(
                int(rows[new][0]),
                self.columns[owners[new][0]],
                "the value is missing (blank, null or NaN), and none was in training. "
                'Send one, or ask for missing="impute".',
            )
        if not len(rows):
            return []
        X[rows, features] = self._fill[features]
        return [f"Gaps were filled from training in {listing(self.columns[i] for i in np.unique(owners))}."]

    @property
    def columns(self) -> list[str]:
        return self.layout.names

    @cached_property
    def feature_names(self) -> list[str]:
        special = self.layout.special
        return [
            feature
            for i, name in enumerate(self.columns)
            for feature in (special[i].feature_names(name) if i in special else [name])
        ]

    def _describe(self, position: int) -> dict[str, Any]:
        fill = self._fill[self.layout.span(position)]
        column = self.layout.special.get(position)
        details = column.describe(fill) if column else {"type": "number", "fill": float(fill[0])}
        return {"name": self.columns[position], **details, "missing": int(self._gap_counts[position])}

    def describe(self) -> list[dict[str, Any]]:
        """The first DESCRIBED_COLUMNS columns."""
        return [self._describe(i) for i in range(min(self.layout.n_columns, DESCRIBED_COLUMNS))]

    @property
    def report(self) -> dict[str, Any]:
        filled = np.flatnonzero(self._gap_counts)[:_REPORTED_COLUMNS]
        capped = [
            (i, c) for i, c in self.layout.special.items() if isinstance(c, Category | Tags) and c.capped
        ]
        return {
            "filled_gaps": int(self._gap_counts.sum()),
            "filled_columns": [{"name": self.columns[i], "gaps": int(self._gap_counts[i])} for i in filled],
            "capped_categories": [
                {"name": self.columns[i], "seen": column.seen, "kept": len(column.categories)}
                for i, column in capped[:_REPORTED_COLUMNS]
            ],
        }

    def example_row(self) -> dict[str, Any]:
        """A valid row, made of the fill values."""
        row = dict(zip(self.columns, self._fill[self.layout.starts[:-1]].tolist(), strict=True))
        for i, column in self.layout.special.items():
            fill = self._fill[self.layout.span(i)]
            row[self.columns[i]] = (
                fill.tolist() if isinstance(column, Embedding) else column.describe(fill)["fill"]
            )
        return row

    def to_state(self) -> State:
        layout = self.layout
        meta = _Meta(
            layout.given_names, list(layout.special.items()), layout.style, layout.sparse, self.missing
        )
        arrays = {"fill": self._fill, "gap_counts": self._gap_counts}
        return State(msgspec.json.decode(msgspec.json.encode(meta)), arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        try:
            meta = msgspec.json.decode(msgspec.json.encode(state.meta), type=_Meta)
        except (ValueError, TypeError) as error:
            raise InvalidModelError(f"The schema is malformed: {quote(str(error))}.") from None
        gap_counts = state.array("gap_counts", np.int64, None)
        n_columns, special, style = len(gap_counts), dict(meta.special), meta.style
        if not n_columns or max(special, default=0) >= n_columns or gap_counts.min() < 0:
            raise InvalidModelError("The schema describes columns that it does not have.")
        if meta.names is not None and not len(meta.names) == len(set(meta.names)) == n_columns:
            raise InvalidModelError("The schema needs one distinct name for each column.")
        known = style.decimal in (None, ".", ",") and style.index_base in (None, 0, 1)
        if not known or not 0 <= (style.width or 0) <= _MAX_WIDTH:
            raise InvalidModelError("The schema's number style, index base or width is out of range.")
        layout = Layout(n_columns, meta.names, special, style, meta.sparse)
        fill = state.array("fill", np.float64, layout.n_features)
        if np.abs(fill).max() > gaps.LARGEST:
            raise InvalidModelError("The schema has a fill value that is out of range.")
        return cls(layout, fill, gap_counts, meta.missing)


def _count_gaps(column: pa.ChunkedArray) -> int:
    if not pa.types.is_fixed_size_list(column.type):
        return pc.sum(column.is_null(nan_is_null=True), min_count=0).as_py()
    values, _ = cells.items(column)
    return column.null_count + _count_gaps(values)


def _fill_values(features: Table, layout: Layout, gap_counts: Array) -> Array:
    """The median of a number, the most frequent category, and zero in a sparse block."""
    fill = np.zeros(layout.n_features)
    first = features.block_width if features.is_sparse else 0
    if first == layout.n_columns:
        return fill
    step = max(1, features.n_rows // max(1_000, _SAMPLE_VALUES // (layout.n_features - first)))
    sample, _ = layout.matrix(features.take(np.arange(0, features.n_rows, step)) if step > 1 else features)
    sample = dense(sample[:, first:])
    fill[first:] = _medians(sample)
    for i, column in layout.special.items():
        span = layout.span(i)
        part = sample[:, span.start - first : span.stop - first]
        if len(complete := part[~np.isnan(part).any(axis=1)]):
            fill[span] = column.fill(complete)
    # The sample may hold few or none of the values of a column that is mostly gaps.
    for i in np.flatnonzero(gap_counts > features.n_rows / 2 if step > 1 else []).tolist():
        if i >= first and i not in layout.special:
            fill[layout.span(i)] = _medians(features.column(i).to_numpy().astype(np.float64)[:, None])
    return fill


def _medians(X: Array) -> Array:
    """Of each column's numbers; zero if it has none."""
    ordered = np.sort(np.ascontiguousarray(X.T), axis=1)  # NaN sorts last
    counts, each = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
    return np.nan_to_num((ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2)
