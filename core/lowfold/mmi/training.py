"""The steps of a fit, from the caller's rows to a model."""

from dataclasses import replace

import numpy as np

from lowfold.algorithm import Progress, Shape
from lowfold.arrays import Array, Matrix
from lowfold.compute import Map
from lowfold.mmi.classifiers.selection import fit_classifier
from lowfold.mmi.columns import MAX_DENSIFIED, Columns, distinct_rows, sample_size, standardise, take_rows
from lowfold.mmi.mapping import Mapping
from lowfold.mmi.model import MMIModel, Summary
from lowfold.mmi.params import MMIParams
from lowfold.mmi.sampling import Labelled, held_out, stratified_rows
from lowfold.mmi.search import orthonormal, stochastic
from lowfold.mmi.search.problem import Found, Problem
from lowfold.mmi.space import SKETCH_VALUES, between_class


def train(
    X: Matrix, y: Array, priors: Array, params: MMIParams, map_: Map, progress: Progress
) -> tuple[MMIModel, Array]:
    """Returns the model, and the criterion at each step."""
    progress(0.0, "preparing")
    X, columns, problem = pose(
        X, y, priors, params, map_, lambda done, stage: progress(0.1 + 0.7 * done, stage)
    )
    paper = params.criterion in ("quadratic", "cauchy_schwarz")
    found = (orthonormal if paper else stochastic).search(problem)
    weights = columns.to_weights(found.weights)
    mapping = Mapping(columns.mean, np.pad(weights, [(0, 0), (0, params.n_components - weights.shape[1])]))
    influence = mapping.weights * columns.spread[:, None]
    progress(0.8, "fitting the classifier")
    outputs = problem.data.with_values(mapping.apply(X))
    classifier = fit_classifier(params.classifier, outputs, found.trial, params.random_state, map_)
    summary = Summary(
        criterion=params.criterion if paper else "shannon",
        start=found.start,
        scaling=found.scaling,
        sigma=float(found.sigma),
        ridge=float(found.ridge),
        steps=len(found.history),
        rows_used=X.shape[0],
    )
    progress(1.0, "done")
    influence = (influence / np.maximum(np.linalg.norm(influence, axis=0), 1e-300)).astype(np.float32)
    return MMIModel(mapping, classifier, influence, summary), found.history


def pose(
    X: Matrix, y: Array, priors: Array, params: MMIParams, map_: Map, progress: Progress
) -> tuple[Matrix, Columns, Problem]:
    """Draw the sample that a fit sees. Returns it as given, its columns' statistics, and as a problem."""
    rng = np.random.default_rng(params.random_state)
    width = X.shape[1] if isinstance(X, np.ndarray) or X.shape[1] <= MAX_DENSIFIED else 1 + X.nnz // len(y)
    rows = stratified_rows(y, sample_size(width, len(priors)), rng)
    X, y = take_rows(X, rows), y[rows]
    columns = standardise(X)
    rows = distinct_rows(columns.standard, y, rng)
    data = Labelled(take_rows(columns.standard, rows), y[rows], priors)
    spread = columns.spread[columns.spread > 0]
    return (
        take_rows(X, rows),
        columns,
        Problem(data, spread, held_out(data.y, rng), params, rng, map_, progress),
    )


def fit_bytes(params: MMIParams, shape: Shape) -> int:
    """The input, the copies of the sample, the principal axes and the weights."""
    dense = shape.stored_values >= shape.rows * shape.columns or shape.columns <= MAX_DENSIFIED
    width = shape.columns if dense else 1 + shape.stored_values // shape.rows
    rows = min(shape.rows, sample_size(width, shape.classes))
    axes = max(min(shape.columns, 1024), params.n_components) + 1024 * (params.mapping == "rbf")
    basis = min(shape.columns * axes, max(SKETCH_VALUES, shape.columns * (params.n_components + 64)))
    held = 12 * shape.stored_values + 64 * shape.rows
    return held + 28 * rows * width + 20 * rows * axes + 48 * basis + 64 * axes**2 + 2**27
