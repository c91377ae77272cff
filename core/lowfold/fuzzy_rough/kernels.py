"""Chebyshev distances from each row to the nearest row of another class: its *separation*.

Features are non-negative integer codes, so that minima and maxima vectorise and sums are exact. Rows are
sorted by class, and class c holds rows bounds[c] to bounds[c + 1]. The casts to `code` stop numba from
widening each value to 64 bits.
"""

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel

_TILE_ROWS, _TILE_OTHERS = 16, 1024  # A tile of running distances stays in the first-level cache.


@kernel(inline="always")
def _widen(distances: Array, value: int, others: Array, nearest: Array, top: int) -> int:
    """Add one feature to a row's distances, lower the other rows' separations, and return its own."""
    code = others.dtype.type
    own = top
    for j in range(len(others)):
        distance = max(distances[j], code(value - others[j]), code(others[j] - value))
        distances[j] = distance
        nearest[j] = min(nearest[j], distance)
        own = min(own, distance)
    return own


@kernel()
def lower_separations(codes: Array, bounds: Array, cumulative: bool, nearest: Array) -> None:
    """Lower nearest[k, i] to row i's separation under feature k, or if `cumulative` under features 0 to k.

    `codes` and `nearest` are (features, rows). Each pair of rows is visited once.
    """
    n_features, n_rows = codes.shape
    tile = np.empty((_TILE_ROWS, _TILE_OTHERS), codes.dtype)
    for c in range(len(bounds) - 2):
        end = bounds[c + 1]
        for left in range(end, n_rows, _TILE_OTHERS):
            right = min(left + _TILE_OTHERS, n_rows)
            for first in range(bounds[c], end, _TILE_ROWS):
                for k in range(n_features):
                    if k == 0 or not cumulative:
                        tile.fill(0)
                    others, theirs = codes[k, left:right], nearest[k, left:right]
                    for i in range(first, min(first + _TILE_ROWS, end)):
                        nearest[k, i] = _widen(tile[i - first], codes[k, i], others, theirs, nearest[k, i])


@kernel()
def close_pairs(feature: Array, bounds: Array, ceiling: Array) -> tuple[Array, Array, Array]:
    """List, per row i, the rows of other classes that `feature` puts closer than ceiling[i].

    Returns where each row's list starts, the listed rows and their distances.
    """
    n_rows = len(feature)
    starts = np.zeros(n_rows + 1, np.int64)
    capacity = 1
    for c in range(len(bounds) - 1):
        capacity += (bounds[c + 1] - bounds[c]) * (n_rows - bounds[c + 1] + bounds[c])
    # Only the pages that are written take memory.
    others, distances = np.empty(capacity, np.int32), np.empty(capacity, feature.dtype)
    count = 0
    for c in range(len(bounds) - 1):
        for i in range(bounds[c], bounds[c + 1]):
            for low, high in ((0, bounds[c]), (bounds[c + 1], n_rows)):
                for j in range(low, high):
                    others[count], distances[count] = j, abs(feature[i] - feature[j])
                    count += distances[count] < ceiling[i]
            starts[i + 1] = count
    return starts, others, distances


@kernel()
def narrow_pairs(starts: Array, others: Array, distances: Array, feature: Array, ceiling: Array) -> None:
    """Add a feature to the listed distances, and drop in place the pairs that reach the ceiling."""
    count = low = 0
    for i in range(len(feature)):
        high = starts[i + 1]
        for pair in range(low, high):
            j = others[pair]
            others[count], distances[count] = j, max(distances[pair], abs(feature[i] - feature[j]))
            count += distances[count] < ceiling[i]
        low, starts[i + 1] = high, count


@kernel()
def totals_with_each(starts: Array, others: Array, distances: Array, rows: Array, ceiling: Array) -> Array:
    """The sum of separations if each feature in turn joined the listed distances. `rows` is codes.T."""
    code = rows.dtype.type
    n_rows, n_features = rows.shape
    totals, nearest = np.zeros(n_features, np.int64), np.empty(n_features, rows.dtype)
    for i in range(n_rows):
        nearest.fill(ceiling[i])
        for pair in range(starts[i], starts[i + 1]):
            j, distance = others[pair], distances[pair]
            for k in range(n_features):
                gap = max(distance, code(rows[i, k] - rows[j, k]), code(rows[j, k] - rows[i, k]))
                nearest[k] = min(nearest[k], gap)
        for k in range(n_features):
            totals[k] += nearest[k]
    return totals
