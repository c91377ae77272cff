"""PCA and LDA beside the projection: as baselines for its metrics, and in its plots."""

import numpy as np

from lowfold.algorithm import Prediction
from lowfold.arrays import Array, Matrix
from lowfold.compute import thread_map
from lowfold.mmi.classifiers.selection import fit_classifier
from lowfold.mmi.estimator import MMIProjection
from lowfold.mmi.sampling import Split, stratified_rows
from lowfold.mmi.space import between_class, discriminant_axes
from lowfold.mmi.training import Sample

PLOT_ROWS = 3000
PLOT_COLUMNS = 64
PLOT_STEPS = 500


def baselines(estimator: MMIProjection, X: Matrix, y: Array, held_out: Matrix) -> dict[str, Prediction]:
    """What the estimator's classifier predicts after PCA and after LDA, both on standardised columns."""
    params = estimator.checked_params()
    priors = estimator.class_shares(np.arange(y.max() + 1), y)
    predictions = {}
    with thread_map(estimator.n_jobs) as map_:
        sample = Sample(X, y, priors, params, map_)
        for name, (weights, trial) in _classical(sample, params.n_components).items():
            outputs = sample.outputs(weights)
            classifier = fit_classifier(params.classifier, outputs, trial, params.random_state, map_)
            predictions[name] = classifier.predict(sample.mapping(weights).apply(held_out))
    return predictions


def plot_sample(estimator: MMIProjection, X: Matrix, y: Array) -> dict[str, Array]:
    """The arrays behind the plots, for a stratified sample of about 3,000 rows that has every class.

    classes         (n,) int32: each row's class index
    mmi             (n, min(d, 4)) float64: the leading output columns
    pca, lda        (n, 1 or 2) float64: the same rows under PCA and LDA of the standardised columns
    history         (up to 500,) float64: the criterion as the optimiser went; higher is better
    history_steps   (the same,) int32: the step of each of those values
    weight_columns  (up to 64,) int32: indices of the most influential input columns, strongest first
    weights         (the same, min(d, 4)) float32: their influence on each output column, from -1 to 1
    """
    params, model = estimator.checked_params().model_copy(update={"n_components": 2}), estimator.model_
    rows = stratified_rows(y, PLOT_ROWS, np.random.default_rng(params.random_state))
    shown = X[rows]
    with thread_map(1) as map_:
        sample = Sample(X, y, model.classifier.priors, params, map_)
        views = {name: sample.mapping(W).apply(shown) for name, (W, _) in _classical(sample, 2).items()}
    influence = model.influence[:, :4]
    strongest = np.argsort(-np.abs(influence).max(axis=1), kind="stable")[:PLOT_COLUMNS]
    spans = np.array_split(np.arange(estimator.n_iter_), min(PLOT_STEPS, estimator.n_iter_))
    return views | {
        "classes": y[rows].astype(np.int32),
        "mmi": model.transform(shown)[:, :4].copy(),
        "history": np.array([estimator.history_[span].mean() for span in spans]),
        "history_steps": np.array([span[-1] for span in spans], np.int32),
        "weight_columns": strongest.astype(np.int32),
        "weights": influence[strongest],
    }


def _classical(sample: Sample, d: int) -> dict[str, tuple[Array, Split]]:
    """Each method's weights, and a trial for choosing its classifier."""
    space = sample.problem.space("standard")
    split = Split.of(space.data, sample.problem.held)
    lda, trial = (
        discriminant_axes(between_class(data), space.shrunk_variances, d) for data in (space.data, split.fit)
    )
    pca = np.eye(len(lda), min(d, len(lda)))
    return {
        "pca": (space.basis @ pca, split.projected(pca)),
        "lda": (space.basis @ lda, split.projected(trial)),
    }
