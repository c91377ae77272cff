"""LIFT with FRR-RED, written plainly on scikit-learn and SciPy. It neither pools nor calibrates."""

from bisect import bisect_left
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import minmax_scale
from sklearn.svm import LinearSVC

from lowfold.arrays import Array, Matrix
from lowfold.lift.params import LIFTParams

_PARAMS = LIFTParams()


def _gamma(positives: Array, negatives: Array) -> float:
    distances = cdist(positives, negatives, "chebyshev")
    return (distances.min(axis=1).sum() + distances.min(axis=0).sum()) / sum(distances.shape)


def _gaps(values: Array, others: Array) -> float:
    """The summed distance from each value to the nearest of `others`, by sorting."""
    fence = np.concatenate([[-np.inf], np.sort(others), [np.inf]])
    above = np.searchsorted(fence, values)
    return np.minimum(fence[above] - values, values - fence[above - 1]).sum()


def _reduct(features: Array, positive: Array) -> Array:
    scaled = minmax_scale(features)
    P, N = scaled[positive], scaled[~positive]
    order = np.argsort([-_gaps(p, n) - _gaps(n, p) for p, n in zip(P.T, N.T, strict=True)])
    goal = _PARAMS.goal(_gamma(P, N))

    def prefix_gamma(size: int) -> float:
        return _gamma(P.take(order[:size], axis=1), N.take(order[:size], axis=1))

    return order[: bisect_left(range(1, len(order)), goal, key=prefix_gamma) + 1]


def _fit_label(X: Matrix, positive: Array) -> tuple[Array, LinearSVC] | None:
    m = int(np.ceil(_PARAMS.ratio * min(positive.sum(), (~positive).sum())))
    if m == 0:
        return None
    kmeans = KMeans(min(m, _PARAMS.max_label_centers // 2), n_init=1, random_state=0)
    centres = np.vstack([kmeans.fit(X[side]).cluster_centers_ for side in (positive, ~positive)])
    features = pairwise_distances(X, centres)
    kept = _reduct(features, positive)
    # LIFT's C is stated for distances of about 1.
    svm = LinearSVC(C=_PARAMS.C / np.median(features) ** 2, dual=False)
    return centres[kept], svm.fit(features[:, kept], positive)


class PlainLIFT:
    def fit(self, X: Matrix, Y: Array, n_jobs: int) -> Self:
        """Labels run in parallel processes, which is quicker than threads inside each library call."""
        self.labels = Parallel(n_jobs)(delayed(_fit_label)(X, positive) for positive in Y.T)
        return self

    def decision_function(self, X: Matrix) -> Array:
        scores = np.full((X.shape[0], len(self.labels)), -10.0)
        for label, fit in enumerate(self.labels):
            if fit:
                scores[:, label] = fit[1].decision_function(pairwise_distances(X, fit[0]))
        return scores
