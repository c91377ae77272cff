"""The fitted transform: y = (x - mean) W, plus the output of Gaussian units when it is not linear."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lowfold.arrays import Array, Matrix
from lowfold.errors import InvalidModelError
from lowfold.state import State

CHUNK_VALUES = 2**16  # Temporaries of this size stay in the processor's cache.
LARGEST = float(np.finfo(np.float64).max)
FAR = 1e6  # No unit responds this far from its centre.


@dataclass(frozen=True)
class Units:
    """Gaussian units exp(-|u - centre|^2), where u = (x - mean) basis."""

    basis: Array  # (columns, r)
    centres: Array  # (units, r)
    weights: Array  # (units, d)
    offset: Array  # (d,)

    def apply(self, U: Array) -> Array:
        return activations(U, self.centres) @ self.weights + self.offset


def activations(U: Array, centres: Array) -> Array:
    U = _saturate(U, FAR)
    exponents = U @ (2 * centres.T)
    exponents -= np.einsum("ij,ij->i", U, U)[:, None]
    exponents -= np.einsum("ij,ij->i", centres, centres)
    return np.exp(np.clip(exponents, -50, 0, out=exponents), out=exponents)


@dataclass(frozen=True)
class Mapping:
    mean: Array  # (columns,)
    weights: Array  # (columns, d)
    units: Units | None = None

    @property
    def n_components(self) -> int:
        return self.weights.shape[1]

    def apply(self, X: Matrix) -> Array:
        """Project rows. A result too large for float64 stops at its largest value."""
        width = max(self._stacked.shape[1], len(self.units.centres) if self.units else 1)
        stored = X.shape[1] if isinstance(X, np.ndarray) else X.nnz // max(1, X.shape[0])
        with np.errstate(all="ignore"):
            return in_chunks(self._apply, X, max(width, stored), self.n_components)

    def times(self, matrix: Array) -> Self:
        """The mapping whose output is this one's times `matrix`."""
        units = self.units and replace(
            self.units, weights=self.units.weights @ matrix, offset=self.units.offset @ matrix
        )
        return replace(self, weights=self.weights @ matrix, units=units)

    def _apply(self, X: Matrix) -> Array:
        # Centring first keeps the digits of values that are large beside their spread.
        dense = isinstance(X, np.ndarray)
        Y = np.dot(X - self.mean, self._stacked) if dense else X @ self._stacked - self._stacked_mean
        if self.units:
            Y = Y[:, : self.n_components] + self.units.apply(Y[:, self.n_components :])
        return _saturate(Y, LARGEST)

    @cached_property
    def _stacked(self) -> Array:
        parts = np.hstack([self.weights, self.units.basis]) if self.units else self.weights
        return np.ascontiguousarray(parts)

    @cached_property
    def _stacked_mean(self) -> Array:
        return self.mean @ self._stacked

    def to_state(self) -> State:
        arrays = {"mean": self.mean, "weights": self.weights}
        if self.units:
            arrays |= {f"unit_{name}": array for name, array in vars(self.units).items()}
        return State({"kind": "rbf" if self.units else "linear"}, arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        weights = state.array("weights", np.float64, None, None)
        columns, d = weights.shape
        if not 1 <= d <= columns:
            raise InvalidModelError(f"A projection from {columns} columns to {d} is not possible.")
        mean = state.array("mean", np.float64, columns)
        if state.meta.get("kind") == "linear":
            return cls(mean, weights)
        if state.meta.get("kind") != "rbf":
            raise InvalidModelError("The mapping is neither 'linear' nor 'rbf'.")
        centres = state.array("unit_centres", np.float64, None, None)
        if not centres.size or np.abs(centres).max() > FAR:
            raise InvalidModelError("The centres of the Gaussian units are missing or out of range.")
        units = Units(
            state.array("unit_basis", np.float64, columns, centres.shape[1]),
            centres,
            state.array("unit_weights", np.float64, len(centres), d),
            state.array("unit_offset", np.float64, d),
        )
        return cls(mean, weights, units)


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices of rows whose temporaries, `width` values to a row, are small."""
    step = max(32, CHUNK_VALUES // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def in_chunks(function: Callable[[Matrix], Array], X: Matrix, width: int, outputs: int) -> Array:
    if X.shape[0] * width <= CHUNK_VALUES:
        return function(X)
    out = np.empty((X.shape[0], outputs))
    for rows in chunks(X.shape[0], width):
        out[rows] = function(X[rows])
    return out


def _saturate(values: Array, limit: float) -> Array:
    """Clip, and send NaN, which only an overflow can make, to the limit as well."""
    return np.fmax(np.fmin(values, limit), -limit)
