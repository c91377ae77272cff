"""Principal axes of the sample, in which the optimisers work, and the directions that they start from."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array

from lowfold.arrays import Array, Matrix
from lowfold.mmi.mapping import chunks
from lowfold.mmi.sampling import Labelled, Split

MAX_AXES = 512  # Data over twice as wide is sketched first, as is narrower data with few rows.
SKETCH_VALUES = 2**25
FAINT = 0.01  # Of a standardised column's variance.
RESOLVED = 1e-11  # Of the largest variance. Float32 rows hold nothing but rounding error below it.
NEGLIGIBLE = 3e-7


class Space(NamedTuple):
    basis: Array  # (standard columns, k)
    variances: Array  # (k,), falling
    data: Labelled  # the rows on those axes, centred, as float32

    @property
    def shrunk_variances(self) -> Array:
        """Safe to divide by: the fewer the rows for each axis, the more is added."""
        return self.variances + (len(self.variances) / len(self.data.y)) ** 2 + 1e-5


def principal_space(data: Labelled, scale: Array, held: Array, rank: int, rng: np.random.Generator) -> Space:
    """The axes of the columns times `scale`, at least `rank` of them if the rows span that many."""
    X = data.X
    rows, columns = X.shape
    size = max(rank + 1, min(max(64, rows // 10), MAX_AXES, SKETCH_VALUES // columns // 2))
    if isinstance(X, np.ndarray) and columns <= 2 * size:
        variances, axes = _eigen(_moments(X) * np.outer(scale, scale))
        basis = scale[:, None] * axes
        return Space(basis, variances, data.with_values(X @ basis.astype(np.float32)))
    basis = _sketch(data, scale.astype(np.float32)[:, None], held, size, rng)
    Z = _centred(X @ basis)
    variances, axes = _eigen(_moments(Z))
    axes = axes.astype(np.float32)
    return Space(basis @ axes, variances, data.with_values(Z @ axes))


def with_faint_axes_raised(space: Space, held: Array) -> Space | None:
    """Magnify the axes of little variance if they tell the classes apart, or a ridge would silence them.

    That happens when columns are nearly equal and the class lies in their differences, as in spectra.
    """
    faint = space.variances < FAINT
    if not faint.any():
        return None
    fit = Split.of(space.data.with_values(space.data.X[:, faint]), held).fit
    shares = fit.counts / len(fit.y)
    means = class_means(fit)
    between = shares @ np.square(means - shares @ means) / space.variances[faint]
    by_chance = faint.sum() * (np.count_nonzero(shares) - 1)  # The mean of a chi-squared variable.
    if len(fit.y) * between.sum() < by_chance + 6 * np.sqrt(2 * by_chance) + 10:
        return None
    variances = np.maximum(space.variances, FAINT)
    gains = np.sqrt(variances / space.variances).astype(np.float32)
    return Space(space.basis * gains, variances, space.data.with_values(space.data.X * gains))


def without_negligible_axes(space: Space) -> Space:
    rank = np.count_nonzero(space.variances > NEGLIGIBLE * space.variances[0])
    rows = np.ascontiguousarray(space.data.X[:, :rank])
    return Space(space.basis[:, :rank], space.variances[:rank], space.data.with_values(rows))


def _moments(X: Array) -> Array:
    """Summed in float64, since float32 sums lose the axes of nearly equal columns."""
    moments = np.zeros((X.shape[1], X.shape[1]))
    for rows in chunks(len(X), min(X.shape[1], 32)):
        part = X[rows].astype(np.float64)
        moments += part.T @ part
    return moments / len(X)


def _eigen(moments: Array) -> tuple[Array, Array]:
    """Eigenvalues, largest first, and vectors, without those that are rounding error."""
    values, vectors = np.linalg.eigh(moments)
    rank = max(1, np.count_nonzero(values > RESOLVED * values[-1]))
    return np.maximum(values[::-1][:rank], 1e-30), vectors[:, ::-1][:, :rank]


def _sketch(data: Labelled, scale: Array, held: Array, size: int, rng: np.random.Generator) -> Array:
    """An orthonormal basis, times `scale`, for about `size` leading principal axes and the class means.

    Shrinkage treats the trailing axes alike, so among them only the means' directions matter. Those of
    the held-out rows come separately, or the basis would point a fit towards them.
    """
    X, classes = data.X, len(data.priors)
    mixtures = _centred(rng.standard_normal((X.shape[0], size), np.float32))
    leading = _centred(X @ (scale**2 * (X.T @ mixtures)))
    by_class = rng.standard_normal((classes, min(classes, size // 2)), np.float32)[data.y]
    mixtures = np.hstack([leading, by_class * held[:, None], by_class * ~held[:, None]])
    mixtures = qr(_centred(mixtures), mode="economic", check_finite=False)[0]
    directions = scale * (X.T @ _centred(mixtures))
    return scale * qr(directions, mode="economic", check_finite=False)[0]


def _centred(values: Array) -> Array:
    return values - values.mean(axis=0)


def _class_sums(data: Labelled) -> Matrix:
    """(classes, columns); sparse where the rows are sparse and many."""
    n, classes = len(data.y), len(data.priors)
    if n * classes <= 2**14:  # Building a sparse matrix would take longer than the product.
        return np.eye(classes, dtype=np.float32)[data.y].T @ data.X
    return csr_array((np.ones(n, np.float32), data.y, np.arange(n + 1)), (n, classes)).T @ data.X


def class_means(data: Labelled) -> Array:
    return _class_sums(data) / np.maximum(data.counts, 1)[:, None]


def between_class(data: Labelled) -> Array:
    """B (classes, k) such that B'B is the between-class covariance."""
    means = class_means(data)
    return np.sqrt(data.priors)[:, None] * (means - data.priors @ means)


def relevance(data: Labelled) -> Array:
    """A scale for each column that grows with how much its mean differs between classes, beyond chance."""
    X, counts, n = data.X, data.counts, len(data.y)
    sums = _class_sums(data)
    means = np.asarray(X.sum(axis=0), np.float64) / n
    between = (sums * sums).T @ (1 / np.maximum(counts, 1)) - n * means**2
    total = (np.einsum("ij,ij->j", X, X) if isinstance(X, np.ndarray) else (X * X).sum(axis=0)) - n * means**2
    explained = between / np.maximum(total, 1e-6) - (np.count_nonzero(counts) - 1) / n
    explained = np.maximum(explained, 0)
    squares = explained + 0.02 * explained.mean() + 1e-9
    return np.sqrt(squares / squares.mean())


def discriminant_axes(between: Array, variances: Array, d: int) -> Array:
    """LDA's directions (k, up to d) given shrunk variances, each scaled to unit spread within classes."""
    _, correlations, axes = np.linalg.svd(between / np.sqrt(variances), full_matrices=False)
    count = max(1, min(d, len(between) - 1))
    within = np.maximum(1 - correlations[:count] ** 2, 0.01)
    return axes[:count].T / np.sqrt(np.outer(variances, within))


def filled(W: Array, d: int) -> Array:
    """Extend W to d columns with the leading principal axes outside its span."""
    if W.shape[1] == d:
        return W
    return np.hstack([W, np.linalg.qr(np.hstack([W, np.eye(len(W), d)])).Q[:, W.shape[1] : d]])


def within_class_variance(Y: Labelled) -> float:
    """The mean squared distance of projected rows from their class's mean."""
    residuals = Y.X - class_means(Y)[Y.y]
    return float(Y.weights @ np.einsum("ij,ij->i", residuals, residuals))
