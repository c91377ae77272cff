"""Which rows each stage sees. Every draw is stratified, and weights restore the classes' true shares."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.mmi.gaussian import padded

MIN_PER_CLASS = 6  # In a batch. With fewer, a row has no neighbours of its own class to move towards.


class Labelled(NamedTuple):
    """Dense rows with their class indices. `priors` is each class's share of the objective."""

    X: Array
    y: Array
    priors: Array

    def take(self, rows: Array | slice) -> "Labelled":
        return Labelled(self.X[rows], self.y[rows], self.priors)

    def with_values(self, X: Array) -> "Labelled":
        return Labelled(X, self.y, self.priors)

    @property
    def counts(self) -> Array:
        return np.bincount(self.y, minlength=len(self.priors))

    @property
    def weights(self) -> Array:
        """Row weights that sum to 1, under which the classes have their prior shares."""
        weights = (self.priors / np.maximum(self.counts, 1))[self.y]
        return weights / weights.sum()


class Split(NamedTuple):
    """Rows to fit candidates on, and other rows to judge them by."""

    fit: Labelled
    held: Labelled

    @classmethod
    def of(cls, data: Labelled, held: Array) -> "Split":
        """With too few rows to spare any, candidates are judged on the rows that they were fitted to."""
        return cls(data.take(~held), data.take(held)) if held.any() else cls(data, data)

    def mapped(self, function: Callable[[Array], Array]) -> "Split":
        return Split(*(part.with_values(function(part.X)) for part in self))

    def projected(self, W: Array) -> "Split":
        return self.mapped(lambda X: X @ W)


class Batches(NamedTuple):
    rows: Array  # (batches, size) int32
    weights: Array  # (batches, size) float32; each batch sums to 1, and padding has 0


def ranks_in_class(y: Array, rng: np.random.Generator) -> Array:
    """Number the rows of each class from 0, in random order."""
    shuffled = rng.permutation(len(y))
    counts = np.bincount(y)
    compact = y[shuffled].astype(np.min_scalar_type(len(counts)))  # Short integers get a radix sort.
    ranks = np.empty(len(y), np.intp)
    ranks[shuffled[np.argsort(compact, kind="stable")]] = _count_up(counts)
    return ranks


def quotas(counts: Array, size: int, shares: Array | None = None, floor: int = 1) -> Array:
    """Rows per class, at most `size` in all: in proportion to `shares`, but `floor` of each that has them."""
    if counts.sum() <= size:
        return counts
    shares = np.array(counts if shares is None else shares, np.float64)
    return _fill(np.minimum(counts, floor), counts, shares, int(size))


@kernel()
def _fill(least: Array, most: Array, shares: Array, size: int) -> Array:
    """Bisect for the largest multiple of the shares that fits, once each is held within its bounds."""
    low, high, out = 1e-9, 1e30, least.copy()
    for step in range(41):
        scale = np.sqrt(low * high) if step < 40 else low
        total = 0
        for c in range(len(out)):
            out[c] = max(least[c], int(min(scale * shares[c], most[c])))
            total += out[c]
        low, high = (scale, high) if total <= size else (low, scale)
    return out


def stratified_rows(y: Array, size: int, rng: np.random.Generator) -> Array:
    """Indices of about `size` rows. Up to a quarter of the sample is set aside for the rare classes."""
    if len(y) <= size:
        return np.arange(len(y))
    counts = np.bincount(y)
    quota = quotas(counts, size, floor=max(1, size // (4 * len(counts))))
    return np.flatnonzero(ranks_in_class(y, rng) < quota[y])


def subsample(data: Labelled, size: int, rng: np.random.Generator) -> Labelled:
    return data if len(data.y) <= size else data.take(stratified_rows(data.y, size, rng))


def resample(data: Labelled, size: int, rng: np.random.Generator) -> Array:
    """About `size` row indices in random order, each row as often as its weight asks."""
    ends = (np.cumsum(data.weights) * size + rng.random()).astype(np.intp)
    return rng.permutation(np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)))


def held_out(y: Array, rng: np.random.Generator, most: int = 2000) -> Array:
    """Mark a quarter of each class, and about `most` rows at most."""
    counts = np.bincount(y)
    quota = quotas(counts // 4, most, floor=max(1, most // (4 * len(counts))))
    return ranks_in_class(y, rng) < quota[y]


def draw_batches(data: Labelled, size: int, count: int, rng: np.random.Generator) -> Batches:
    """Draw `count` batches of up to `size` distinct rows. If the classes are many, each has some of them."""
    counts = data.counts
    size = padded(min(size, len(data.y)))
    by_class = np.lexsort((rng.random(len(data.y)), data.y))
    first = np.cumsum(counts) - counts
    present = np.flatnonzero(counts)
    room = len(present) if len(data.y) <= size else size // MIN_PER_CLASS
    batches = Batches(np.zeros((count, size), np.int32), np.zeros((count, size), np.float32))
    layouts = 1 if len(present) <= room else min(count, 64)
    for layout in range(layouts):
        classes = np.sort(rng.permutation(present)[:room])
        quota = quotas(counts[classes], size, data.priors[classes], MIN_PER_CLASS)
        slots = np.repeat(classes, quota)
        rows = batches.rows[layout::layouts, : len(slots)]
        offsets = rng.integers(counts[classes], size=(len(rows), len(classes))).repeat(quota, axis=1)
        rows[:] = by_class[first[slots] + (offsets + _count_up(quota)) % counts[slots]]
        shares = data.priors[classes] / data.priors[classes].sum()
        batches.weights[layout::layouts, : len(slots)] = np.repeat(shares / quota, quota)
    return batches


def first_good(gains: Sequence[Array], weights: Array, margin: float = 1.0) -> int:
    """The first candidate whose mean held-out gain is within `margin` standard errors of the best."""
    best = max(gains, key=lambda gain: weights @ gain)
    gaps = best - np.array(gains)
    means = gaps @ weights
    # The last term is one row's worth of doubt, which a rare class's few rows cannot show themselves.
    errors = np.sqrt((gaps - means[:, None]) ** 2 @ weights**2 + weights.max() ** 2)
    return int(np.argmax(means <= margin * errors))


def _count_up(counts: Array) -> Array:
    """[2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
