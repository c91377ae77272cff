"""A polynomial in the projected coordinates for each class."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.errors import InvalidModelError
from lowfold.mmi.classifiers.base import REACH
from lowfold.mmi.gaussian import VECTOR_MATH
from lowfold.mmi.sampling import Labelled, subsample
from lowfold.mmi.stored import bounded
from lowfold.state import State

MAX_DEGREE = 4
MAX_TERMS = 800
MAX_COEFFICIENTS = 20_000


@dataclass(frozen=True)
class Polynomial:
    name: ClassVar[str] = "polynomial"
    factors: Array  # (terms, degree) int32: the coordinates that each term multiplies; d stands for 1
    coefficients: Array  # (terms, classes)
    box: Array  # (2, d): points are clipped to the training rows' range, beyond which polynomials run wild

    @classmethod
    def fit(cls, data: Labelled, rng: np.random.Generator, degree: int) -> Self:
        data = subsample(data, max(6000, 4 * len(data.priors)), rng)
        d = data.X.shape[1]
        factors = np.array(list(combinations_with_replacement(range(d + 1), degree)), np.int32)
        low, high = np.quantile(data.X.astype(np.float64), [0.02, 0.98], axis=0)
        box = np.clip([2 * low - high, 2 * high - low], data.X.min(axis=0), data.X.max(axis=0))
        terms = _terms(data.X, factors, box)
        return cls(factors, _logistic_regression(data.with_values(terms)), box)

    @staticmethod
    def degrees(d: int, classes: int) -> list[int]:
        most = min(MAX_TERMS, MAX_COEFFICIENTS // classes)
        return [g for g in range(1, MAX_DEGREE + 1) if g == 1 or comb(d + g, g) <= most]

    @property
    def size(self) -> int:
        return len(self.factors)

    def scores(self, points: Array) -> Array:
        return _scores(points, self.factors, self.box, self.coefficients)

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, d: int, n_classes: int) -> Self:
        factors = bounded(state, "factors", np.int32, 0, d, None, None)
        if factors.shape[1] > MAX_DEGREE or len(factors) > max(MAX_TERMS, d + 1):
            raise InvalidModelError("The polynomial's degree is too high, or its terms too many.")
        box = bounded(state, "box", np.float64, -REACH, REACH, 2, d)
        if (box[0] > box[1]).any():
            raise InvalidModelError("The polynomial's range ends before it starts.")
        coefficients = bounded(state, "coefficients", np.float64, -1e100, 1e100, len(factors), n_classes)
        return cls(factors, coefficients, box)


@kernel()
def _terms(points: Array, factors: Array, box: Array) -> Array:
    d = points.shape[1]
    out, coordinates = np.ones((len(points), len(factors))), np.ones(d + 1)
    for i in range(len(points)):
        for k in range(d):
            coordinates[k] = min(max(points[i, k], box[0, k]), box[1, k])
        for term in range(len(factors)):
            for place in range(factors.shape[1]):
                out[i, term] *= coordinates[factors[term, place]]
    return out


@kernel(fastmath=VECTOR_MATH)
def _scores(points: Array, factors: Array, box: Array, coefficients: Array) -> Array:
    out = np.zeros((len(points), coefficients.shape[1]))
    for i in range(len(points)):
        terms = _terms(points[i : i + 1], factors, box)
        for term in range(len(factors)):
            for c in range(out.shape[1]):
                out[i, c] += terms[0, term] * coefficients[term, c]
    return out


def _logistic_regression(data: Labelled) -> Array:
    """Softmax regression on whitened terms. Whitening makes its first step the least-squares fit."""
    weights, rows = data.weights[:, None], np.arange(len(data.y))
    moments, axes = np.linalg.eigh(data.X.T @ (weights * data.X))
    whitener = axes / np.sqrt(np.maximum(moments, 0) + 1e-4)
    terms, ridge = data.X @ whitener, 0.02 / len(rows)

    def loss(flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(len(axes), -1)
        logs = log_softmax(terms @ coefficients, axis=1)
        errors = np.exp(logs)
        errors[rows, data.y] -= 1
        gradient = terms.T @ (weights * errors) + ridge * coefficients
        return ridge * (flat @ flat) / 2 - weights[:, 0] @ logs[rows, data.y], gradient.ravel()

    start = np.zeros(len(axes) * len(data.priors))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-5})
    return whitener @ best.x.reshape(len(axes), -1)
