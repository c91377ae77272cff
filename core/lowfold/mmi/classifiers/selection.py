"""Choosing a classifier, its size and its calibration, on rows that the projection did not see."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import Map
from lowfold.mmi.classifiers.base import Scorer
from lowfold.mmi.classifiers.calibrated import Classifier, normalise
from lowfold.mmi.classifiers.knn import KNN
from lowfold.mmi.classifiers.lvq import LVQ, MAX_PROTOTYPES
from lowfold.mmi.classifiers.polynomial import Polynomial
from lowfold.mmi.sampling import Labelled, Split, first_good

Recipe: TypeAlias = Callable[[Labelled, np.random.Generator], Scorer]

CONFIDENCES = np.array([1.0, 1.3, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.03], np.float32)
FEW_IN_CLASS = 64  # Training would fit a boundary to the noise in so few rows.
KNN_FROM_ROWS = 400  # With fewer, the held-out rows cannot show that neighbours are better.


class _Trial(NamedTuple):
    confidence: float
    gains: Array  # minus the Brier score of each held-out row


def fit_classifier(kind: str, data: Labelled, trial: Split, seed: int, map_: Map) -> Classifier:
    """Fit to projected rows. `trial` is a projection fitted without its held-out rows, applied to both."""
    recipes = _recipes(kind, data)
    trial_unit = _unit(trial.fit.X)
    points = trial.mapped(lambda Y: normalise(np.array(Y, np.float64, order="C"), trial_unit))
    trials = list(map_(lambda recipe: _try(recipe, points, seed), recipes))
    best = first_good([trial.gains for trial in trials], points.held.weights)
    unit = _unit(data.X)
    scorer = recipes[best](data.with_values(normalise(data.X, unit)), np.random.default_rng(seed))
    return Classifier(scorer, data.priors, unit, trials[best].confidence)


def _recipes(kind: str, data: Labelled) -> list[Recipe]:
    """The candidates, cheapest at prediction first."""
    (rows, d), classes = data.X.shape, len(data.priors)
    if kind == "polynomial":
        return [partial(Polynomial.fit, degree=degree) for degree in Polynomial.degrees(d, classes)]
    knn: list[Recipe] = [partial(KNN.fit, neighbours=k) for k in (6, 30)]
    if kind == "knn":
        return knn[::-1]  # Where they tie, more neighbours give smoother probabilities.
    most = min(rows // 12, 64 * classes, MAX_PROTOTYPES // 2 if d <= 2 else MAX_PROTOTYPES)
    sizes = [classes, *(size // 32 * 32 or size for size in (most // 4, most) if size >= 3 * classes)]
    lvq: list[Recipe] = [partial(LVQ.fit, size=size) for size in sizes]
    if data.counts.min() < FEW_IN_CLASS:
        lvq.insert(0, LVQ.at_means)
    return lvq + knn if kind == "auto" and rows >= KNN_FROM_ROWS else lvq


def _unit(Y: Array) -> float:
    sizes = np.abs(Y).max(axis=1)
    return max(float(max(np.median(sizes), sizes.mean() / 2) or 1), 1e-300)


def _try(recipe: Recipe, points: Split, seed: int) -> _Trial:
    scores = recipe(points.fit, np.random.default_rng(seed)).scores(points.held.X)
    scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -1e4).T.astype(np.float32, order="C")
    own, weights = (points.held.y, np.arange(len(points.held.y))), points.held.weights

    def probabilities(confidence: float) -> Array:
        odds = np.exp(np.maximum(confidence * scores, -30))
        return odds / odds.sum(axis=0)

    losses = [-weights @ np.log(probabilities(confidence)[own] + 1e-6) for confidence in CONFIDENCES]
    # The second term is a prior that holds the confidence near 1 when the rows are few.
    confidence = float(CONFIDENCES[np.argmin(losses + np.log(CONFIDENCES) ** 2 / len(weights))])
    errors = probabilities(confidence)
    errors[own] -= 1
    return _Trial(confidence, -np.square(errors).sum(axis=0))
