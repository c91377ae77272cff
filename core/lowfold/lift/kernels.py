"""The compiled loops of LIFT.

Each row's sums run in a fixed order, so its answer has the same bits in any batch. BLAS's do not.
"""

from typing import TypeAlias

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel

Csr: TypeAlias = tuple[Array, Array, Array]  # int64 row starts, int32 columns, values

TILE = 256
_SPARSE_TILE = 128
_COMMON_ONE_IN = 16  # A vector of this many values costs about as much as one scattered value.
_HUGE = 1e308
_FUSED = {"contract"}
_SUMS = {"contract", "reassoc", "nsz", "nnan", "ninf"}


@kernel(fastmath=_FUSED, inline="always")
def _add_squares(total: float, a: tuple[float, ...], b: tuple[float, ...]) -> float:
    d0, d1, d2, d3 = a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]
    return total + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3


@kernel(inline="always")
def _four(row: Array, k: int) -> tuple[float, ...]:
    return row[k], row[k + 1], row[k + 2], row[k + 3]


@kernel(fastmath=_FUSED)
def dense_squares(rows: Array, tiles: Array, out: Array) -> None:
    """out[i, j] = |rows[i] - point j|^2, from differences, which do not cancel as dot products would.

    `tiles` is (tiles, columns * TILE): points by column, TILE at a time. Columns are a multiple of four, and
    four rows by four columns stay in registers.
    """
    n_rows, n_columns = rows.shape
    last = n_rows - 1
    sums = np.empty(4 * TILE, np.float32)
    for t in range(len(tiles)):
        width = min(TILE, out.shape[1] - t * TILE)
        lanes = min(TILE, (width + 63) // 64 * 64)
        for i in range(0, n_rows, 4):
            r0, r1, r2, r3 = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)], rows[min(i + 3, last)]
            sums.fill(0)
            for k in range(0, n_columns, 4):
                a0, a1, a2, a3 = _four(r0, k), _four(r1, k), _four(r2, k), _four(r3, k)
                block = tiles[t, k * TILE :]
                for j in range(lanes):
                    b = block[j], block[j + TILE], block[j + 2 * TILE], block[j + 3 * TILE]
                    sums[j] = _add_squares(sums[j], a0, b)
                    sums[j + TILE] = _add_squares(sums[j + TILE], a1, b)
                    sums[j + 2 * TILE] = _add_squares(sums[j + 2 * TILE], a2, b)
                    sums[j + 3 * TILE] = _add_squares(sums[j + 3 * TILE], a3, b)
            for r in range(min(4, n_rows - i)):
                source, target = sums[r * TILE :], out[i + r, t * TILE :]
                for j in range(width):
                    target[j] = source[j]


@kernel(fastmath=_FUSED)
def sparse_squares(rows: Csr, slots: Array, common: Array, rare: Csr, norms: Array, out: Array) -> None:
    """out[i, j] = |row i - point j|^2 for sparse rows, given the points' squared `norms`.

    A column's values over all points are a row of `rare`, or if slots[column] is not -1, that row of each
    tile of `common`. A tile stays in cache while all rows pass over it.
    """
    starts, columns, values = rows
    rare_starts, rare_points, rare_values = rare
    # Each row's values in common columns, padded with zeros to a multiple of four.
    size = len(values) + 3 * len(out)
    own_slots, own_values = np.zeros(size, np.uint32), np.zeros(size, np.float32)
    own_starts = np.zeros(len(out) + 1, np.int64)
    for i in range(len(out)):
        row, count, norm = out[i], own_starts[i], np.float32(0)
        for k in range(starts[i], starts[i + 1]):
            norm += values[k] * values[k]
        for j in range(len(row)):
            row[j] = norm + norms[j]
        for k in range(starts[i], starts[i + 1]):
            column, value = columns[k], np.float32(-2) * values[k]
            if slots[column] >= 0:
                own_slots[count], own_values[count] = slots[column], value
                count += 1
            for entry in range(rare_starts[column], rare_starts[column + 1]):
                row[np.uint32(rare_points[entry])] += value * rare_values[entry]
        own_starts[i + 1] = (count + 3) // 4 * 4
    lanes = common.shape[2]
    sums = np.empty(lanes, np.float32)
    for t in range(len(common)):
        tile = common[t]
        for i in range(len(out)):
            sums.fill(0)
            for k in range(own_starts[i], own_starts[i + 1], 4):
                (s0, s1, s2, s3), (v0, v1, v2, v3) = _four(own_slots, k), _four(own_values, k)
                for j in range(lanes):
                    sums[j] += v0 * tile[s0, j] + v1 * tile[s1, j] + v2 * tile[s2, j] + v3 * tile[s3, j]
            row = out[i, t * lanes : (t + 1) * lanes]
            for j in range(len(row)):
                row[j] = max(row[j] + sums[j], np.float32(0))


@kernel()
def by_column(points: Csr, n_columns: int) -> tuple[Array, Array, Csr, Array]:
    """Lay points out for `sparse_squares`."""
    starts, columns, values = points
    n_points = len(starts) - 1
    lanes = min(_SPARSE_TILE, n_points // 32 * 32 + 32)
    n_tiles = (n_points + lanes - 1) // lanes
    common_from = max(1, n_tiles * lanes // _COMMON_ONE_IN)
    ends, slots = np.zeros(n_columns + 1, np.int64), np.empty(n_columns, np.int32)
    for column in columns:
        ends[column + 1] += 1
    n_common = n_rare = 0
    for column in range(n_columns):
        size, ends[column + 1] = ends[column + 1], n_rare  # Each moves to its column's end as that fills.
        slots[column] = n_common if size >= common_from else -1
        n_common, n_rare = n_common + (size >= common_from), n_rare + size * (size < common_from)
    common, norms = np.zeros((n_tiles, n_common, lanes), np.float32), np.empty(n_points, np.float32)
    owners, rare = np.empty(n_rare, np.int32), np.empty(n_rare, np.float32)
    for point in range(n_points):
        norm, tile, lane = 0.0, common[point // lanes], point % lanes
        for k in range(starts[point], starts[point + 1]):
            column, value = columns[k], values[k]
            norm += value * value
            if slots[column] >= 0:
                tile[slots[column], lane] = value
            else:
                owners[ends[column + 1]], rare[ends[column + 1]] = point, value
                ends[column + 1] += 1
        norms[point] = norm
    return slots, common, (ends, owners, rare), norms


@kernel()
def roots_transposed(squares: Array, out: Array, first: int) -> None:
    """out[:, first : first + len(squares)] = sqrt(squares.T)"""
    for low in range(0, len(squares), 64):
        source = squares[low : low + 64]
        for j in range(len(out)):
            target = out[j, first + low :]
            for i in range(len(source)):
                target[i] = source[i, j]
            for i in range(len(source)):
                target[i] = np.sqrt(target[i])


@kernel(inline="always")
def _scaled(value: float, offset: float, factor: float, bound: float) -> float:
    departure = min(max(value - offset, -_HUGE), _HUGE)  # Finite, so that a factor of 0 gives 0.
    return min(max(departure * factor, -bound), bound)


@kernel()
def scale_dense(rows: Array, offset: Array, factor: Array, bound: Array, out: Array) -> None:
    """Shift, scale and clip."""
    for i in range(len(rows)):
        for k in range(len(offset)):
            out[i, k] = _scaled(rows[i, k], offset[k], factor[k], bound[k])


@kernel()
def scale_sparse(rows: Csr, offset: Array, factor: Array, bound: Array, shifted: Array) -> Csr:
    """Shift, scale and clip sorted sparse rows. The `shifted` columns get a value in every row."""
    starts, columns, values = rows
    size = len(values) + (len(starts) - 1) * len(shifted)
    new_starts = np.zeros(len(starts), np.int64)
    new_columns, new_values = np.empty(size, np.int32), np.empty(size, np.float32)
    count, end = 0, len(offset)
    for i in range(len(starts) - 1):
        k, s = starts[i], 0
        while k < starts[i + 1] or s < len(shifted):
            stored = columns[k] if k < starts[i + 1] else end
            forced = shifted[s] if s < len(shifted) else end
            column = min(stored, forced)
            value = values[k] if stored == column else 0.0
            k, s = k + (stored == column), s + (forced == column)
            value = _scaled(value, offset[column], factor[column], bound[column])
            new_columns[count], new_values[count] = column, value
            count += value != 0
        new_starts[i + 1] = count
    return new_starts, new_columns[:count], new_values[:count]


@kernel(fastmath=_SUMS)
def add_label_scores(squares: Array, weights: Array, starts: Array, scores: Array) -> None:
    """Add to each label's score the weighted distances to its centres, starts[label] to starts[label + 1]."""
    terms = np.empty(len(weights), np.float32)
    for i in range(len(scores)):
        for j in range(len(terms)):
            terms[j] = weights[j] * np.sqrt(squares[i, j])
        for label in range(len(starts) - 1):
            own, total = terms[starts[label] : starts[label + 1]], np.float32(0)
            for j in range(len(own)):
                total += own[j]
            scores[i, label] += total


@kernel(fastmath=_SUMS)
def add_products(rows: Array, weights: Array, scores: Array) -> None:
    """scores += rows @ weights.T"""
    for first in range(0, len(rows), 4):  # Four rows share each pass over the weights.
        for label in range(len(weights)):
            for i in range(first, min(first + 4, len(rows))):
                total = np.float32(0)
                for j in range(rows.shape[1]):
                    total += rows[i, j] * weights[label, j]
                scores[i, label] += total
