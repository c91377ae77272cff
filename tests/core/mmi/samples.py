"""Small, seeded sets whose best projection is known."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier


def blobs(rows=300, columns=6, classes=3, apart=5.0, seed=0):
    """Gaussian classes on a circle in the first two columns."""
    y = np.arange(rows) % classes
    X = np.random.default_rng(seed).standard_normal((rows, columns))
    radius, angles = apart / (2 * np.sin(np.pi / classes)), 2 * np.pi * y / classes
    X[:, :2] += radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return X, y


def rings(rows=400, columns=5, seed=0):
    """A disc inside a ring, in the first two columns. The classes share a mean, so LDA is blind to them."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    X = 1.5 * rng.standard_normal((rows, columns))
    X[:, :2] *= (0.5 + 2.5 * y[:, None]) / np.linalg.norm(X[:, :2], axis=1, keepdims=True)
    X[:, :2] += 0.2 * rng.standard_normal((rows, 2))
    return X, y


def neighbours_score(model, X, y, X_test, y_test):
    return KNeighborsClassifier(5).fit(model.transform(X), y).score(model.transform(X_test), y_test)
