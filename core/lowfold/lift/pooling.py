"""Ridge regression for all labels at once, on Gaussians of the distances to all labels' centres.

The penalty is the norm of the fitted function, which makes it the Nystrom form of kernel ridge regression.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.compute import Map
from lowfold.lift.points import lay_out
from lowfold.lift.scorer import Pool, Scorer, gaussians, row_blocks, take_block

MAX_POOLED = 2_048
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)
GAMMA = 1.5
_BLOCK_ROWS = 1_024
_BLOCKS_IN_FLIGHT = 8
_JITTER = 1e-3  # Labels can have the same centre, which makes the kernel matrix singular.


def fit_pools(
    scorer: Scorer, X: Matrix, Y: csr_array, penalties: Sequence[float], parallel_map: Map
) -> list[Pool]:
    """One model per penalty, with targets of +1 and -1."""
    chosen = _best_of_each_label(scorer.starts)
    centres = scorer.centres[chosen]
    points = lay_out(centres)

    def moments(block: slice) -> tuple[Array, Array, Array]:
        units = gaussians(points.squares(take_block(X, block)), GAMMA).astype(np.float64)
        return units.T @ units, units.sum(axis=0), Y[block].T @ units

    gram, sums, cross = (
        np.zeros((len(chosen),) * 2),
        np.zeros(len(chosen)),
        np.zeros((Y.shape[1], len(chosen))),
    )
    blocks = list(row_blocks(X.shape[0], _BLOCK_ROWS))
    for group in row_blocks(len(blocks), _BLOCKS_IN_FLIGHT):
        for part in parallel_map(moments, blocks[group]):
            for total, addend in zip((gram, sums, cross), part, strict=True):
                total += addend
    means, shares = sums / X.shape[0], Y.sum(axis=0) / X.shape[0]
    gram -= np.outer(means, sums)
    cross = 2 * (cross - np.outer(shares, sums))
    kernel = gaussians(points.squares(centres), GAMMA) + _JITTER * np.eye(len(chosen))

    def solve(penalty: float) -> Pool:
        factor = np.linalg.cholesky(gram + penalty * kernel)
        weights = cho_solve((factor.T, False), cross.T, check_finite=False).T.astype(np.float32, order="C")
        return Pool(chosen, GAMMA, weights, 2 * shares - 1 - weights @ means)

    return list(parallel_map(solve, penalties))


def _best_of_each_label(starts: Array) -> Array:
    """At most MAX_POOLED centres: every label's first, then every label's second, and so on."""
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
    return np.sort(np.argsort(places, kind="stable")[:MAX_POOLED])
