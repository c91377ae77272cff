"""Chebyshev distances from each row to the nearest row of another class: its *separation*.

Features are non-negative integer codes, so that minima and maxima vectorise and sums are exact. Rows are
sorted by class, and class c holds rows bounds[c] to bounds[c + 1]. The casts to `code` stop numba from
widening each value to 64 bits.
"""

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel

_TILE = 1024  # Four rows of running distances stay in the first-level cache.
_LANES = 128


@kernel()
def encode(features: Array, lows: Array, highs: Array, rows: Array, top: int, codes: Array) -> None:
    """Spread each feature's range over 0 to `top` (eq. 5), for these `rows`. A constant one becomes 0."""
    for k in range(len(features)):
        low = np.float64(lows[k]) / 2  # Halved, so that no range overflows.
        width = np.float64(highs[k]) / 2 - low
        factor = top / width if width > 1e-290 else 0.0
        for i in range(len(rows)):
            codes[k, i] = (np.float64(features[k, np.uint64(rows[i])]) / 2 - low) * factor + 0.5


@kernel()
def _widen(distances: Array, at: int, value: int, other: int) -> int:
    code = distances.dtype.type
    distances[at] = distance = max(distances[at], code(value - other), code(other - value))
    return distance


@kernel()
def _lower_tile(codes: Array, low: int, high: int, others: Array, nearest: Array, theirs: Array) -> None:
    """Compare rows `low` to `high`, four at a time, with a tile of other rows."""
    distances = np.empty(4 * _TILE, codes.dtype)
    for i0 in range(low, high, 4):
        i1, i2, i3 = min(i0 + 1, high - 1), min(i0 + 2, high - 1), min(i0 + 3, high - 1)
        distances.fill(0)
        for k in range(len(codes)):
            v0, v1, v2, v3 = codes[k, i0], codes[k, i1], codes[k, i2], codes[k, i3]
            n0, n1, n2, n3 = nearest[k, i0], nearest[k, i1], nearest[k, i2], nearest[k, i3]
            values, lowest = others[k], theirs[k]
            for j in range(min(len(values), _TILE)):
                other = values[j]
                d0, d1 = _widen(distances, j, v0, other), _widen(distances, j + _TILE, v1, other)
                d2, d3 = (
                    _widen(distances, j + 2 * _TILE, v2, other),
                    _widen(distances, j + 3 * _TILE, v3, other),
                )
                n0, n1, n2, n3 = min(n0, d0), min(n1, d1), min(n2, d2), min(n3, d3)
                lowest[j] = min(lowest[j], min(min(d0, d1), min(d2, d3)))
            nearest[k, i0], nearest[k, i1], nearest[k, i2], nearest[k, i3] = n0, n1, n2, n3


@kernel()
def lower_separations(codes: Array, bounds: Array, nearest: Array) -> None:
    """Lower nearest[k, i] to row i's separation under features 0 to k. Each pair of rows is visited once.

    `codes` and `nearest` are (features, rows).
    """
    n_features, n_rows = codes.shape
    for c in range(len(bounds) - 2):
        for left in range(bounds[c + 1], n_rows, _TILE):
            width = min(_TILE, n_rows - left)
            # Repeats of the last row fill the vectors, and change no minimum.
            others = np.empty((n_features, (width + _LANES - 1) // _LANES * _LANES), codes.dtype)
            theirs = np.empty(others.shape, codes.dtype)
            for k in range(n_features):
                others[k, width:], theirs[k, width:] = codes[k, left + width - 1], 0
                _copy(codes[k, left:], others[k], width)
                _copy(nearest[k, left:], theirs[k], width)
            _lower_tile(codes, bounds[c], bounds[c + 1], others, nearest, theirs)
            for k in range(n_features):
                _copy(theirs[k], nearest[k, left:], width)


@kernel()
def _copy(source: Array, target: Array, count: int) -> None:
    for j in range(count):
        target[j] = source[j]


@kernel()
def single_totals(keys: Array, bits: int, counted: Array) -> Array:
    """The sum of separations under each feature alone, over the `counted` classes.

    Each row of `keys` is sorted, and holds a feature's codes above `bits` bits of class.
    """
    n_rows, mask = keys.shape[1], (1 << bits) - 1
    totals, below = np.zeros(len(keys), np.int64), np.empty(n_rows, np.int64)
    for k in range(len(keys)):
        row, other = keys[k], -mask
        below[0] = mask
        for i in range(1, n_rows):
            other = row[i - 1] >> bits if (row[i] ^ row[i - 1]) & mask else other
            below[i] = (row[i] >> bits) - other
        other, total = 2 * mask, below[-1] * counted[row[-1] & mask]
        for i in range(n_rows - 2, -1, -1):
            other = row[i + 1] >> bits if (row[i] ^ row[i + 1]) & mask else other
            total += min(below[i], other - (row[i] >> bits)) * counted[row[i] & mask]
        totals[k] = total
    return totals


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
    others, distances = np.empty(capacity, np.uint32), np.empty(capacity, feature.dtype)
    count = 0
    for c in range(len(bounds) - 1):
        for i in range(bounds[c], bounds[c + 1]):
            value, limit = feature[i], ceiling[i]
            for low, high in ((0, bounds[c]), (bounds[c + 1], n_rows)):
                for j in range(low, high):
                    distance = abs(value - feature[np.uint64(j)])
                    others[np.uint64(count)], distances[np.uint64(count)] = j, distance
                    count += distance < limit
            starts[i + 1] = count
    return starts, others, distances


@kernel()
def narrow_pairs(starts: Array, others: Array, distances: Array, feature: Array, ceiling: Array) -> None:
    """Add a feature to the listed distances, and drop in place the pairs that reach the ceiling."""
    count = low = 0
    for i in range(len(feature)):
        high, value, limit = starts[i + 1], feature[i], ceiling[i]
        for pair in range(low, high):
            j = others[np.uint64(pair)]
            distance = max(distances[np.uint64(pair)], abs(value - feature[j]))
            others[np.uint64(count)], distances[np.uint64(count)] = j, distance
            count += distance < limit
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


@kernel()
def totals_without_each(codes: Array, bounds: Array, counted: Array) -> Array:
    """The sum of separations without each feature in turn: a pair's widest gap gives way to its second."""
    code = codes.dtype.type
    n_features, n_rows = codes.shape
    totals, nearest = np.zeros(n_features, np.int64), np.empty(n_features, np.int64)
    first, second = np.empty(n_rows, codes.dtype), np.empty(n_rows, codes.dtype)
    for c in range(len(counted)):
        n_others = n_rows - bounds[c + 1] + bounds[c]
        others = np.empty((n_features, n_others), codes.dtype)
        for k in range(n_features):
            _copy(codes[k], others[k], bounds[c])
            _copy(codes[k, bounds[c + 1] :], others[k, bounds[c] :], n_rows - bounds[c + 1])
        for i in range(bounds[c], bounds[c + 1] if counted[c] else 0):
            first.fill(0)
            second.fill(0)
            for k in range(n_features):
                value, values = codes[k, i], others[k]
                for j in range(n_others):
                    gap = max(code(value - values[j]), code(values[j] - value))
                    first[j], second[j] = max(first[j], gap), max(second[j], min(first[j], gap))
            closest = first[0]
            for j in range(n_others):
                closest = min(closest, first[j])
            nearest.fill(closest)
            for j in range(n_others):
                if second[j] < closest:
                    for k in range(n_features):
                        if abs(codes[k, i] - others[k, j]) == first[j]:
                            nearest[k] = min(nearest[k], second[j])
            for k in range(n_features):
                totals[k] += nearest[k]
    return totals
