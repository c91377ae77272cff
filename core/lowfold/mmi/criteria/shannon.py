"""Shannon's mutual information under a Parzen window, and stochastic ascent on it.

The window between two projected rows is exp(-|y_i - y_j|^2), which is the paper's G with sigma = 1/2.
Projected rows are stored by component, as (d, n), so that the loops over rows are contiguous.
"""

import numpy as np

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.mmi.gaussian import VECTOR_MATH, decay, f32, squared_distances

SIGMA = 0.5
BACKGROUND = 1e-9  # Density added everywhere, so that an isolated row's posterior is the prior, not 0/0.
MOMENTUM = 0.85


@kernel(fastmath=VECTOR_MATH, inline="always")
def _window(
    distances: Array, classes: Array, weights: Array, own_class: np.int32
) -> tuple[np.float32, np.float32]:
    """Turn squared distances into weighted window values. Returns their sums over one class and all."""
    same = total = f32(0)
    for j in range(len(distances)):
        value = weights[j] * decay(distances[j])
        distances[j] = value
        total += value
        same += value if classes[j] == own_class else f32(0)
    return same, total


@kernel(fastmath=VECTOR_MATH)
def log_posterior(
    Y: Array, classes: Array, weights: Array, priors: Array, floors: Array, forces: Array
) -> float:
    """The weighted mean of log(p(c_i | y_i) + floor), leaving row i out. Its gradient goes to `forces`."""
    d, n = Y.shape
    forces[:] = 0
    pull, point = np.empty(n, np.float32), np.empty(d, np.float32)
    value = 0.0
    for i in range(n):
        if weights[i] == 0:
            continue
        own = classes[i]
        for k in range(d):
            point[k] = Y[k, i]
        squared_distances(point, Y, pull)
        pull[i] = np.inf
        same, total = _window(pull, classes, weights, own)
        density = total + BACKGROUND
        posterior = (same + BACKGROUND * priors[own]) / density
        value += weights[i] * np.log(posterior + floors[own])
        gain = 2 * weights[i] / (density * (posterior + floors[own]))
        attract, repel = f32(gain * (1 - posterior)), f32(-gain * posterior)
        for j in range(n):
            pull[j] *= attract if classes[j] == own else repel
        for k in range(d):
            here, net = point[k], f32(0)
            for j in range(n):
                force = pull[j] * (Y[k, j] - here)
                forces[k, j] -= force
                net += force
            forces[k, i] += net
    return value


@kernel(fastmath=VECTOR_MATH)
def posteriors(queries: Array, query_classes: Array, Y: Array, classes: Array, weights: Array) -> Array:
    """p(own class | y) of each query (m, d) among other rows `Y` (d, n), as (3, m). An isolated query gets 0.

    The three rows are for the window, and for windows a half and a quarter as wide.
    """
    distances, out = np.empty(Y.shape[1], np.float32), np.empty((3, len(queries)))
    for i in range(len(queries)):
        squared_distances(queries[i], Y, distances)
        own = query_classes[i]
        same1 = same2 = same3 = all1 = all2 = all3 = f32(0)
        for j in range(len(distances)):
            wide = decay(distances[j])
            middle = _fourth_power(wide)
            narrow = _fourth_power(middle)
            weight = weights[j]
            alike = weight if classes[j] == own else f32(0)
            same1, same2, same3 = same1 + alike * wide, same2 + alike * middle, same3 + alike * narrow
            all1, all2, all3 = all1 + weight * wide, all2 + weight * middle, all3 + weight * narrow
        out[0, i], out[1, i], out[2, i] = (
            same1 / (all1 + 1e-18),
            same2 / (all2 + 1e-18),
            same3 / (all3 + 1e-18),
        )
    return out


@kernel(inline="always")
def _fourth_power(x: np.float32) -> np.float32:
    x = x if x > f32(1e-6) else f32(0)  # Denormal products are slow.
    return (x * x) * (x * x)


@kernel(fastmath=VECTOR_MATH)
def ascend(
    W: Array,
    X: Array,
    y: Array,
    priors: Array,
    floors: Array,
    rows: Array,
    weights: Array,
    variances: Array,
    ridge: float,
    rates: Array,
) -> Array:
    """Move W (d, k) up the criterion less ridge |W|^2, a batch at each step. Returns each step's value.

    The columns of X are uncorrelated, so dividing by `variances` is a cheap Newton scaling. A rate is the
    length of a step as a share of the output's spread, which makes it independent of the gradient's size.
    """
    (d, width), size = W.shape, rows.shape[1]
    batch, classes = np.empty((size, width), np.float32), np.empty(size, np.int32)
    forces, velocity = np.empty((d, size), np.float32), np.zeros((d, width), np.float32)
    values = np.empty(len(rates))
    typical = 0.0
    for step in range(len(rates)):
        drawn = step % len(rows)
        for i in range(size):
            row = rows[drawn, i]
            classes[i] = y[row]
            for j in range(width):
                batch[i, j] = X[row, j]
        values[step] = log_posterior(np.dot(W, batch.T), classes, weights[drawn], priors, floors, forces)
        direction = np.dot(forces, batch)
        length = spread = 1e-30
        for k in range(d):
            for j in range(width):
                direction[k, j] = (direction[k, j] - f32(2 * ridge) * W[k, j]) / variances[j]
                length += direction[k, j] * direction[k, j] * variances[j]
                spread += W[k, j] * W[k, j] * variances[j]
        typical = length if step == 0 else 0.9 * typical + 0.1 * length
        scale = f32((1 - MOMENTUM) * np.sqrt(spread / typical))
        for k in range(d):
            for j in range(width):
                velocity[k, j] = f32(MOMENTUM) * velocity[k, j] + scale * direction[k, j]
                W[k, j] += rates[step] * velocity[k, j]
    return values
