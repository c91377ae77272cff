"""The steps of a fit, from the caller's rows to a model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lowfold.algorithm import Progress, Shape
from lowfold.arrays import Array, Matrix
from lowfold.compute import Map
from lowfold.mmi.classifiers.selection import fit_classifier
from lowfold.mmi.columns import MAX_DENSIFIED, Columns, distinct_rows, sample_size, standardise, take_rows
from lowfold.mmi.mapping import Mapping, Units
from lowfold.mmi.model import MMIModel, Summary
from lowfold.mmi.params import MMIParams
from lowfold.mmi.presentation import influence, stable_rotation
from lowfold.mmi.sampling import Labelled, held_out, stratified_rows
from lowfold.mmi.search import orthonormal, rbf, stochastic
from lowfold.mmi.search.problem import Found, Problem
from lowfold.mmi.space import EXACT_WIDTH, SKETCH_VALUES, filled


class Sample(NamedTuple):
    """The rows that a fit sees."""

    X: Matrix  # as the caller gave them
    columns: Columns
    problem: Problem

    def outputs(self, mapping: Mapping) -> Labelled:
        return self.problem.data.with_values(mapping.apply(self.X))


def train(
    X: Matrix, y: Array, priors: Array, params: MMIParams, map_: Map, progress: Progress
) -> tuple[MMIModel, Array]:
    """Returns the model, and the criterion at each step."""
    progress(0.0, "preparing")
    sample = draw_sample(X, y, priors, params, map_)
    found, units = _search(replace(sample.problem, progress=progress).part(0.1, 0.85))
    sigma = params.sigma or found.sigma
    mapping = _mapping(sample.columns, found, units).times(
        np.eye(found.weights.shape[1]) * sigma / found.sigma
    )
    mapping = _widened(mapping, params)
    outputs = sample.outputs(mapping)
    rotation = stable_rotation(mapping, outputs, sample.columns.spread)
    mapping, outputs = mapping.times(rotation), outputs.with_values(outputs.X @ rotation)

    progress(0.85, "fitting the classifier")
    classifier = fit_classifier(params.classifier, outputs, found.trial, params.random_state, map_)
    summary = Summary(
        criterion=params.criterion if params.orthonormal else "shannon",
        start=found.start,
        scaling=found.scaling,
        sigma=float(sigma),
        ridge=float(found.ridge),
        steps=len(found.history),
        rows_used=len(outputs.y),
    )
    progress(1.0, "done")
    return MMIModel(mapping, classifier, influence(mapping, sample.columns.spread), summary), found.history


def draw_sample(X: Matrix, y: Array, priors: Array, params: MMIParams, map_: Map) -> Sample:
    rng = np.random.default_rng(params.random_state)
    rows = stratified_rows(y, sample_size(Shape(*X.shape, X.size, len(priors))), rng)
    X, y = take_rows(X, rows), y[rows]
    columns, standard = standardise(X)
    rows = distinct_rows(standard, y, rng)
    if len(rows) < len(y):
        X, standard, y = X[rows], standard[rows], y[rows]
    data, spread = Labelled(standard, y, priors), columns.spread[columns.spread > 0]
    problem = Problem(data, spread, held_out(y, rng), _scalings(params), params, rng, map_, lambda *_: None)
    return Sample(X, columns, problem)


def _scalings(params: MMIParams) -> tuple[str, ...]:
    if params.whiten == "auto":
        return ("raw", "standard") if params.orthonormal else ("standard", "relevance")
    return ("standard",) if params.whiten else ("raw",)


def _search(problem: Problem) -> tuple[Found, Units | None]:
    search = orthonormal.search if problem.params.orthonormal else stochastic.search
    if problem.params.mapping == "linear":
        return search(problem), None
    return rbf.bend(problem.part(0.25, 1.0), search(problem.part(0.0, 0.25)), search)


def _mapping(columns: Columns, found: Found, units: Units | None) -> Mapping:
    units = units and replace(units, basis=columns.to_weights(units.basis))
    return Mapping(columns.mean, columns.to_weights(found.weights), units)


def _widened(mapping: Mapping, params: MMIParams) -> Mapping:
    """Add the components that the rows do not span: zeros, or more orthonormal columns where those are due."""
    found, d = mapping.n_components, params.n_components
    if found == d:
        return mapping
    if params.orthonormal and params.whiten is False and not mapping.units:
        return replace(mapping, weights=filled(mapping.weights, d))
    return mapping.times(np.eye(found, d))


def fit_bytes(params: MMIParams, shape: Shape) -> int:
    """The input, the copies of the sample, its principal axes and the weights."""
    rows = min(shape.rows, sample_size(shape))
    width = shape.columns if shape.columns <= MAX_DENSIFIED else 1 + shape.stored_values // shape.rows
    axes = max(min(shape.columns, EXACT_WIDTH), params.n_components)
    basis = min(shape.columns * axes, max(SKETCH_VALUES, shape.columns * (params.n_components + 32)))
    axes += 2 * rbf.MAX_UNITS * (params.mapping == "rbf")
    value_bytes = 8 if shape.stored_values == shape.rows * shape.columns else 16
    given = value_bytes * shape.stored_values + 64 * shape.rows
    return given + rows * (20 * width + 20 * axes) + 48 * basis + 64 * axes**2 + 2**26
