"""Brings rows to the space in which distances are measured: shifted, scaled, clipped and float32."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix, dense
from lowfold.errors import InvalidModelError
from lowfold.lift.blocks import row_blocks, take_block
from lowfold.lift.columns import MAX_SPREADS, MAX_UNIT, Columns
from lowfold.lift.kernels import scale_dense, scale_sparse
from lowfold.lift.points import LARGEST, as_sparse, csr_parts, plain, round_up
from lowfold.state import State

_CHUNK_VALUES = 2**20
SPARSE_BELOW = 0.25
"""The share of non-zeros decides the working form, whatever form the input has."""


@dataclass(frozen=True)
class Scaler:
    offset: Array  # (columns,) 0 for mostly-zero columns, which so stay sparse
    factor: Array  # (columns,) 0 for constant columns
    bound: Array  # (columns,) on scaled values
    unit: float  # Scaled rows lie about 1 apart. This turns their distances back into the user's units.
    sparse: bool

    @classmethod
    def fit(cls, X: Matrix, Y: csr_array, scale: Literal["auto", "standard", "none"]) -> Self:
        columns = Columns.measure(X)
        if scale == "auto":
            divisors, std = columns.auto_divisors(X, Y), columns.robust_std
        else:
            divisors, std = columns.std if scale == "standard" else np.ones(1), columns.std
        varies = columns.std > 1 / MAX_UNIT
        divisors = np.where(varies, divisors, 1)
        spreads = np.where(varies, std, 0) / divisors
        unit = min(float(np.hypot.reduce(spreads) * np.sqrt(2)), MAX_UNIT) or 1.0
        factor = varies / divisors / unit
        bound = np.full(len(factor), LARGEST)
        if scale == "auto":
            bound = np.minimum(columns.size * factor * MAX_SPREADS, LARGEST)
        return cls(columns.offset, factor, bound, unit, columns.density < SPARSE_BELOW)

    @cached_property
    def _shifted(self) -> Array:
        return np.flatnonzero(self.offset)

    def apply(self, X: Matrix) -> Matrix:
        return self._apply_sparse(X) if self.sparse else self._apply_dense(X)

    def _apply_sparse(self, X: Matrix) -> csr_array:
        parts = csr_parts(as_sparse(X), np.float64)
        starts, columns, values = scale_sparse(parts, self.offset, self.factor, self.bound, self._shifted)
        return csr_array(
            (values, columns, starts.astype(np.int32) if len(values) < 2**31 else starts), X.shape
        )

    def _apply_dense(self, X: Matrix) -> Array:
        n_rows, n_columns = X.shape
        out = np.zeros((n_rows, round_up(n_columns, 4)), np.float32)
        for block in row_blocks(n_rows, max(1, _CHUNK_VALUES // n_columns)):
            rows = plain(dense(take_block(X, block)), np.float64)
            scale_dense(rows, self.offset, self.factor, self.bound, out[block])
        return out

    def to_state(self) -> State:
        arrays = {"offset": self.offset, "factor": self.factor, "bound": self.bound}
        return State({"sparse": self.sparse}, arrays | {"unit": np.array([self.unit])})

    @classmethod
    def from_state(cls, state: State) -> Self:
        offset = state.array("offset", np.float64, None)
        factor, bound = (state.array(name, np.float64, len(offset)) for name in ("factor", "bound"))
        unit, sparse = float(state.array("unit", np.float64, 1)[0]), state.meta.get("sparse")
        in_range = ((bound >= 0) & (bound <= LARGEST)).all() and 0 < unit <= MAX_UNIT
        if not (len(offset) and in_range and isinstance(sparse, bool)):
            raise InvalidModelError("The scaling of columns is empty or out of range.")
        return cls(offset, factor, bound, unit, sparse)
