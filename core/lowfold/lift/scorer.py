"""Turns scaled rows into a score per label: distances to the kept centres, the SVMs and the pooled model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import vstack

from lowfold.arrays import Array, Matrix
from lowfold.errors import InvalidModelError
from lowfold.lift.kernels import add_label_scores, add_products
from lowfold.lift.labels import Group
from lowfold.lift.params import MAX_CENTRES
from lowfold.lift.points import Points, bounded, checked_starts, lay_out, points_from_state, points_to_state
from lowfold.lift.scaling import Scaler
from lowfold.state import State


def similarities(squares: Array) -> Array:
    """The Cauchy kernel 1 / (1 + d^2), in place. It is a mixture of Gaussians of all widths."""
    squares += np.float32(1)
    return np.reciprocal(squares, out=squares)


@dataclass(frozen=True)
class Pool:
    """A linear model for every label, over the similarities to some of the centres."""

    centres: Array  # indices, rising
    weights: Array  # (labels, centres) float32
    bias: Array  # (labels,)

    def units(self, squares: Array) -> Array:
        """May overwrite `squares`."""
        if len(self.centres) < squares.shape[1]:
            squares = squares.take(self.centres, axis=1)
        return similarities(squares)

    def to_state(self) -> State:
        return State({}, {"centres": self.centres, "weights": self.weights, "bias": self.bias})

    @classmethod
    def from_state(cls, state: State, n_labels: int, n_centres: int) -> Self:
        centres = state.array("centres", np.int64, None)
        if (np.diff(centres.clip(-1, n_centres), prepend=-1, append=n_centres) <= 0).any():
            raise InvalidModelError("The pooled centres must be rising indices of centres.")
        weights = bounded(state, "weights", np.float32, n_labels, len(centres))
        return cls(centres, weights, bounded(state, "bias", np.float64, n_labels))


@dataclass(frozen=True)
class Scorer:
    centres: Matrix  # in the scaled space, label by label
    points: Points  # the same, laid out
    starts: Array  # (labels + 1,) where each label's centres start
    weights: Array  # (centres,) float32
    bias: Array  # (labels,)
    pool: Pool | None = None

    @classmethod
    def join(cls, groups: Sequence[Group], share: float) -> Self:
        """Put the labels' SVMs side by side, each to give that `share` of its label's score."""
        fits, parts = [fit for group in groups for fit in group.fits], [group.centres for group in groups]
        centres = np.vstack(parts) if isinstance(parts[0], np.ndarray) else vstack(parts, "csr")
        starts = np.cumsum([0, *(len(fit.weights) if fit else 0 for fit in fits)], dtype=np.int64)
        weights = np.concatenate([[], *(share * fit.weights for fit in fits if fit)]).astype(np.float32)
        bias = np.array([share * fit.bias if fit else 0.0 for fit in fits])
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
        if len(weights) > MAX_CENTRES:
            raise InvalidModelError(f"A model can have at most {MAX_CENTRES:,} centres.")
        starts = checked_starts(svm, len(bias), len(weights))
        centres = points_from_state(state.part("centres"), len(weights), len(scaler.offset), scaler.sparse)
        pool = Pool.from_state(state.part("pool"), len(bias), len(weights)) if "pool" in state.meta else None
        return cls(centres, lay_out(centres), starts, weights, bias, pool)
