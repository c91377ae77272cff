"""Turns scaled rows into a score per label: distances to the kept centres, the SVMs and the pooled model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from lowfold.arrays import Array, Matrix
from lowfold.errors import InvalidModelError
from lowfold.lift.kernels import add_label_scores, add_products
from lowfold.lift.labels import LabelFit
from lowfold.lift.points import Points, bounded, checked_starts, lay_out, points_from_state, points_to_state
from lowfold.lift.scaling import Scaler
from lowfold.state import State


def gaussians(squares: Array, gamma: float) -> Array:
    """exp(-gamma d^2), in place."""
    squares *= np.float32(-gamma)
    return np.exp(squares, out=squares)


@dataclass(frozen=True)
class Pool:
    """A linear model for every label, over Gaussians of the distances to some of the centres."""

    centres: Array  # indices, rising
    gamma: float
    weights: Array  # (labels, centres) float32
    bias: Array  # (labels,)

    def units(self, squares: Array) -> Array:
        """May overwrite `squares`."""
        if len(self.centres) < squares.shape[1]:
            squares = squares.take(self.centres, axis=1)
        return gaussians(squares, self.gamma)

    def to_state(self) -> State:
        arrays = {"centres": self.centres, "weights": self.weights, "bias": self.bias}
        return State({}, arrays | {"gamma": np.array([self.gamma])})

    @classmethod
    def from_state(cls, state: State, n_labels: int, n_centres: int) -> Self:
        centres = state.array("centres", np.int64, None)
        if (np.diff(centres.clip(-1, n_centres), prepend=-1, append=n_centres) <= 0).any():
            raise InvalidModelError("The pooled centres must be rising indices of centres.")
        gamma = float(state.array("gamma", np.float64, 1)[0])
        if not 0 < gamma <= 100:
            raise InvalidModelError("The width of the pooled Gaussians is out of range.")
        weights = bounded(state, "weights", np.float32, n_labels, len(centres))
        return cls(centres, gamma, weights, bounded(state, "bias", np.float64, n_labels))


@dataclass(frozen=True)
class Scorer:
    centres: Matrix  # in the scaled space, label by label
    points: Points  # the same, laid out
    starts: Array  # (labels + 1,) where each label's centres start
    weights: Array  # (centres,) float32
    bias: Array  # (labels,)
    pool: Pool | None = None

    @classmethod
    def join(cls, fits: Sequence[LabelFit | None], X: Matrix) -> Self:
        """Put the labels' SVMs side by side. X gives the width and form of centres."""
        learned = [fit for fit in fits if fit]
        parts = [X[:0], *(fit.centres for fit in learned)]
        centres = np.vstack(parts) if isinstance(X, np.ndarray) else csr_array(vstack(parts, "csr"))
        starts = np.cumsum([0, *(len(fit.weights) if fit else 0 for fit in fits)], dtype=np.int64)
        weights = np.concatenate([[], *(fit.weights for fit in learned)]).astype(np.float32)
        bias = np.array([fit.bias if fit else 0.0 for fit in fits])
        return cls(centres, lay_out(centres), starts, weights, bias)

    def scores(self, X: Matrix) -> Array:
        return self.scores_with_each(X, [self.pool] if self.pool else [])[0]

    def scores_with_each(self, X: Matrix, pools: Sequence[Pool]) -> list[Array]:
        """The SVMs' scores plus those of each pool in turn, or alone. The pools differ only in weights."""
        squares = self.points.squares(X)
        own = np.repeat(self.bias[None], len(squares), axis=0)
        add_label_scores(squares, self.weights, self.starts, own)
        if not pools:
            return [own]
        units = pools[0].units(squares)
        blends = [own + pool.bias for pool in pools]
        for pool, blend in zip(pools, blends, strict=True):
            add_products(units, pool.weights, blend)
        return blends

    def to_state(self) -> State:
        own = State({}, {"starts": self.starts, "weights": self.weights, "bias": self.bias})
        parts = {"svm": own, "centres": points_to_state(self.centres)}
        return State.join(**parts, **({"pool": self.pool.to_state()} if self.pool else {}))

    @classmethod
    def from_state(cls, state: State, scaler: Scaler) -> Self:
        svm = state.part("svm")
        weights, bias = bounded(svm, "weights", np.float32, None), bounded(svm, "bias", np.float64, None)
        starts = checked_starts(svm, len(bias), len(weights))
        centres = points_from_state(state.part("centres"), len(weights), len(scaler.offset), scaler.sparse)
        pool = Pool.from_state(state.part("pool"), len(bias), len(weights)) if "pool" in state.meta else None
        return cls(centres, lay_out(centres), starts, weights, bias, pool)
