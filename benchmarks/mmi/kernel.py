"""Quadratic MI and its gradient over all of Landsat's pairs, beside NumPy with `cdist`."""

from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import harness
from benchmarks.mmi import sets
from lowfold.arrays import Array
from lowfold.compute import Map, thread_map
from lowfold.mmi.sampling import Labelled
from lowfold.mmi.search.orthonormal import Objective


def run(data: Path) -> None:
    X, labels, _, _ = sets.public(data, "landsat")
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), np.unique(labels, return_inverse=True)[1]
    with thread_map(None) as map_:
        rows = [_measure(X, y, d, map_) for d in (1, 2, 4)]
    header = ["d", "NumPy + cdist, ms", "lowfold, ms", "ratio", "relative error"]
    harness.table(f"Value and gradient, {len(y):,} rows", header, rows)
    harness.target("least ratio to NumPy + cdist", min(row[3] for row in rows), at_least=15)
    harness.target("largest relative error", max(row[4] for row in rows), at_most=1e-4)


def _measure(X: Array, y: Array, d: int, map_: Map) -> list[float]:
    """Both sides prepare what depends on the classes alone, outside the timing."""
    rng, n, sigma = np.random.default_rng(0), len(y), 0.5
    W = np.linalg.qr(rng.standard_normal((X.shape[1], d))).Q
    shares = np.bincount(y) / n
    M = ((y[:, None] == y) + shares @ shares - shares[y] - shares[y, None]) / n**2

    def with_numpy() -> tuple[float, Array]:
        Y = X @ W
        terms = cdist(Y, Y, "sqeuclidean")
        terms *= -1 / (4 * sigma**2)
        np.exp(terms, out=terms)
        terms *= M
        sums = terms.sum(axis=1)
        return sums.sum(), X.T @ (terms @ Y - sums[:, None] * Y) / sigma**2

    objective = Objective("quadratic", Labelled(X.astype(np.float32), y, shares), n, 1, rng, map_)
    (value, gradient), (our_value, our_gradient) = with_numpy(), objective(W, sigma)
    error = max(abs(our_value / value - 1), np.abs(our_gradient - gradient).max() / np.abs(gradient).max())
    theirs, ours = harness.best_time(with_numpy, 5), harness.best_time(lambda: objective(W, sigma), 20)
    return [d, 1e3 * theirs, 1e3 * ours, theirs / ours, float(error)]
