"""k-means from a matrix of squared distances between rows, which all labels of a small table share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.compute import Map, kernel
from lowfold.lift.blocks import row_blocks
from lowfold.lift.points import lay_out

SHARED_ROWS = 3_000
"""Up to here, all rows' distances to each other are measured once. Above, a sample's are."""

_SHARED_SAMPLE = 1_024
_ROWS_PER_CENTRE = 16
_MAX_PASSES = 3  # Two already give tighter clusters than Lloyd's method run to its end.
_FAR = 1e36
_SAME = 1e-6  # Scaled rows lie about 1 apart, and below this a squared distance is rounding.


class Clusters(NamedTuple):
    rows: Array  # cluster by cluster
    sizes: Array


class Clusterer:
    def __init__(self, X: Matrix, rng: np.random.Generator, parallel_map: Map) -> None:
        n_rows = X.shape[0]
        shared = _sample(np.arange(n_rows), n_rows if n_rows <= SHARED_ROWS else _SHARED_SAMPLE, rng)
        self._X = X
        self._places = np.full(n_rows, -1)
        self._places[shared] = np.arange(len(shared))
        self._squares = np.empty((len(shared),) * 2, np.float32)
        sample = X if len(shared) == n_rows else X[shared]

        def measure(block: slice) -> None:
            """These points against themselves and all later ones. Symmetry gives the rest."""
            later = slice(block.start, None)
            squares = lay_out(sample[block]).squares(sample[later])
            self._squares[later, block], self._squares[block, later] = squares, squares.T

        list(parallel_map(measure, row_blocks(len(shared), 256)))

    def clusters(self, rows: Array, count: int, rng: np.random.Generator) -> Clusters:
        """Split `rows`, or a sample of them, into `count` clusters, or one for each distinct row if fewer."""
        enough = min(max(_ROWS_PER_CENTRE * count, 512), 2_048)
        is_shared = self._places[rows] >= 0
        if np.count_nonzero(is_shared) >= min(enough, len(rows)):
            rows = _sample(rows[is_shared], enough, rng)
            squares, members = self._squares, self._places[rows]
        else:
            rows = _sample(rows, enough, rng)
            sample = self._X[rows]
            squares, members = lay_out(sample).squares(sample), np.arange(len(rows))
        order, sizes = _k_means(squares, members, rng.random(count))
        return Clusters(rows[order], sizes)

    def means(self, parts: Sequence[Clusters]) -> Matrix:
        rows, sizes = (np.concatenate(arrays, dtype=np.int32) for arrays in zip(*parts, strict=True))
        weights, starts = np.repeat(1 / sizes, sizes), np.cumsum(np.append(0, sizes), dtype=np.int32)
        return csr_array((weights, rows, starts), (len(sizes), self._X.shape[0]), np.float32) @ self._X


def _sample(rows: Array, size: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False, shuffle=False))


@kernel()
def _k_means(squares: Array, members: Array, draws: Array) -> tuple[Array, Array]:
    """Cluster some rows of `squares`. Returns places in `members`, cluster by cluster, and the sizes."""
    owners, count = _seed(squares, members, draws)
    if count > 1:
        _refine(squares, members, owners, count)
    sizes, ends, order = np.zeros(count, np.int64), np.zeros(count, np.int64), np.empty_like(owners)
    for owner in owners:
        sizes[owner] += 1
    for cluster in range(1, count):
        ends[cluster] = ends[cluster - 1] + sizes[cluster - 1]
    for i in range(len(owners)):
        order[ends[owners[i]]] = i
        ends[owners[i]] += 1
    return order, sizes


@kernel(fastmath={"reassoc", "nsz"})
def _seed(squares: Array, members: Array, draws: Array) -> tuple[Array, int]:
    """k-means++: draw seeds by squared distance from those so far, and give each member its nearest."""
    owners, nearest = np.zeros(len(members), np.int64), np.full(len(members), _FAR)
    total = _FAR * len(members)
    for cluster in range(len(draws)):
        seed, left = -1, draws[cluster] * total
        for i in range(len(members)):
            if nearest[i] > _SAME:
                seed, left = i, left - nearest[i]
                if left < 0:
                    break
        if seed < 0:
            return owners, cluster
        total, row = 0.0, squares[members[seed]]
        owners[seed], nearest[seed] = cluster, 0
        for i in range(len(members)):
            square = row[np.uint64(members[i])]
            owners[i] = cluster if square < nearest[i] else owners[i]
            nearest[i] = min(nearest[i], square)
            total += nearest[i]
    return owners, len(draws)


@kernel()
def _refine(squares: Array, members: Array, owners: Array, count: int) -> None:
    """Hartigan's method: move one member at a time to wherever that lowers the sum of squares.

    With S the member's summed squares to a cluster of size n and W that cluster's sum of squares, joining
    costs (S - W) / (n + 1) and leaving gains (S - W) / (n - 1). Lloyd's method stalls sooner on wide data.
    """
    sums = np.zeros((count, len(squares) + 16), np.float32)  # Padded so that rows do not share cache sets.
    sizes, within = np.zeros(count), np.zeros(count)
    for i in range(len(members)):
        _move(squares, members[i], sums, sizes, within, owners[i], 1)
    owner_of_row = np.zeros(len(squares), np.int32)
    for _ in range(_MAX_PASSES):
        for i in range(len(members)):
            owner_of_row[members[i]] = owners[i]
        cheapest = _cheapest_joins(sums, sizes, within, owner_of_row)
        moves = 0
        for i in range(len(members)):
            row, old = members[i], owners[i]
            if sizes[old] == 1 or sums[old, row] - within[old] <= cheapest[row] * (sizes[old] - 1):
                continue
            new, least = old, (sums[old, row] - within[old]) / (sizes[old] - 1) - _SAME
            for cluster in range(count):
                if sums[cluster, row] - within[cluster] < least * (sizes[cluster] + 1) and cluster != old:
                    new, least = cluster, (sums[cluster, row] - within[cluster]) / (sizes[cluster] + 1)
            if new != old:
                _move(squares, row, sums, sizes, within, old, -1)
                _move(squares, row, sums, sizes, within, new, 1)
                owners[i] = new
                moves += 1
        if moves * 100 <= len(members):
            return


@kernel()
def _cheapest_joins(sums: Array, sizes: Array, within: Array, owner_of_row: Array) -> Array:
    """Each row's least cost of joining another cluster. This vectorises, and spares most rows a scan."""
    cheapest = np.full(len(owner_of_row), 1e30, np.float32)
    for cluster in range(len(sums)):
        base, share = np.float32(within[cluster]), np.float32(1 / (sizes[cluster] + 1))
        for j in range(len(cheapest)):
            cost = (sums[cluster, j] - base) * share
            cheapest[j] = min(cheapest[j], np.float32(1e30) if owner_of_row[j] == cluster else cost)
    return cheapest


@kernel(inline="always")
def _move(
    squares: Array, row: int, sums: Array, sizes: Array, within: Array, cluster: int, sign: int
) -> None:
    """Let a row join (+1) or leave (-1) a cluster."""
    sizes[cluster] += sign
    within[cluster] += sign * (sums[cluster, row] - within[cluster]) / sizes[cluster]
    source, target = squares[row], sums[cluster]
    for j in range(len(source)):
        target[j] += np.float32(sign) * source[j]
