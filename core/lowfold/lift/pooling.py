"""Ridge regression for all labels at once, on the similarities to all labels' centres.

The penalty is the norm of the fitted function, which makes it the Nystrom form of kernel ridge regression.
"""

from collections.abc import Sequence
from functools import reduce
from operator import iadd

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.compute import Map
from lowfold.lift.blocks import map_in_waves, row_blocks, take_block
from lowfold.lift.points import Points, lay_out, mutual_squares
from lowfold.lift.scorer import Pool, Scorer, similarities

MAX_POOLED = 2_048
PENALTIES = (0.02, 0.1, 0.5, 2.5)
SHARE = 0.75
"""The pooled model's part in a score. The label's own SVM has the rest."""

_BLOCK_ROWS = 4_096
_BLOCKS_IN_FLIGHT = 8
_ROUNDING = 3e-8
_JITTER = 1e-3  # Labels can have the same centre, which makes the kernel matrix singular.


def pool_size(n_rows: int) -> int:
    """The most centres that are pooled. The cost grows with its square, and few rows gain little from it."""
    return min(max(MAX_POOLED // 2, n_rows // 4), MAX_POOLED)


def fit_pools(
    scorer: Scorer, X: Matrix, Y: csr_array, penalties: Sequence[float], parallel_map: Map
) -> list[Pool]:
    """One model per penalty, with targets of +SHARE and -SHARE."""
    chosen = _best_of_each_label(scorer.starts, pool_size(X.shape[0]))
    centres = scorer.centres[chosen]
    points = lay_out(centres)
    kernel = similarities(mutual_squares(centres))
    rates = Y.sum(axis=0) / X.shape[0]
    means, gram, cross = _moments(points, X, Y, rates, parallel_map)

    def solve(penalty: float) -> Pool:
        weights = _solve(gram, kernel, cross, penalty)
        return Pool(chosen, SHARE * weights, SHARE * (2 * rates - 1 - weights @ means))

    return list(parallel_map(solve, penalties))


def _moments(
    points: Points, X: Matrix, Y: csr_array, rates: Array, parallel_map: Map
) -> tuple[Array, Array, Array]:
    """The similarities' means, and their centred products with each other and with the targets."""
    n_rows = X.shape[0]
    # Subtracting a guess at the means first keeps float32 sums from cancelling.
    guess = similarities(points.squares(X[np.arange(0, n_rows, -(-n_rows // 128))])).mean(axis=0)

    def sum_block(block: slice) -> list[Array]:
        units = similarities(points.squares(take_block(X, block)))
        units -= guess
        return [units.sum(axis=0), units.T @ units, take_block(Y, block).T @ units]

    size = -(-n_rows // max(2, -(-n_rows // _BLOCK_ROWS)))
    parts = map_in_waves(parallel_map, sum_block, list(row_blocks(n_rows, size)), _BLOCKS_IN_FLIGHT)
    sums, gram, cross = reduce(lambda totals, part: list(map(iadd, totals, part)), parts)
    gram -= np.outer(sums / n_rows, sums)
    return guess + sums.astype(np.float64) / n_rows, gram, 2 * (cross - np.outer(np.float32(rates), sums))


def _solve(gram: Array, kernel: Array, targets: Array, penalty: float) -> Array:
    """targets @ inverse(gram + penalty kernel), with more jitter if rounding has left that indefinite."""
    if not len(gram):
        return targets
    jitter = max(penalty * _JITTER, _ROUNDING * float(gram.trace()))
    while True:
        matrix = np.float32(penalty) * kernel
        matrix += gram
        np.fill_diagonal(matrix, matrix.diagonal() + jitter)
        _, weights, failure = lapack.sposv(matrix.T, targets.T, lower=True, overwrite_a=True)
        if not failure:
            return np.ascontiguousarray(weights.T)
        jitter *= 10


def _best_of_each_label(starts: Array, limit: int) -> Array:
    """At most `limit` centres: every label's first, then every label's second, and so on."""
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
    return np.sort(np.argsort(places, kind="stable")[:limit])
