"""The steps of a fit, from the caller's rows to a model."""

from dataclasses import replace

import numpy as np

from lowfold.algorithm import Progress, Shape
from lowfold.arrays import Array, Matrix
from lowfold.compute import Map
from lowfold.mmi.classifiers.selection import fit_classifier
from lowfold.mmi.columns import sample_size, sampled_width, standardise, take_rows, without_copies
from lowfold.mmi.mapping import MAX_UNITS, Mapping, Units
from lowfold.mmi.model import MMIModel, Scaling, Summary
from lowfold.mmi.params import MMIParams
from lowfold.mmi.presentation import influence, stable_rotation
from lowfold.mmi.sampling import Labelled, held_out, stratified_rows
from lowfold.mmi.search import orthonormal, rbf, stochastic
from lowfold.mmi.search.problem import Found, Problem
from lowfold.mmi.space import MAX_AXES, SKETCH_VALUES, filled


class Sample:
    """The rows that a fit sees, as the problem to solve. Its weights are on the standardised columns."""

    def __init__(self, X: Matrix, y: Array, priors: Array, params: MMIParams, map_: Map) -> None:
        rng = np.random.default_rng(params.random_state)
        rows = stratified_rows(y, sample_size(Shape(X.shape[0], X.shape[1], X.size, len(priors))), rng)
        self.columns, standard = standardise(take_rows(X, rows))
        data = Labelled(standard, y[rows].astype(np.intp), priors)
        if len(rows := without_copies(standard, data.y, rng)) < len(data.y):
            data = data.take(rows)
        spread = self.columns.spread[self.columns.spread > 0]
        self.problem = Problem(data, spread, held_out(data.y, rng), _scalings(params), params, rng, map_)

    def outputs(self, weights: Array, units: Units | None = None) -> Labelled:
        """The sample, projected. Far outliers stay clipped, so that they cannot upset the classifier."""
        data = self.problem.data
        return data.with_values(Mapping(self.columns.standard_mean, weights, units).apply(data.X))

    def mapping(self, weights: Array, units: Units | None = None) -> Mapping:
        """The same projection, of the caller's columns."""
        units = units and replace(units, basis=self.columns.to_weights(units.basis))
        return Mapping(self.columns.mean, self.columns.to_weights(weights), units)


def train(
    X: Matrix, y: Array, priors: Array, params: MMIParams, map_: Map, progress: Progress
) -> tuple[MMIModel, Array]:
    """Returns the model, and the criterion at each step."""
    progress(0.0, "preparing")
    sample = Sample(X, y, priors, params, map_)
    found, units = _search(replace(sample.problem, progress=progress).part(0.1, 0.85))
    sigma, spread = params.sigma or found.sigma, sample.columns.spread
    # Components that the rows do not span are zeros, or more orthonormal columns where those are due.
    widen = np.eye(found.weights.shape[1], params.n_components) * (sigma / found.sigma)
    mapping = sample.mapping(found.weights, units).times(widen)
    if params.orthonormal and found.scaling == "raw" and not units:
        mapping = replace(mapping, weights=filled(mapping.weights[:, : len(widen)], params.n_components))
    outputs = sample.outputs(found.weights, units)
    outputs = outputs.with_values(outputs.X @ widen)
    rotation = stable_rotation(mapping, outputs, spread)
    mapping, outputs = mapping.times(rotation), outputs.with_values(outputs.X @ rotation)

    progress(0.85, "fitting the classifier")
    classifier = fit_classifier(params.classifier, outputs, found.trial, params.random_state, map_)
    summary = Summary(
        criterion="shannon" if params.criterion == "auto" else params.criterion,
        start=found.start,
        scaling=found.scaling,
        sigma=float(sigma),
        ridge=float(found.ridge),
        steps=len(found.history),
        rows_used=len(outputs.y),
    )
    progress(1.0, "done")
    return MMIModel(mapping, classifier, influence(mapping, spread), summary), found.history


def _scalings(params: MMIParams) -> tuple[Scaling, ...]:
    if params.whiten == "auto":
        return ("raw", "standard") if params.orthonormal else ("standard", "relevance")
    return ("standard",) if params.whiten else ("raw",)


def _search(problem: Problem) -> tuple[Found, Units | None]:
    search = orthonormal.search if problem.params.orthonormal else stochastic.search
    if problem.params.mapping == "linear":
        return search(problem), None
    return rbf.bend(problem.part(0.25, 1.0), search(problem.part(0.0, 0.25)), search)


def fit_bytes(params: MMIParams, shape: Shape) -> int:
    """The input, the copies of the sample, its principal axes, the weights and the classifier's trials."""
    rows = min(shape.rows, sample_size(shape))
    axes = max(min(shape.columns, 2 * MAX_AXES), params.n_components)
    basis = min(shape.columns * axes, max(SKETCH_VALUES, shape.columns * 2 * (params.n_components + 32)))
    axes += 2 * MAX_UNITS * (params.mapping == "rbf")
    value_bytes = 8 if shape.stored_values == shape.rows * shape.columns else 16
    given = value_bytes * shape.stored_values + 64 * shape.rows
    trials = 100 * shape.classes * min(rows, max(6000, 4 * shape.classes))
    return given + rows * (20 * sampled_width(shape) + 20 * axes) + 48 * basis + 64 * axes**2 + trials + 2**26
