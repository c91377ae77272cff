"""Putting the output columns in a stable order and sign, and saying which input columns drive them."""

import numpy as np
from scipy.special import softmax

from lowfold.arrays import Array
from lowfold.mmi.mapping import Mapping
from lowfold.mmi.sampling import Labelled
from lowfold.mmi.space import between_class

SLOPE_POINTS = 256


def stable_rotation(mapping: Mapping, outputs: Labelled, spread: Array) -> Array:
    """A rotation of the output, which no criterion notices, that makes it the same from fit to fit.

    Columns fall in order of variance between classes, and then of total variance. Each one's most
    influential input column has a positive weight.
    """
    outputs = outputs.with_values(outputs.X / (np.abs(outputs.X).max() or 1))
    between = between_class(outputs)
    scatter = between.T @ between + 1e-6 * outputs.X.T @ outputs.X / len(outputs.y)
    rotation = np.linalg.eigh(scatter).eigenvectors[:, ::-1]
    weights = influence(mapping.times(rotation), spread)
    strongest = weights[np.abs(weights).argmax(axis=0), np.arange(len(rotation))]
    return rotation * np.where(strongest < 0, -1, 1)


def influence(mapping: Mapping, spread: Array) -> Array:
    """How far a component moves when a column moves by its spread (columns, d), each component at norm 1.

    A non-linear mapping's slope varies, so this is its root mean square at points midway between units,
    with the sign of its mean.
    """
    slopes = mapping.weights * spread[:, None]
    if units := mapping.units:
        basis, (A, b) = units.basis * spread[:, None], units.exponents
        points = (units.centres + np.roll(units.centres, 1, axis=0))[:SLOPE_POINTS] / 2
        responses = softmax(points @ A + b, axis=1)
        for k, weights in enumerate(units.weights.T):
            local = (responses * (weights - (responses @ weights)[:, None])) @ A.T  # d output / d u
            mean = slopes[:, k] + basis @ local.mean(axis=0)
            scatter = np.asarray(np.linalg.qr(local - local.mean(axis=0), mode="r"))
            variance = np.square(basis @ scatter.T).sum(axis=1) / len(points)
            slopes[:, k] = np.copysign(np.sqrt(mean**2 + variance), mean)
    slopes /= np.maximum(np.abs(slopes).max(axis=0), 1e-300)
    return (slopes / np.maximum(np.linalg.norm(slopes, axis=0), 1)).astype(np.float32)
