"""A linear SVM with squared hinge loss, solved in the primal by Newton's method."""

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel

_MAX_STEPS = 50
_BLOCK_ROWS = 2_048
_SUMS = {"contract", "reassoc", "nsz"}


def fit_svm(features: Array, positive: Array, C: float) -> tuple[Array, float]:
    """Minimise |w|^2 / 2 + C sum(max(0, 1 - y (w.x + b))^2) over (features, rows). Returns w and b."""
    mean = features.mean(axis=1, keepdims=True)
    signs = np.where(positive, np.float32(1), np.float32(-1))
    signed = np.ones((len(features) + 1, len(signs)), np.float32)
    np.subtract(features, mean, out=signed[:-1])
    signed *= signs
    weights = _newton(signed, C)
    return weights[:-1], float(weights[-1] - weights[:-1] @ mean[:, 0])


@kernel(fastmath=_SUMS)
def _newton(signed: Array, C: float) -> Array:
    """Solve least squares on the rows inside the margin, until those rows stay the same."""
    n_terms, n_rows = signed.shape
    weights, slack, inside = np.zeros(n_terms), np.ones(n_rows), np.zeros(n_rows, np.bool_)
    gram, pull = np.zeros((n_terms, n_terms)), np.zeros(n_terms)
    _follow_margin(signed, slack, inside, gram, pull)
    # Rounding in the Gram matrix grows with its entries, and the penalty must outweigh it.
    penalty = np.full(n_terms, max(0.5 / C, 1e-13 * np.trace(gram)))
    penalty[-1] = 1e-10 * n_rows
    for _ in range(_MAX_STEPS):
        hessian = gram.copy()
        for k in range(n_terms):
            hessian[k, k] += penalty[k]
        step = _solve(hessian, pull)
        gains, slope, curvature = np.zeros(n_rows), 0.0, 0.0
        for k in range(n_terms):
            step[k] = change = step[k] - weights[k]
            slope, curvature = slope + penalty[k] * change * weights[k], curvature + penalty[k] * change**2
            for i in range(n_rows):
                gains[i] += change * signed[k, i]
        length = _line_search(slack, gains, slope, curvature)
        for k in range(n_terms):
            weights[k] += length * step[k]
        for i in range(n_rows):
            slack[i] -= length * gains[i]
        if not _follow_margin(signed, slack, inside, gram, pull):
            break
    return weights


@kernel()
def _follow_margin(signed: Array, slack: Array, inside: Array, gram: Array, pull: Array) -> bool:
    """Update the sums of x x' and of x over the rows `inside` the margin. Returns whether any row crossed."""
    staying = leaving = entering = 0
    for i in range(len(slack)):
        staying += inside[i] and slack[i] > 0
        leaving += inside[i] and slack[i] <= 0
        entering += not inside[i] and slack[i] > 0
    if leaving > staying:  # Starting afresh is less work.
        inside.fill(False)
        gram.fill(0)
        pull.fill(0)
    rows = np.empty(len(slack), np.int64)
    for sign in (1, -1):
        count = 0
        for i in range(len(slack)):
            rows[count] = i
            count += (slack[i] > 0) - inside[i] == sign
        for low in range(0, count, _BLOCK_ROWS):
            _add_rows(signed, rows[low : min(low + _BLOCK_ROWS, count)], sign, gram, pull)
    for i in range(len(slack)):
        inside[i] = slack[i] > 0
    return leaving + entering > 0


@kernel(fastmath=_SUMS)
def _add_rows(signed: Array, rows: Array, sign: int, gram: Array, pull: Array) -> None:
    block = np.empty((len(signed), len(rows)))
    for k in range(len(signed)):
        total = 0.0
        for i in range(len(rows)):
            block[k, i] = signed[k, np.uint64(rows[i])]
            total += block[k, i]
        pull[k] += sign * total
    products = block @ block.T
    for k in range(len(gram)):
        for j in range(len(gram)):
            gram[k, j] += sign * products[k, j]


@kernel(fastmath=_SUMS)
def _solve(matrix: Array, vector: Array) -> Array:
    """Solve by Cholesky's method, in place. numba's own `solve` takes seconds to compile."""
    x = vector.copy()
    for i in range(len(x)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = rest / matrix[j, j] if j < i else np.sqrt(max(rest, 1e-15 * matrix[i, i]))
        rest = x[i]
        for k in range(i):
            rest -= matrix[i, k] * x[k]
        x[i] = rest / matrix[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] = solved = x[i] / matrix[i, i]
        for k in range(i):
            x[k] -= matrix[i, k] * solved
    return x


@kernel(fastmath=_SUMS)
def _line_search(slack: Array, gains: Array, slope: float, curvature: float) -> float:
    """The best length of a step, by Newton's method on the piecewise quadratic loss along it."""
    length = 1.0
    for _ in range(20):
        rise, run = -slope, curvature
        for i in range(len(slack)):
            gain = gains[i] * (slack[i] > length * gains[i])
            rise, run = rise + gain * slack[i], run + gain * gain
        last, length = length, rise / run if run > 0 else 0.0
        if abs(length - last) <= 0.01 * last:
            break
    return length
