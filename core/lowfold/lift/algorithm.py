"""LIFT's entry in the catalogue."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowfold.algorithm import Algorithm, Prediction, Shape
from lowfold.arrays import Array, Matrix
from lowfold.compute import thread_count
from lowfold.lift.clustering import SHARED_ROWS
from lowfold.lift.estimator import LIFTClassifier
from lowfold.lift.labels import SPARSE_VALUES, working_memory
from lowfold.lift.model import LIFTModel
from lowfold.lift.params import LIFTParams
from lowfold.lift.pooling import pool_size
from lowfold.lift.scaling import SPARSE_BELOW
from lowfold.lift.training import check_size

_CURVE_POINTS = 48


def _check(params: LIFTParams, shape: Shape) -> None:
    check_size(params, shape.rows, shape.classes)


def _fit_bytes(params: LIFTParams, shape: Shape) -> int:
    per_label = min(params.max_label_centers, params.max_centers, int(params.ratio * shape.rows) + 2)
    centres = min(params.max_centers, per_label * shape.classes)
    is_sparse = shape.stored_values < SPARSE_BELOW * shape.rows * shape.columns
    data = 48 * shape.stored_values if is_sparse else 8 * (shape.stored_values + shape.rows * shape.columns)
    model = 48 * min(SPARSE_VALUES, centres * shape.columns) if is_sparse else 16 * centres * shape.columns
    pairs = 8 * min(shape.rows, SHARED_ROWS) ** 2
    group, at_once = working_memory(shape.rows, per_label, centres)
    working = min(thread_count(None), shape.classes, at_once) * group
    pooled = min(centres, pool_size(shape.rows)) * params.pooling
    pooling = 8 * pooled * (12 * pooled + 14 * shape.classes)
    calibration = 200 * min(shape.rows, 2_000) * shape.classes
    return data + model + pairs + working + pooling + calibration


def _baselines(estimator: LIFTClassifier, X: Matrix, y: Any, held_out: Matrix) -> dict[str, Prediction]:
    """The same parameters but for the reduction, which shows what that costs."""
    if estimator.reduction == "none":
        return {}
    unreduced = LIFTClassifier(**estimator.get_params() | {"reduction": "none"})
    return {"unreduced_lift": unreduced.fit(X, y).model_.predict(held_out)}


def _plot_sample(estimator: LIFTClassifier, X: Matrix, y: Any) -> dict[str, Array]:
    """Each label's curve of gamma against the number of features kept. An unlearned label's are all 0.

    "curve_features" and "curve_gamma" are (labels, 48): rising counts of features, from 1 to all and with
    repeats on a short curve, and gamma at each. "cut_features" and "cut_gamma" are (labels,): the point of
    the curve at which the reduct ends.
    """
    counts = np.zeros((len(estimator.reducts_), _CURVE_POINTS), np.int64)
    gammas, cuts, cut_gammas = np.zeros(counts.shape), np.zeros(len(counts), np.int64), np.zeros(len(counts))
    for label, reduct in enumerate(estimator.reducts_):
        if reduct:
            steps = np.linspace(1, len(reduct.curve), _CURVE_POINTS - 1).round()
            counts[label] = np.sort(np.append(steps, reduct.size))
            gammas[label] = reduct.curve[counts[label] - 1]
            cuts[label], cut_gammas[label] = reduct.size, reduct.curve[reduct.size - 1]
    return {"curve_features": counts, "curve_gamma": gammas, "cut_features": cuts, "cut_gamma": cut_gammas}


def _warm_up() -> None:
    rng = np.random.default_rng(0)
    dense = rng.random((40, 12))
    Y = csr_array(dense[:, :1] > 0.5)
    for X, reduction in zip((dense, dense * (dense > 0.85)), ("frr_red", "frs"), strict=True):
        LIFTClassifier(0.3, reduction=reduction, n_jobs=1).fit(X, Y).model_.predict(X)


ALGORITHM = Algorithm(
    name="lift",
    summary="Multi-label classifier on label-specific features, reduced by fuzzy-rough dependency.",
    multilabel=True,
    params=LIFTParams,
    estimator=LIFTClassifier,
    fitted=LIFTModel,
    check=_check,
    fit_bytes=_fit_bytes,
    baselines=_baselines,
    plot_sample=_plot_sample,
    warm_up=_warm_up,
)
