"""k-means from a matrix of squared distances between rows, which all labels of a small table share."""

import numpy as np
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.compute import Map, kernel
from lowfold.lift.points import lay_out

SHARED_ROWS = 3_000
_MAX_PASSES = 10
_SAME = 1e-6  # Scaled rows lie about 1 apart, and below this a squared distance is rounding.


class Clusterer:
    def __init__(self, X: Matrix, parallel_map: Map) -> None:
        self._X = X
        self._shared = None
        if X.shape[0] <= SHARED_ROWS:
            points = lay_out(X)
            blocks = (X[low : low + 256] for low in range(0, X.shape[0], 256))
            self._shared = np.concatenate(list(parallel_map(points.squares, blocks)))

    def clusters(self, rows: Array, count: int, rng: np.random.Generator) -> list[Array]:
        """Split `rows`, or a sample of them, into `count` clusters; fewer if there are fewer distinct rows."""
        if self._shared is None and len(rows) > (size := int(np.clip(16 * count, 512, max(2048, 2 * count)))):
            rows = np.sort(rng.choice(rows, size, replace=False))
        if count == 1:
            return [rows]
        if self._shared is None:
            sample = self._X[rows]
            squares, members = lay_out(sample).squares(sample), np.arange(len(rows))
        else:
            squares, members = self._shared, rows
        owners = _seed(squares, members, rng.random(count))
        _refine(squares, members, owners, owners.max() + 1)
        return np.split(rows[np.argsort(owners, kind="stable")], np.cumsum(np.bincount(owners))[:-1])

    def means(self, clusters: list[Array]) -> Matrix:
        sizes = np.array([len(cluster) for cluster in clusters])
        weights = np.repeat(1 / sizes, sizes).astype(np.float32)
        members, starts = np.concatenate(clusters, dtype=np.int32), np.cumsum([0, *sizes], dtype=np.int32)
        return csr_array((weights, members, starts), (len(sizes), self._X.shape[0])) @ self._X


@kernel()
def _seed(squares: Array, members: Array, draws: Array) -> Array:
    """k-means++: draw seeds by squared distance from those so far, and give each member its nearest."""
    owners, nearest = np.zeros(len(members), np.int64), np.full(len(members), 1e30)
    total = 1e30 * len(members)
    for cluster in range(len(draws)):
        seed, left = -1, draws[cluster] * total
        for i in range(len(members)):
            if nearest[i] > _SAME and left >= 0:
                seed, left = i, left - nearest[i]
        if seed < 0:
            break
        total, row = 0.0, squares[members[seed]]
        for i in range(len(members)):
            square = 0.0 if i == seed else row[members[i]]
            if square < nearest[i]:
                owners[i], nearest[i] = cluster, square
            total += nearest[i]
    return owners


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
    for _ in range(_MAX_PASSES):
        moves = 0
        for i in range(len(members)):
            row, old = members[i], owners[i]
            if sizes[old] == 1:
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
def _move(
    squares: Array, row: int, sums: Array, sizes: Array, within: Array, cluster: int, sign: int
) -> None:
    """Let a row join (+1) or leave (-1) a cluster."""
    sizes[cluster] += sign
    within[cluster] += sign * (sums[cluster, row] - within[cluster]) / sizes[cluster]
    for j in range(len(squares)):
        sums[cluster, j] += np.float32(sign) * squares[row, j]
