"""A linear SVM with squared hinge loss, solved in the primal by Newton's method."""

import numpy as np
from scipy.linalg import cho_solve

from lowfold.arrays import Array

_MAX_STEPS = 50
_BLOCK_ROWS = 8_192


def fit_svm(features: Array, positive: Array, C: float) -> tuple[Array, float]:
    """Minimise |w|^2 / 2 + C sum(max(0, 1 - y (w.x + b))^2). Returns w and b, which has no penalty."""
    n_rows, n_features = features.shape
    mean = features.mean(axis=0, dtype=np.float64)
    signs = np.where(positive, 1.0, -1.0)
    signed = np.ones((n_rows, n_features + 1))
    np.subtract(features, mean, out=signed[:, :-1])
    signed *= signs[:, None]
    # Rounding in the Hessian grows with its entries, and the penalty must outweigh it.
    floor = 1e-13 * np.vdot(signed, signed)
    penalty = np.append(np.full(n_features, max(0.5 / C, floor)), 1e-10 * n_rows)
    weights = _newton(signed, penalty)
    return weights[:-1], float(weights[-1] - mean @ weights[:-1])


def _newton(signed: Array, penalty: Array) -> Array:
    """The loss is a least-squares problem on the rows inside the margin. Solve it until they stay the same."""
    weights, slack = np.zeros(len(penalty)), np.ones(len(signed))
    inside = np.ones(len(signed), bool)
    gram = signed.T @ signed
    for _ in range(_MAX_STEPS):
        descent = np.maximum(slack, 0) @ signed - penalty * weights
        step = cho_solve((np.linalg.cholesky(gram + np.diag(penalty)).T, False), descent, check_finite=False)
        gains = signed @ step
        length = _line_search(slack, gains, weights @ (penalty * step), step @ (penalty * step))
        weights += length * step
        slack -= length * gains
        was_inside, inside = inside, slack > 0
        changed = np.count_nonzero(inside != was_inside)
        if changed == 0 or descent @ step < 1e-5 * (np.maximum(slack, 0) @ slack + weights**2 @ penalty):
            break
        if changed < np.count_nonzero(inside):
            gram += _gram(signed, inside & ~was_inside) - _gram(signed, was_inside & ~inside)
        else:
            gram = _gram(signed, inside)
    return weights


def _gram(signed: Array, chosen: Array) -> Array:
    gram = np.zeros((signed.shape[1], signed.shape[1]))
    rows = np.flatnonzero(chosen)
    for low in range(0, len(rows), _BLOCK_ROWS):
        block = signed[rows[low : low + _BLOCK_ROWS]]
        gram += block.T @ block
    return gram


def _line_search(slack: Array, gains: Array, slope: float, curvature: float) -> float:
    """The best length of a step, by Newton's method on the piecewise quadratic loss along it."""
    length = 1.0
    for _ in range(20):
        inside = gains * (slack > length * gains)
        last, length = length, (inside @ slack - slope) / max(inside @ gains + curvature, 1e-300)
        if abs(length - last) <= 0.01 * last:
            break
    return length
