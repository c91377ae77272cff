"""Which columns a model takes and where their features go: a table in, a matrix with NaN for gaps out."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from lowfold.arrays import Array, Matrix, dense
from lowfold.data import cells
from lowfold.data.columns import Column, Embedding, fit_column
from lowfold.data.names import NameIndex, default_names, listing
from lowfold.data.notes import Style
from lowfold.data.table import Records, Table
from lowfold.errors import InputError

# Columns are turned into rows in pieces that stay in the cache.
_BATCH_VALUES = 2**17
_BATCH_ROWS = 2**11


class Layout:
    """Plain numbers are the rule and are handled in bulk. `special` has the other columns, by position."""

    def __init__(
        self, n_columns: int, names: list[str] | None, special: dict[int, Column], style: Style, sparse: bool
    ) -> None:
        self.n_columns, self.given_names, self.special = n_columns, names, special
        self.style, self.sparse = style, sparse
        self.n_features = n_columns + sum(column.width - 1 for column in special.values())
        # The widths at which a matrix without names holds the features as they are.
        numeric = all(isinstance(column, Embedding) for column in special.values())
        self.plain_width = self.n_features if numeric else None

    @classmethod
    def of(cls, features: Table) -> "Layout":
        columns = zip(features.arrow.columns, features.arrow.column_names, strict=True)
        fitted = enumerate((fit_column(*column) for column in columns), features.block_width)
        special = {position: column for position, column in fitted if column is not None}
        names = features.names if features.block_names or features.arrow.num_columns else None
        return cls(features.n_columns, names, special, features.notes.style, features.is_sparse)

    @cached_property
    def names(self) -> list[str]:
        return self.given_names or default_names(self.n_columns)

    @cached_property
    def starts(self) -> Array:
        """Each column's first feature, and last the number of features."""
        widths = np.ones(self.n_columns, np.int64)
        widths[list(self.special)] = [column.width for column in self.special.values()]
        return np.append(0, widths.cumsum())

    def span(self, position: int) -> slice:
        return slice(int(self.starts[position]), int(self.starts[position + 1]))

    def owner(self, features: Array | int) -> Array:
        """The position of the column that each feature comes from."""
        return np.asarray(np.searchsorted(self.starts, features, side="right") - 1)

    def positions(self, table: Table) -> Sequence[int]:
        """Where in the table each column is."""
        if table.notes.named:
            return self._by_name(table.index)
        if table.n_columns == self.n_columns:
            return range(self.n_columns)
        # Rows may also be as wide as training rows without names were, with or without the target.
        width, target = self.style.width or 0, self.style.target_positions
        if table.n_columns in (width, width - len(target)):
            left_out = set() if table.n_columns == width else set(target)
            return self._by_name(NameIndex([f"x{i}" for i in range(width) if i not in left_out]))
        raise InputError(
            f"Rows have {table.n_columns} values; the model takes {self.n_columns}: {listing(self.names)}."
        )

    def _by_name(self, index: NameIndex) -> list[int]:
        found = [index.find(name) for name in self.names]
        if None in found:
            # Columns that differ only in letter case cannot stand in for each other.
            absent = [name for name, position in zip(self.names, found, strict=True) if position is None]
        elif len(set(found)) < len(found):
            absent = sorted(set(self.names) - set(index.names))
        else:
            return [position for position in found if position is not None]
        raise InputError(
            f"The data lacks {len(absent)} of the model's columns: {listing(absent)}. "
            "Name them as on the model's card, or send rows without names in that order."
        )

    def matrix(self, table: Table) -> tuple[Matrix, list[str]]:
        """The features as float64, with NaN for gaps, and any warnings."""
        if self._is_matrix(table):
            return table.block, []
        if isinstance(table, Records):
            table = table.with_columns(
                [table.keys[i] for i in self._by_name(NameIndex([*map(str, table.keys)]))]
            )
        if table.notes.text and table.notes.style.index_base is not None and table.block is not None:
            table, warnings = self._indexed_as_trained(table, table.block)
            X, more = self._encode(table)
            return X, warnings + more
        if table.notes.style == Style(self.style.delimiter) and table.notes.text:
            table = table.noting(style=self.style)  # The text itself does not show its decimal mark.
        return self._encode(table)

    def _is_matrix(self, table: Table) -> bool:
        """True for the usual request, which needs no work."""
        X = table.block
        return (
            type(X) is np.ndarray
            and X.shape[1] == self.plain_width == table.n_columns
            and not table.notes.named
            and X.dtype == np.float64
            and X.flags.c_contiguous
            and X.flags.aligned
        )

    def _indexed_as_trained(self, table: Table, block: Matrix) -> tuple[Table, list[str]]:
        """svmlight states neither its first index nor its width, so both are those of training."""
        base, width = self.style.index_base, self.style.width or self.n_columns
        if base is None:
            raise InputError(
                "The model was not trained on svmlight, so it is unknown whether indices start at 0 or 1. "
                "Send the rows as sparse JSON or npz."
            )
        rows, shift = sparse.csr_array(block), (table.notes.style.index_base or 0) - base
        if shift < 0:
            raise InputError("There is an index 0, but indices started at 1 in training. Add 1 to each.")
        used = rows.shape[1] + shift
        rows = sparse.csr_array(
            (rows.data, rows.indices + shift, rows.indptr), (table.n_rows, max(used, width))
        )
        if used <= width:
            return table.changed(block=rows), []
        warning = f"Indices above {width + base - 1} were not in training, and are ignored."
        return table.changed(block=rows[:, :width]), [warning]

    def _encode(self, table: Table) -> tuple[Matrix, list[str]]:
        bare = not table.notes.named and not table.arrow.num_columns
        if table.block is not None and bare and table.n_columns == self.plain_width:
            return self._as_trained(table.block), []
        if not table.notes.named and table.n_columns == self.plain_width != self.n_columns:
            return Layout(self.n_features, None, {}, self.style, self.sparse).matrix(
                table
            )  # flattened vectors
        positions = np.asarray(self.positions(table))
        # A leading run of plain numbers is cut from the block in one piece.
        in_block = positions < table.block_width
        in_block[list(self.special)] = False
        run = int(np.append(in_block, False).argmin())
        if table.block is None or not run:
            return self._assemble(table, positions, 0)
        whole = np.array_equal(positions[:run], np.arange(table.block_width))
        first = self._as_trained(table.block if whole else table.block[:, positions[:run]])
        if run == self.n_columns:
            return first, []
        rest, warnings = self._assemble(table, positions, run)
        if isinstance(first, np.ndarray):
            return np.hstack([first, rest]), warnings
        return sparse.hstack([first, sparse.csr_array(rest)], format="csr"), warnings

    def _as_trained(self, block: Matrix) -> Matrix:
        if self.sparse and not isinstance(block, np.ndarray):
            return block.sorted_indices() if not block.has_sorted_indices else block
        with np.errstate(invalid="ignore"):  # A signalling NaN is a gap like any other.
            return np.require(dense(block), np.float64, ["C", "A"])

    def _assemble(self, table: Table, positions: Array, first: int) -> tuple[Array, list[str]]:
        """Encode the columns from `first` on. All before it are one feature wide."""
        out = np.zeros((table.n_rows, self.n_features - first))
        numbers, places, warnings = [], [], []
        starts = (self.starts - first).tolist()
        for i, position in enumerate(positions[first:].tolist(), first):
            column, name = table.column(position), self.names[i]
            if i not in self.special:
                numeric = column.type.id in cells.TENSOR_TYPES
                numbers.append(column if numeric else cells.numbers(column, name, table.notes))
                places.append(starts[i])
            elif warning := self.special[i].encode(
                column, name, table.notes, out[:, starts[i] : starts[i + 1]]
            ):
                warnings.append(warning)
        if numbers:
            _write_rows(numbers, out, places)
        return out, warnings


def _write_rows(columns: list[pa.ChunkedArray], out: Array, places: list[int]) -> None:
    adjacent = places[-1] - places[0] + 1 == len(places)
    where = slice(places[0], places[-1] + 1) if adjacent else places
    start = 0
    table = pa.table(columns, names=[""] * len(columns))
    for batch in table.to_batches(max(_BATCH_ROWS, _BATCH_VALUES // len(columns))):
        if batch.num_rows:
            out[start : start + batch.num_rows, where] = batch.to_tensor(True, row_major=False).to_numpy()
            start += batch.num_rows
