"""MMI's entry in the catalogue of algorithms."""

import numpy as np

from lowfold.algorithm import Algorithm
from lowfold.mmi.comparison import baselines, plot_sample
from lowfold.mmi.estimator import MMIProjection
from lowfold.mmi.model import MMIModel
from lowfold.mmi.onnx_graph import to_onnx
from lowfold.mmi.params import MMIParams, check
from lowfold.mmi.training import fit_bytes


def warm_up() -> None:
    """Each kernel has one signature, and this fit, with its quadratic start and kNN trial, calls them all."""
    X, y = np.random.default_rng(0).standard_normal((64, 6)), np.arange(64) % 2
    for criterion, classifier in (("quadratic", "knn"), ("shannon", "lvq")):
        MMIProjection(criterion=criterion, classifier=classifier, max_iter=2, n_jobs=1).fit(X, y).predict(X)


ALGORITHM = Algorithm(
    name="mmi",
    summary="A projection to a few columns that keeps the most information about one class per row.",
    multilabel=False,
    params=MMIParams,
    estimator=MMIProjection,
    fitted=MMIModel,
    check=check,
    fit_bytes=fit_bytes,
    baselines=baselines,
    plot_sample=plot_sample,
    warm_up=warm_up,
    to_onnx=to_onnx,
)
