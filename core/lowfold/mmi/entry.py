"""MMI's entry in the catalogue of algorithms."""

import numpy as np

from lowfold.algorithm import Algorithm
from lowfold.mmi.comparison import baselines, plot_sample
from lowfold.mmi.estimator import MMIProjection
from lowfold.mmi.mapping import Mapping, Units
from lowfold.mmi.model import MMIModel
from lowfold.mmi.onnx_graph import to_onnx
from lowfold.mmi.params import MMIParams, check
from lowfold.mmi.training import fit_bytes


def warm_up() -> None:
    """Input is copied to one type and layout, so each kernel has one signature. These fits call them all."""
    y = np.arange(64) % 2
    X = np.random.default_rng(0).standard_normal((64, 3)) + y[:, None]
    for settings in (
        MMIParams(criterion="shannon", mapping="rbf", classifier="lvq", whiten=True, max_iter=1),
        MMIParams(criterion="quadratic", classifier="knn", whiten=True, max_iter=1),
        MMIParams(criterion="shannon", classifier="polynomial", whiten=True, max_iter=1),
    ):
        MMIProjection(**settings.model_dump(), n_jobs=1).fit(X, y).predict(X)
    # A fit keeps its units only if they help.
    one = np.ones((1, 1))
    Mapping(one[0], one, Units(one, one, one)).apply(one)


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
