"""A vote of the nearest rows, among a bounded sample of the training rows."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.errors import InvalidModelError
from lowfold.mmi.classifiers.base import REACH
from lowfold.mmi.gaussian import VECTOR_MATH, f32
from lowfold.mmi.sampling import Labelled, subsample
from lowfold.mmi.stored import bounded, class_indices
from lowfold.state import State

MAX_ROWS = 16_384
MAX_NEIGHBOURS = 64
STRIP = 128  # Rows searched at once.


@dataclass(frozen=True)
class KNN:
    name: ClassVar[str] = "knn"
    points: Array  # (d, m) float32, sorted by the first coordinate
    classes: Array  # (m,) int32
    votes: Array  # (classes,) the weight of one row's vote
    base: Array  # (classes,) a fraction of a vote for each class, so that none has probability 0
    ranks: Array  # (k,) the weight of the nearest neighbour, the second nearest and so on

    @classmethod
    def fit(cls, data: Labelled, rng: np.random.Generator, neighbours: int) -> Self:
        data = subsample(data, MAX_ROWS, rng)
        shuffled = rng.permutation(len(data.y))  # Ties in distance must not favour a class.
        data = data.take(shuffled[np.argsort(data.X[shuffled, 0], kind="stable")])
        k = max(1, min(neighbours, len(data.y) // len(data.priors)))
        votes = len(data.y) * data.priors / np.maximum(data.counts, 1)
        return cls(data.X.T.copy(), data.y.astype(np.int32), votes, data.priors / 8, np.linspace(1, 1 / k, k))

    @property
    def size(self) -> int:
        return len(self.classes)

    def scores(self, points: Array) -> Array:
        return _scores(self.points, self.classes, self.votes, self.base, self.ranks, points)

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, d: int, n_classes: int) -> Self:
        classes = class_indices(state, n_classes, MAX_ROWS)
        points = bounded(state, "points", np.float32, -REACH, REACH, d, len(classes))
        ranks = bounded(state, "ranks", np.float64, 0, 1, None)
        if len(ranks) > min(MAX_NEIGHBOURS, len(classes)) or (np.diff(points[0]) < 0).any():
            raise InvalidModelError("The neighbours are too many, or the stored rows are out of order.")
        votes = bounded(state, "votes", np.float64, 0, 1e12, n_classes)
        return cls(points, classes, votes, bounded(state, "base", np.float64, 1e-300, 1, n_classes), ranks)


@kernel(fastmath=VECTOR_MATH)
def _scores(stored: Array, classes: Array, votes: Array, base: Array, ranks: Array, points: Array) -> Array:
    distances, best, who = np.empty(STRIP, f32), np.empty(len(ranks), f32), np.zeros(len(ranks), np.intp)
    out = np.zeros((len(points), len(votes)))
    for i in range(len(points)):
        _nearest(stored, points[i], distances, best, who)
        for place in range(len(ranks)):
            out[i, classes[who[place]]] += ranks[place]
        for c in range(len(votes)):
            out[i, c] = np.log(out[i, c] * votes[c] + base[c])
    return out


@kernel(fastmath=VECTOR_MATH, inline="always")
def _nearest(stored: Array, point: Array, distances: Array, best: Array, who: Array) -> None:
    """An exact search: strips spread from the point until the first coordinate alone rules out the rest."""
    d, m = stored.shape
    left, right = 0, m
    while left < right:
        middle = (left + right) // 2
        left, right = (middle + 1, right) if stored[0, middle] < point[0] else (left, middle)
    best[:] = np.inf
    while left > 0 or right < m:
        behind = point[0] - stored[0, left - 1] if left > 0 else f32(np.inf)
        ahead = stored[0, right] - point[0] if right < m else f32(np.inf)
        if min(behind, ahead) ** 2 >= best[-1]:
            break
        if behind < ahead:
            start, end = max(0, left - STRIP), left
        else:
            start, end = right, min(m, right + STRIP)
        left, right = min(left, start), max(right, end)
        distances[:] = 0
        for k in range(d):
            here, others = point[k], stored[k, start:end]
            for j in range(len(others)):
                distances[j] += (others[j] - here) * (others[j] - here)
        worst, closer = best[-1], 0
        for j in range(end - start):  # This loop vectorises, and mostly spares the next.
            closer += distances[j] < worst
        for j in range(end - start if closer else 0):
            if distances[j] < worst:
                place = len(best) - 1
                while place > 0 and best[place - 1] > distances[j]:
                    best[place], who[place] = best[place - 1], who[place - 1]
                    place -= 1
                best[place], who[place] = distances[j], start + j
                worst = best[-1]
