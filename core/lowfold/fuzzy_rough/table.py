"""A decision table, and the dependency gamma of its classes on sets of its features."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from lowfold.arrays import Array
from lowfold.fuzzy_rough.kernels import encode, lower_separations, single_totals

Dependency: TypeAlias = Literal["both", "positive"]

MAX_ROWS = 5_000
"""Gamma compares all pairs of rows, so a larger table is sampled."""


def stratified_rows(classes: Array, limit: int, rng: np.random.Generator) -> Array:
    """About `limit` row numbers in the classes' proportions, except that small classes are kept whole."""
    if len(classes) <= limit:
        return np.arange(len(classes))
    sizes = np.bincount(classes)
    quotas = np.maximum(sizes * limit // len(classes), max(1, limit // (10 * len(sizes)))).clip(max=sizes)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(sizes)[:-1])
    samples = (rng.choice(*pair, replace=False, shuffle=False) for pair in zip(members, quotas, strict=True))
    return np.sort(np.concatenate(list(samples)))


@dataclass(frozen=True)
class DecisionTable:
    codes: Array  # (features, rows) integers, with rows sorted by class
    bounds: Array  # where each class starts, then the number of rows
    counted: Array  # per class, whether its rows' lower approximations count towards gamma

    @classmethod
    def build(cls, features: Array, classes: Array, dependency: Dependency, code: type) -> Self:
        """`features` is (features, rows) and `classes` holds indices, of which the highest is "positive"."""
        sizes = np.bincount(classes)
        by_size = np.argsort(sizes, kind="stable")  # Large classes last: kernels vectorise over them.
        order = np.argsort(np.argsort(by_size)[classes], kind="stable")
        counted = (by_size == len(sizes) - 1) | (dependency == "both")
        codes: Array = np.empty(features.shape, code)
        encode(features, features.min(axis=1), features.max(axis=1), order, np.iinfo(code).max, codes)
        return cls(codes, np.cumsum([0, *sizes[by_size]]), counted)

    @property
    def n_features(self) -> int:
        return len(self.codes)

    def separations(self, features: Array) -> Array:
        """Each row's lower approximation under each prefix of `features`, in code units; 0 if not counted."""
        codes = self.codes[features]
        tops = (self.counted * np.iinfo(codes.dtype).max).astype(codes.dtype)
        nearest = np.repeat(np.repeat(tops, np.diff(self.bounds))[None], len(codes), axis=0)
        lower_separations(codes, self.bounds, nearest)
        return nearest

    def gamma(self, totals: Array) -> Array:
        """Turn sums of separations into dependencies (eq. 10)."""
        return totals / (np.iinfo(self.codes.dtype).max * self.codes.shape[1])

    def curve(self, features: Array) -> Array:
        """Gamma of each prefix of `features`."""
        return self.gamma(self.separations(features).sum(axis=1))

    def singles(self) -> Array:
        """Gamma of each feature alone, which takes only a sort."""
        bits = 8 * self.codes.itemsize
        keys = np.left_shift(self.codes, bits, dtype=f"int{2 * bits}")
        keys |= np.repeat(np.arange(len(self.counted), dtype=keys.dtype), np.diff(self.bounds))
        keys.sort()
        return self.gamma(single_totals(keys, bits, self.counted))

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
        return DecisionTable(self.codes.take(rows, axis=1), bounds, self.counted)
