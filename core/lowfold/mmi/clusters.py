"""k-means within each class, which places both the LVQ prototypes and the Gaussian units."""

from typing import NamedTuple

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.mmi.gaussian import VECTOR_MATH, squared_distances
from lowfold.mmi.sampling import Labelled, ranks_in_class

ROWS_PER_CENTRE = 40  # More rows than this hardly move a centre.


class Clusters(NamedTuple):
    centres: Array  # (centres, d) float32, sorted by class
    classes: Array  # (centres,)
    errors: Array  # squared distances of rows to their centres


def class_clusters(data: Labelled, per_class: Array, rng: np.random.Generator) -> Clusters:
    """Cluster float32 rows. No entry of `per_class` may exceed that class's rows."""
    ranks = ranks_in_class(data.y, rng)
    used = np.flatnonzero(ranks < ROWS_PER_CENTRE * per_class[data.y])
    data = data.take(used[np.lexsort((ranks[used], data.y[used]))])
    centres = np.empty((per_class.sum(), data.X.shape[1]), np.float32)
    errors = np.empty(len(data.y), np.float32)
    _cluster_each(data.X, np.cumsum(data.counts), centres, np.cumsum(per_class), errors)
    return Clusters(centres, np.repeat(np.arange(len(per_class)), per_class), errors)


@kernel(fastmath=VECTOR_MATH)
def _cluster_each(X: Array, row_ends: Array, centres: Array, centre_ends: Array, errors: Array) -> None:
    """MacQueen's online k-means on each class's shuffled rows: one call, where a library needs one each."""
    d = X.shape[1]
    first_row = first = 0
    for c in range(len(row_ends)):
        m = centre_ends[c] - first
        own, seen, distances = np.empty((d, m), np.float32), np.empty(m), np.empty(m, np.float32)
        for j in range(m):
            for k in range(d):
                own[k, j] = X[first_row + j, k]
        for _ in range(3):
            seen[:] = 0
            for i in range(first_row, row_ends[c]):
                squared_distances(X[i], own, distances)
                nearest = 0
                for j in range(m):
                    nearest = j if distances[j] < distances[nearest] else nearest
                errors[i] = distances[nearest]
                seen[nearest] += 1
                for k in range(d):
                    own[k, nearest] += (X[i, k] - own[k, nearest]) / (seen[nearest] + 0.5)
        for j in range(m):
            for k in range(d):
                centres[first + j, k] = own[k, j]
        first_row, first = row_ends[c], centre_ends[c]
