"""A vote of the nearest rows, among a bounded sample of the training rows."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.mmi.classifiers.base import REACH, bounded
from lowfold.mmi.gaussian import VECTOR_MATH, squared_distances
from lowfold.mmi.sampling import Labelled, subsample
from lowfold.state import State

MAX_ROWS = 16_384
MAX_NEIGHBOURS = 64


@dataclass(frozen=True)
class KNN:
    name: ClassVar[str] = "knn"
    points: Array  # (d, m) float32
    classes: Array  # (m,) int32
    votes: Array  # (classes,) the weight of one row's vote
    base: Array  # (classes,) a fraction of a vote for each class, so that none has probability 0
    ranks: Array  # (k,) the weight of the nearest neighbour, the second nearest and so on

    @classmethod
    def fit(cls, data: Labelled, rng: np.random.Generator, neighbours: int) -> Self:
        data = subsample(data, MAX_ROWS, rng)
        data = data.take(rng.permutation(len(data.y)))  # Ties in distance must not favour a class.
        k = max(1, min(neighbours, len(data.y) // len(data.priors)))
        votes = len(data.y) * data.priors / np.maximum(data.counts, 1)
        return cls(data.X.T.copy(), data.y.astype(np.int32), votes, data.priors / 8, np.linspace(1, 1 / k, k))

    @property
    def size(self) -> int:
        return len(self.classes)

    def scores(self, points: Array) -> Array:
        return np.log(
            _tally(self.points, self.classes, self.ranks, points, len(self.votes)) * self.votes + self.base
        )

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, d: int, n_classes: int) -> Self:
        classes = bounded(state, "classes", np.int32, 0, n_classes - 1, None)
        return cls(
            bounded(state, "points", np.float32, -REACH, REACH, d, len(classes)),
            classes,
            bounded(state, "votes", np.float64, 0, 1e12, n_classes),
            bounded(state, "base", np.float64, 1e-300, 1, n_classes),
            bounded(state, "ranks", np.float64, 0, 1, None)[: min(MAX_NEIGHBOURS, len(classes))],
        )


@kernel(fastmath=VECTOR_MATH)
def _tally(stored: Array, classes: Array, ranks: Array, points: Array, n_classes: int) -> Array:
    k = len(ranks)
    distances, best, who = np.empty(len(classes), np.float32), np.empty(k, np.float32), np.zeros(k, np.int32)
    out = np.zeros((len(points), n_classes))
    for i in range(len(points)):
        squared_distances(points[i], stored, distances)
        best[:] = np.inf
        worst = best[k - 1]
        for j in range(len(classes)):
            if distances[j] < worst:
                place = k - 1
                while place > 0 and best[place - 1] > distances[j]:
                    best[place], who[place] = best[place - 1], who[place - 1]
                    place -= 1
                best[place], who[place] = distances[j], classes[j]
                worst = best[k - 1]
        for place in range(k):
            out[i, who[place]] += ranks[place]
    return out
