"""Ridge regression for all labels at once, on Gaussians of the distances to all labels' centres.

The penalty is the norm of the fitted function, which makes it the Nystrom form of kernel ridge regression.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.compute import Map
from lowfold.lift.points import Points, lay_out, row_blocks, take_block
from lowfold.lift.scorer import Pool, Scorer, gaussians

MAX_POOLED = 2_048
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)
GAMMA = 1.5
_BLOCK_ROWS = 4_096
_BLOCKS_IN_FLIGHT = 8
_ROUNDING = 3e-8
_JITTER = 1e-3  # Labels can have the same centre, which makes the kernel matrix singular.


def fit_pools(
    scorer: Scorer, X: Matrix, Y: csr_array, penalties: Sequence[float], parallel_map: Map
) -> list[Pool]:
    """One model per penalty, with targets of +1 and -1."""
    chosen = _best_of_each_label(scorer.starts)
    centres = scorer.centres[chosen]
    points = lay_out(centres)
    kernel = gaussians(points.squares(centres), GAMMA)
    shares = Y.sum(axis=0) / X.shape[0]
    means, gram, cross = _moments(points, X, Y, shares, parallel_map)

    def solve(penalty: float) -> Pool:
        weights = _solve(gram + np.float32(penalty) * kernel, cross, penalty * _JITTER)
        return Pool(chosen, GAMMA, weights, 2 * shares - 1 - weights @ means)

    return list(parallel_map(solve, penalties))


def _moments(
    points: Points, X: Matrix, Y: csr_array, shares: Array, parallel_map: Map
) -> tuple[Array, Array, Array]:
    """The Gaussians' means, and their centred products with each other and with the targets."""
    n_rows = X.shape[0]
    # Subtracting a guess at the means first keeps float32 sums from cancelling.
    guess = gaussians(points.squares(X[np.arange(0, n_rows, -(-n_rows // 128))]), GAMMA).mean(axis=0)

    def sum_block(block: slice) -> list[Array]:
        units = gaussians(points.squares(take_block(X, block)), GAMMA)
        units -= guess
        return [units.sum(axis=0), units.T @ units, take_block(Y, block).T @ units]

    size = -(-n_rows // max(2, -(-n_rows // _BLOCK_ROWS)))
    blocks, totals = list(row_blocks(n_rows, size)), None
    for group in row_blocks(len(blocks), _BLOCKS_IN_FLIGHT):
        for parts in parallel_map(sum_block, blocks[group]):
            totals = (
                [np.add(t, part, out=t) for t, part in zip(totals, parts, strict=True)] if totals else parts
            )
    sums, gram, cross = totals or []
    gram -= np.outer(sums / n_rows, sums)
    return guess + sums.astype(np.float64) / n_rows, gram, 2 * (cross - np.outer(np.float32(shares), sums))


def _solve(matrix: Array, targets: Array, jitter: float) -> Array:
    """targets @ inverse(matrix + jitter I), with more jitter if rounding has left the matrix indefinite."""
    if not len(matrix):
        return targets
    diagonal = matrix.diagonal().copy()
    jitter = max(jitter, _ROUNDING * float(diagonal.sum()))
    while True:
        np.fill_diagonal(matrix, diagonal + jitter)
        _, weights, failure = lapack.sposv(matrix.T, targets.T, lower=True)
        if not failure:
            return np.ascontiguousarray(weights.T)
        jitter *= 10


def _best_of_each_label(starts: Array) -> Array:
    """At most MAX_POOLED centres: every label's first, then every label's second, and so on."""
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
    return np.sort(np.argsort(places, kind="stable")[:MAX_POOLED])
