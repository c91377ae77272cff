"""A decision table, and the dependency gamma of its classes on sets of its features."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from lowfold.arrays import Array
from lowfold.fuzzy_rough.kernels import lower_separations

Dependency: TypeAlias = Literal["both", "positive"]

MAX_ROWS = 5_000
"""Gamma compares all pairs of rows, so a larger table is sampled."""


def stratified_rows(classes: Array, limit: int, rng: np.random.Generator) -> Array:
    """About `limit` row numbers in the classes' proportions, except that small classes are kept whole."""
    if len(classes) <= limit:
        return np.arange(len(classes))
    sizes = np.bincount(classes)
    quotas = np.maximum(sizes * limit // len(classes), max(1, limit // (10 * len(sizes))))
    shuffled = rng.permutation(len(classes))
    return np.sort(shuffled[_places_in_class(classes[shuffled]) < quotas[classes[shuffled]]])


def _places_in_class(classes: Array) -> Array:
    """For each row, how many earlier rows have its class."""
    order = np.argsort(classes, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return places


def _encode(features: Array, code: type) -> Array:
    """Spread each feature's range over the integer type (eq. 5). A constant feature becomes 0."""
    codes = features / 2  # Halved, so that no range overflows.
    codes -= codes.min(axis=1, keepdims=True)
    codes /= np.maximum(codes.max(axis=1, keepdims=True), np.finfo(codes.dtype).tiny)
    codes *= np.iinfo(code).max
    return np.rint(codes, out=codes).astype(code, order="C")


@dataclass(frozen=True)
class DecisionTable:
    codes: Array  # (features, rows) integers, with rows sorted by class
    bounds: Array  # where each class starts, then the number of rows
    counted: Array  # (rows,) whether a row's lower approximation counts towards gamma

    @classmethod
    def build(cls, features: Array, classes: Array, dependency: Dependency, code: type) -> Self:
        """`features` is (features, rows) and `classes` holds indices, of which the highest is "positive"."""
        sizes = np.bincount(classes)
        order = np.lexsort((classes, sizes[classes]))  # Large classes last: kernels vectorise over them.
        bounds = np.concatenate([[0], np.cumsum(np.sort(sizes[sizes > 0]))])
        counted = (classes[order] == classes.max()) | (dependency == "both")
        return cls(_encode(features, code).take(order, axis=1), bounds, counted)

    @property
    def n_features(self) -> int:
        return len(self.codes)

    def separations(self, features: Array, *, cumulative: bool = True) -> Array:
        """Each row's lower approximation in code units, under each prefix or else each one of `features`."""
        codes = self.codes[features]
        nearest = np.full_like(codes, np.iinfo(codes.dtype).max)
        lower_separations(codes, self.bounds, cumulative, nearest)
        return nearest * self.counted

    def gamma(self, totals: Array) -> Array:
        """Turn sums of separations into dependencies (eq. 10)."""
        return totals / (np.iinfo(self.codes.dtype).max * len(self.counted))

    def curve(self, features: Array) -> Array:
        """Gamma of each prefix of `features`."""
        return self.gamma(self.separations(features).sum(axis=1))

    def singles(self) -> Array:
        """Gamma of each feature alone."""
        return self.gamma(self.separations(np.arange(self.n_features), cumulative=False).sum(axis=1))

    def boundary(self) -> "DecisionTable":
        """The half of each class that lies nearest to another class."""
        everyone = DecisionTable(self.codes, self.bounds, np.ones_like(self.counted))
        separations = everyone.separations(np.arange(self.n_features))[-1]
        halves = [
            low + np.argsort(separations[low:high], kind="stable")[: (high - low + 1) // 2]
            for low, high in zip(self.bounds, self.bounds[1:], strict=False)
        ]
        rows = np.concatenate(halves)
        bounds = np.cumsum([0, *map(len, halves)])
        return DecisionTable(self.codes.take(rows, axis=1), bounds, self.counted[rows])
