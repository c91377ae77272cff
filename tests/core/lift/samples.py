import numpy as np
from scipy.sparse import csr_array


def tagged(rows=400, columns=6, rates=(0.5, 0.3, 0.1), gap=4.0, seed=0):
    """Label k shifts column k by `gap` standard deviations."""
    random = np.random.default_rng(seed)
    Y = random.random((rows, len(rates))) < rates
    X = random.normal(size=(rows, columns))
    X[:, : len(rates)] += gap * Y
    return X, Y


def documents(rows=300, columns=200, labels=4, seed=0):
    """Sparse counts, in which each label brings some of its own eight words."""
    random = np.random.default_rng(seed)
    Y = random.random((rows, labels)) < 0.25
    rates = np.full((rows, columns), 4 / columns)
    rates[:, : 8 * labels] += 0.7 * np.repeat(Y, 8, axis=1)
    return csr_array(random.poisson(rates).astype(np.float64)), Y
