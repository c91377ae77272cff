"""A classifier with its input scale and its calibration: projected rows in, probabilities out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lowfold.algorithm import Prediction
from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.errors import InvalidModelError
from lowfold.mmi.classifiers.base import REACH, Scorer
from lowfold.mmi.classifiers.knn import KNN
from lowfold.mmi.classifiers.lvq import LVQ
from lowfold.mmi.classifiers.polynomial import Polynomial
from lowfold.mmi.stored import bounded
from lowfold.state import State

SCORERS: tuple[type[Scorer], ...] = (LVQ, Polynomial, KNN)


@dataclass(frozen=True)
class Classifier:
    scorer: Scorer
    priors: Array  # (classes,)
    unit: float  # the typical size of a projected row
    confidence: float  # what scores are multiplied by; below 1 where the training rows flatter the model

    def predict(self, Y: Array) -> Prediction:
        scores = self.scorer.scores(normalise(Y, self.unit))
        return Prediction(scores, _softmax(scores, self.confidence))

    def to_state(self) -> State:
        own = {
            "priors": self.priors,
            "unit": np.array([self.unit]),
            "confidence": np.array([self.confidence]),
        }
        return State({"kind": self.scorer.name}, own | self.scorer.arrays())

    @classmethod
    def from_state(cls, state: State, d: int) -> Self:
        scorer = next((scorer for scorer in SCORERS if scorer.name == state.meta.get("kind")), None)
        if scorer is None:
            raise InvalidModelError("The classifier is of an unknown kind.")
        priors = bounded(state, "priors", np.float64, 0, 1, None)
        if len(priors) < 2 or not priors.all() or abs(priors.sum() - 1) > 1e-6:
            raise InvalidModelError("The classes' shares must be two or more, above 0, and sum to 1.")
        return cls(
            scorer.from_state(state, d, len(priors)),
            priors,
            bounded(state, "unit", np.float64, 1e-300, np.inf, 1).item(),
            bounded(state, "confidence", np.float64, 1e-6, 1e6, 1).item(),
        )


@kernel(nogil=False)
def normalise(Y: Array, unit: float) -> Array:
    points = np.empty(Y.shape, np.float32)
    for i in range(Y.shape[0]):
        for k in range(Y.shape[1]):
            points[i, k] = min(max(Y[i, k] / unit, -REACH), REACH)
    return points


@kernel()
def _softmax(scores: Array, confidence: float) -> Array:
    """Turn scores into probabilities in place. Returns each row's most probable class."""
    chosen = np.zeros(len(scores), np.intp)
    for i in range(len(scores)):
        row = scores[i]
        for c in range(len(row)):
            chosen[i] = c if row[c] > row[chosen[i]] else chosen[i]
        top, total = row[chosen[i]], 0.0
        for c in range(len(row)):
            row[c] = np.exp(confidence * (row[c] - top))
            total += row[c]
        for c in range(len(row)):
            row[c] /= total
    return chosen
