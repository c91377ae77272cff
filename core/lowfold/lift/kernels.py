"""The compiled loops of LIFT.

Each row's sums run in a fixed order, so its answer has the same bits in any batch. BLAS does not promise that.
"""

from typing import TypeAlias

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel

Csr: TypeAlias = tuple[Array, Array, Array]  # int64 row starts, int32 columns, values

TILE = 256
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

    A column's values over all points are common[slots[column]], or if that slot is -1, a row of `rare`.
    """
    starts, columns, values = rows
    rare_starts, rare_points, rare_values = rare
    products = np.empty(common.shape[1], np.float32)
    for i in range(len(out)):
        products.fill(0)
        norm = np.float32(0)
        for k in range(starts[i], starts[i + 1]):
            column, value, slot = columns[k], values[k], slots[columns[k]]
            norm += value * value
            if slot >= 0:
                for j in range(len(products)):
                    products[j] += value * common[slot, j]
            else:
                for entry in range(rare_starts[column], rare_starts[column + 1]):
                    products[np.uint32(rare_points[entry])] += value * rare_values[entry]
        for j in range(out.shape[1]):
            out[i, j] = max(norm + norms[j] - products[j] - products[j], np.float32(0))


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


@kernel()
def scale_sparse(rows: Csr, offset: Array, factor: Array, bound: Array, shifted: Array) -> Csr:
    """Shift, scale and clip sorted sparse rows. The `shifted` columns are stored in every row of the result."""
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
            value = min(max((value - offset[column]) * factor[column], -bound[column]), bound[column])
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
