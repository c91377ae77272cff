"""From held-out scores to probabilities and thresholds.

All labels share one logistic curve. Each may depart from it as far as its own held-out rows justify.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lowfold.arrays import Array

_MIN_SLOPE = 0.01  # Probabilities rise with scores, even where held-out rows find no signal.
SHARED_PRECISION = np.array([0.3, 0.3, 1.0])
OWN_PRECISION = np.array([100.0, 20.0])


class HeldOut(NamedTuple):
    """Arrays of labels by rows that neither the centres nor the weights behind the scores have seen."""

    scores: Array
    truth: Array
    usable: Array  # false where the label could not be learned without the row


class Calibration(NamedTuple):
    slope: Array
    intercept: Array

    def log_odds(self, scores: Array) -> Array:
        return scores * self.slope + self.intercept


def calibrate(held: HeldOut, prior_log_odds: Array) -> Calibration:
    n_labels = len(prior_log_odds)
    ones = np.ones_like(held.scores)
    terms = np.stack([held.scores, ones, ones * prior_log_odds[:, None]])[:, held.usable]
    truth = held.truth[held.usable][None]
    start = np.array([[2.0, 0, 0]])
    slope, offset, share = _logistic(terms[None], truth, np.ones_like(truth), start, SHARED_PRECISION)[0]
    shared = Calibration(np.full(n_labels, max(slope, _MIN_SLOPE)), offset + share * prior_log_odds)

    terms = np.stack([shared.log_odds(held.scores.T).T, ones], axis=1)
    stretch, shift = _logistic(
        terms, held.truth, held.usable, np.tile([1.0, 0], (n_labels, 1)), OWN_PRECISION
    ).T
    return Calibration(np.maximum(shared.slope * stretch, _MIN_SLOPE), shared.intercept * stretch + shift)


def _logistic(terms: Array, truth: Array, usable: Array, prior: Array, precision: Array) -> Array:
    """A batch of logistic regressions with Gaussian priors, by Newton's method with step halving.

    `terms` is (batch, terms, rows) and `prior` is (batch, terms).
    """
    signed = terms * (np.where(truth, 1.0, -1.0) * usable)[:, None]

    def evaluate(weights: Array) -> tuple[Array, Array]:
        right = np.maximum(expit((weights[:, None] @ signed)[:, 0]), 1e-300)
        return right, (weights - prior) ** 2 @ precision / 2 - np.log(right).sum(axis=1)

    weights, lengths = prior, np.ones((len(prior), 1))
    right, loss = evaluate(weights)
    for _ in range(50):
        descent = (signed @ (1 - right)[..., None])[..., 0] - (weights - prior) * precision
        hessian = (signed * (right * (1 - right))[:, None]) @ signed.mT + np.diag(precision)
        step = lengths * np.linalg.solve(hessian, descent[..., None])[..., 0]
        if np.abs(step).max() < 1e-3:
            break
        new_right, new_loss = evaluate(weights + step)
        better = (new_loss <= loss)[:, None]
        weights, right = np.where(better, weights + step, weights), np.where(better, new_right, right)
        loss, lengths = np.fmin(loss, new_loss), np.where(better, np.minimum(2 * lengths, 1), lengths / 4)
    return weights


def f1_thresholds(held: HeldOut, calibration: Calibration) -> Array:
    """Per label, the probability at which held-out F1 is highest."""
    probabilities = expit(calibration.log_odds(held.scores.T)).T
    rows = zip(probabilities, held.truth, held.usable, strict=True)
    return np.array([_best_cut(p[usable], truth[usable]) for p, truth, usable in rows])


def _best_cut(probabilities: Array, truth: Array) -> float:
    if not truth.any():
        return 0.5
    order = np.argsort(-probabilities, kind="stable")
    ranked = np.append(probabilities[order], 0)
    hits = np.cumsum((truth[order] + ranked[:-1]) / 2)
    f1 = hits / (np.arange(1, len(hits) + 1) + hits[-1])
    best = np.where(ranked[1:] < ranked[:-1], f1, -1).argmax()  # No threshold can part equal probabilities.
    return float((ranked[best] + ranked[best + 1]) / 2)
