"""A polynomial in the projected coordinates for each class."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from lowfold.arrays import Array
from lowfold.errors import InvalidModelError
from lowfold.mmi.classifiers.base import REACH, bounded
from lowfold.mmi.mapping import in_chunks
from lowfold.mmi.sampling import Labelled, subsample
from lowfold.state import State

MAX_DEGREE = 4
MAX_TERMS = 800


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
        return cls(factors, _logistic_regression(data.with_values(_terms(data.X, factors, box))), box)

    @staticmethod
    def degrees(d: int) -> list[int]:
        return [g for g in range(1, MAX_DEGREE + 1) if g == 1 or comb(d + g, g) <= MAX_TERMS]

    @property
    def size(self) -> int:
        return len(self.factors)

    def scores(self, points: Array) -> Array:
        def score(rows: Array) -> Array:
            return _terms(rows, self.factors, self.box) @ self.coefficients

        return in_chunks(score, points, self.factors.size, self.coefficients.shape[1])

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State, d: int, n_classes: int) -> Self:
        factors = bounded(state, "factors", np.int32, 0, d, None, None)
        if factors.shape[1] > MAX_DEGREE:
            raise InvalidModelError(f"The polynomial's degree is above {MAX_DEGREE}.")
        return cls(
            factors,
            bounded(state, "coefficients", np.float64, -1e100, 1e100, len(factors), n_classes),
            bounded(state, "box", np.float64, -REACH, REACH, 2, d),
        )


def _terms(points: Array, factors: Array, box: Array) -> Array:
    coordinates = np.ones((len(points), points.shape[1] + 1))
    np.minimum(np.maximum(points, box[0]), box[1], out=coordinates[:, :-1])
    terms = coordinates[:, factors[:, 0]]
    for column in factors.T[1:]:
        terms *= coordinates[:, column]
    return terms


def _logistic_regression(data: Labelled) -> Array:
    """Softmax regression on whitened terms. Its first step is the paper's least-squares solution."""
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
