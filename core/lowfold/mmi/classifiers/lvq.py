"""Learning vector quantisation, in the soft form whose updates follow the log posterior's gradient."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.mmi.classifiers.base import REACH
from lowfold.mmi.clusters import class_clusters
from lowfold.mmi.gaussian import VECTOR_MATH, decay, f32, squared_distances
from lowfold.mmi.sampling import Labelled, quotas, resample
from lowfold.mmi.space import class_means
from lowfold.mmi.stored import bounded, class_indices
from lowfold.state import State

RATE = 0.1
MAX_PROTOTYPES = 512
MAX_STEPS = 40_000
MAX_SHARPNESS = 1e6
MAX_COST = 1e6


@dataclass(frozen=True)
class LVQ:
    """A class's score is the log of the sum of exp(-cost - sharpness |y - prototype|^2) over its own."""

    name: ClassVar[str] = "lvq"
    prototypes: Array  # (d, m) float32
    classes: Array  # (m,) int32
    costs: Array  # (m,) float32, not negative
    sharpness: Array  # (1,) float32
    n_classes: int

    @classmethod
    def fit(cls, data: Labelled, rng: np.random.Generator, size: int) -> Self:
        counts = data.counts
        per_class = quotas(-(-counts // 4), size, np.sqrt(counts))
        centres, classes, errors = class_clusters(data, per_class, rng)
        costs = np.log(per_class[classes] / data.priors[classes])
        d = centres.shape[1]
        error = max(np.median(errors), errors.mean() / 2, 1e-3)  # On a grid, most rows sit on a centre.
        sharpness = np.array([min(d / 2, 2) / error], np.float32)
        model = cls(centres.T.copy(), classes.astype(np.int32), costs.astype(f32), sharpness, len(counts))
        order = resample(data, min(MAX_STEPS, max(500, 6 * len(data.y))), rng)
        _train(model.prototypes, model.classes, model.costs, sharpness, data.X, data.y, data.priors, order)
        np.clip(model.prototypes, -REACH, REACH, out=model.prototypes)
        np.clip(model.costs, 0, MAX_COST, out=model.costs)
        return model

    @classmethod
    def at_means(cls, data: Labelled, rng: np.random.Generator) -> Self:
        """One untrained prototype at each class's mean: the least noisy classifier when rows are few."""
        means, n_classes = class_means(data), len(data.priors)
        variances = np.square(data.X - means[data.y]).mean(axis=0) + 1e-6
        sharpness = variances.sum() / (2 * variances @ variances)  # Columns with no spread do not count.
        prototypes = np.ascontiguousarray(np.clip(means.T, -REACH, REACH), np.float32)
        costs = np.abs(np.log(data.priors)).astype(np.float32)
        return cls(
            prototypes, np.arange(n_classes, dtype=np.int32), costs, np.full(1, sharpness, f32), n_classes
        )

    @property
    def size(self) -> int:
        return len(self.classes)

    def scores(self, points: Array) -> Array:
        return _scores(self.prototypes, self.classes, self.costs, self.sharpness, points, self.n_classes)

    def arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if name != "n_classes"}

    @classmethod
    def from_state(cls, state: State, d: int, n_classes: int) -> Self:
        classes = class_indices(state, n_classes, MAX_PROTOTYPES)
        return cls(
            bounded(state, "prototypes", np.float32, -REACH, REACH, d, len(classes)),
            classes,
            bounded(state, "costs", np.float32, 0, MAX_COST, len(classes)),
            bounded(state, "sharpness", np.float32, 0, MAX_SHARPNESS, 1),
            n_classes,
        )


@kernel(fastmath=VECTOR_MATH, inline="always")
def _respond(distances: Array, costs: Array, sharpness: np.float32, out: Array) -> None:
    """Each prototype's response, relative to the strongest."""
    least = np.int32(2**31 - 1)
    for j in range(len(out)):
        out[j] = costs[j] + sharpness * distances[j]
        least = min(least, f32(out[j]).view(np.int32))  # Positive floats sort as integers, which vectorise.
    shift = np.int32(least).view(np.float32)
    for j in range(len(out)):
        out[j] = decay(abs(out[j] - shift))


@kernel(fastmath=VECTOR_MATH)
def _scores(
    prototypes: Array, classes: Array, costs: Array, sharpness: Array, points: Array, n_classes: int
) -> Array:
    distances, responses = np.empty(len(classes), np.float32), np.empty(len(classes), np.float32)
    out = np.full((len(points), n_classes), 1e-30)
    for i in range(len(points)):
        squared_distances(points[i], prototypes, distances)
        _respond(distances, costs, sharpness[0], responses)
        for j in range(len(classes)):
            out[i, classes[j]] += responses[j]
        for c in range(n_classes):
            out[i, c] = np.log(out[i, c])
    return out


@kernel(fastmath=VECTOR_MATH)
def _train(
    prototypes: Array,
    classes: Array,
    costs: Array,
    sharpness: Array,
    X: Array,
    y: Array,
    priors: Array,
    order: Array,
) -> None:
    """Each row draws its class's prototypes and pushes the others away, the more so if it is misjudged."""
    d, m = prototypes.shape
    distances, pull = np.empty(m, np.float32), np.empty(m, np.float32)
    for step in range(len(order)):
        point, own = X[order[step]], np.int32(y[order[step]])
        squared_distances(point, prototypes, distances)
        _respond(distances, costs, sharpness[0], pull)
        same = total = f32(0)
        for j in range(m):
            total += pull[j]
            same += pull[j] if classes[j] == own else f32(0)
        posterior = same / total
        # The floor keeps a mislabelled row or an outlier from dragging prototypes across the space.
        gain = RATE * (1 - step / len(order)) / (total * (posterior + 0.02 * priors[own]))
        attract, repel, blur = f32(gain * (1 - posterior)), f32(-gain * posterior), f32(0)
        for j in range(m):
            pull[j] *= attract if classes[j] == own else repel
            costs[j] = max(costs[j] - pull[j], f32(0))
            blur += pull[j] * distances[j]
        for k in range(d):
            here = point[k]
            for j in range(m):
                prototypes[k, j] += pull[j] * (here - prototypes[k, j])
        change = min(max(0.1 * sharpness[0] * blur, -0.05), 0.05)
        sharpness[0] = min(sharpness[0] * (1 - change), MAX_SHARPNESS)
