"""The fitted transform: y = (x - mean) W, plus the output of Gaussian units when it is not linear."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lowfold.arrays import Array, Matrix
from lowfold.compute import kernel
from lowfold.errors import InputError, InvalidModelError
from lowfold.mmi.gaussian import VECTOR_MATH
from lowfold.mmi.stored import bounded
from lowfold.state import State

CHUNK_VALUES = 2**16  # Temporaries of this size stay in the processor's cache.
MAX_UNITS = 512
FAR = 1e6  # No centre is this many widths from the mean.
SILENT = 40  # A response of exp(-40) is below float64's rounding error.


@dataclass(frozen=True)
class Units:
    """Gaussian units exp(-|u - centre|^2), where u = (x - mean) basis, divided by their sum.

    So a row far from every centre goes where the nearest one does, and not to the origin.
    """

    basis: Array  # (columns, r)
    centres: Array  # (units, r)
    weights: Array  # (units, d)

    @cached_property
    def exponents(self) -> tuple[Array, Array]:
        """(A, b) such that the responses are softmax(u A + b), since |u|^2 cancels in the division."""
        return np.ascontiguousarray(2 * self.centres.T), -np.square(self.centres).sum(axis=1)


@dataclass(frozen=True)
class Mapping:
    mean: Array  # (columns,)
    weights: Array  # (columns, d)
    units: Units | None = None

    @property
    def n_components(self) -> int:
        return self.weights.shape[1]

    def apply(self, X: Matrix) -> Array:
        """Project rows, in float64. A row's answer does not depend on the other rows."""
        if X.shape[1] != len(self.mean):  # The kernels check no bounds.
            raise InputError(f"The rows have {X.shape[1]} columns, and the model takes {len(self.mean)}.")
        if not isinstance(X, np.ndarray):
            with np.errstate(all="ignore"):
                Y = np.subtract(X @ self._stacked, self._stacked_mean, order="C")
        elif X.size <= CHUNK_VALUES:
            Y = self._project(X)
        else:
            Y = np.concatenate([self._project(X[rows]) for rows in chunks(*X.shape)])
        if self.units:
            Y = _add_units(Y, *self.units.exponents, self.units.weights)
        if row := _first_overflow(Y):
            raise InputError(f"Row {row} holds values too large to compute with.")
        return Y

    def times(self, matrix: Array) -> Self:
        """The mapping whose output is this one's times `matrix`."""
        units = self.units and replace(self.units, weights=self.units.weights @ matrix)
        return replace(self, weights=self.weights @ matrix, units=units)

    def _project(self, X: Array) -> Array:
        # The copy gives the kernel one signature, whatever the input's type, layout and flags.
        return _centre_and_project(np.array(X, np.float64, order="C"), self.mean, self._directions)

    @cached_property
    def _stacked(self) -> Array:
        parts = np.hstack([self.weights, self.units.basis]) if self.units else self.weights
        return np.ascontiguousarray(parts)

    @cached_property
    def _directions(self) -> Array:
        return self._stacked.T.copy()

    @cached_property
    def _stacked_mean(self) -> Array:
        return self.mean @ self._stacked

    def to_state(self) -> State:
        arrays = {"mean": self.mean, "weights": self.weights}
        if units := self.units:
            arrays |= {
                "unit_basis": units.basis,
                "unit_centres": units.centres,
                "unit_weights": units.weights,
            }
        return State({"kind": "rbf" if units else "linear"}, arrays)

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
        centres = bounded(state, "unit_centres", np.float64, -FAR, FAR, None, None)
        if len(centres) > MAX_UNITS or centres.shape[1] > columns:
            raise InvalidModelError("The Gaussian units are too many, or have too many coordinates.")
        units = Units(
            state.array("unit_basis", np.float64, columns, centres.shape[1]),
            centres,
            state.array("unit_weights", np.float64, len(centres), d),
        )
        return cls(mean, weights, units)


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices of rows whose temporaries, `width` values to a row, are small."""
    step = max(32, CHUNK_VALUES // width)
    return (slice(start, start + step) for start in range(0, rows, step))


@kernel(fastmath=VECTOR_MATH)
def _centre_and_project(X: Array, mean: Array, directions: Array) -> Array:
    """Centring first, in place, keeps the digits of values that are large beside their spread."""
    out = np.empty((len(X), len(directions)))
    for i in range(len(X)):
        for j in range(len(mean)):
            X[i, j] -= mean[j]
        for k in range(len(directions)):
            total = 0.0
            for j in range(len(mean)):
                total += X[i, j] * directions[k, j]
            out[i, k] = total
    return out


@kernel(fastmath=VECTOR_MATH)
def _add_units(stacked: Array, slopes: Array, biases: Array, weights: Array) -> Array:
    """From rows that hold the linear output and then u, to the whole output."""
    units, d = weights.shape
    out, exponents = np.zeros((len(stacked), d)), np.empty(units)
    for i in range(len(stacked)):
        for j in range(units):
            exponents[j] = biases[j]
        for k in range(len(slopes)):
            u = stacked[i, d + k]
            for j in range(units):
                exponents[j] += u * slopes[k, j]
        top, total = -np.inf, 0.0
        for j in range(units):
            top = exponents[j] if exponents[j] > top else top
        for j in range(units):
            if exponents[j] - top > -SILENT:
                response = np.exp(exponents[j] - top)
                total += response
                for k in range(d):
                    out[i, k] += response * weights[j, k]
        for k in range(d):
            out[i, k] = stacked[i, k] + out[i, k] / total
    return out


@kernel(nogil=False)
def _first_overflow(Y: Array) -> int:
    """The number, from 1, of the first row that is not finite; 0 if all are."""
    for i in range(Y.shape[0]):
        for k in range(Y.shape[1]):
            if not np.isfinite(Y[i, k]):
                return i + 1
    return 0
