"""From held-out scores to probabilities and thresholds.

All labels share one logistic curve. Each may depart from it as far as its own held-out rows justify.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lowfold.arrays import Array

_MIN_SLOPE = 0.01  # Probabilities rise with scores, even where held-out rows find no signal.
_SHARED_PRECISION = np.array([0.3, 0.3, 1.0])  # of the priors on slope, offset and the weight of base rates
_OWN_PRECISION = np.array([100.0, 10.0])  # of those on a label's own stretch and shift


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
    n_labels, ones = len(prior_log_odds), np.ones_like(held.scores)
    luck = ones * _luck(held, prior_log_odds)[:, None]
    terms = np.stack([held.scores, ones, ones * prior_log_odds[:, None]])[None, :, held.usable]
    truth, start = held.truth[None, held.usable], np.array([[3.0, 0, 0]])
    cases = _Cases(terms, luck[None, held.usable], truth, np.ones_like(truth))
    slope, offset, share = _logistic(cases, start, _SHARED_PRECISION)[0]
    shared = Calibration(np.full(n_labels, max(slope, _MIN_SLOPE)), offset + share * prior_log_odds)

    terms = np.stack([shared.log_odds(held.scores.T).T, ones], axis=1)
    cases = _Cases(terms, luck, held.truth, held.usable)
    stretch, shift = _logistic(cases, np.tile([1.0, 0], (n_labels, 1)), _OWN_PRECISION).T
    return Calibration(np.maximum(shared.slope * stretch, _MIN_SLOPE), shared.intercept * stretch + shift)


def _luck(held: HeldOut, prior_log_odds: Array) -> Array:
    """Per label, how far chance has moved its log odds among held-out rows. The curve must not learn that."""
    rows, positives = held.usable.sum(axis=1), (held.truth & held.usable).sum(axis=1)
    expected = rows * expit(prior_log_odds)
    return np.log((positives + 1) / (expected + 1) * (rows - expected + 1) / (rows - positives + 1))


class _Cases(NamedTuple):
    terms: Array  # (batch, terms, rows); the others are (batch, rows)
    offsets: Array
    truth: Array
    usable: Array


def _logistic(cases: _Cases, prior: Array, precision: Array) -> Array:
    """A batch of logistic regressions with Gaussian priors, by Newton's method with step shortening."""
    signs = np.where(cases.truth, 1.0, -1.0) * cases.usable
    signed, offsets = cases.terms * signs[:, None], cases.offsets * signs

    def evaluate(weights: Array) -> tuple[Array, Array]:
        right = np.maximum(expit((weights[:, None] @ signed)[:, 0] + offsets), 1e-300)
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
    # Half the truth and half the probability: a rare label has too few positives to go by them alone.
    hits = np.cumsum((truth[order] + ranked[:-1]) / 2)
    f1 = hits / (np.arange(1, len(hits) + 1) + hits[-1])
    best = np.where(ranked[1:] < ranked[:-1], f1, -1).argmax()  # No threshold can part equal probabilities.
    return float((ranked[best] + ranked[best + 1]) / 2)
