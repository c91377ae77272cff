"""The paper's equations, one at a time and with no thought of speed."""

import numpy as np

# The paper's seven-row example.
EXAMPLE = np.array(
    [
        [3.3, 2.0, 3.0, 4.2],
        [1.1, 3.8, 1.7, 2.3],
        [2.0, 4.7, 2.1, 2.5],
        [2.9, 4.2, 2.9, 1.8],
        [1.9, 2.5, 1.7, 2.9],
        [2.4, 1.7, 2.3, 3.1],
        [2.5, 3.9, 2.3, 1.6],
    ]
)
DECISION = np.array([1, 1, 0, 0, 0, 1, 0])


def gamma(X, y, features, dependency="both"):
    relation = np.ones((len(X), len(X)))
    for a in features:
        if np.ptp(X[:, a]):
            relation = np.minimum(relation, 1 - abs(X[:, [a]] - X[:, a]) / np.ptp(X[:, a]))  # eq. 5 and 6
    classes = np.unique(y) if dependency == "both" else [y.max()]
    lower = [np.maximum(1 - relation, y == c).min(axis=1) for c in classes]  # eq. 7
    return np.max(lower, axis=0).sum() / len(X)  # eq. 10


def frr_red(X, y, goal, dependency):
    """Algorithm 1."""
    left, kept = list(range(X.shape[1])), []
    while not kept or gamma(X, y, kept, dependency) < goal:
        kept.append(max(left, key=lambda a: gamma(X, y, [a], dependency)))
        left.remove(kept[-1])
    return kept


def greedy(X, y, goal, dependency):
    """Forward by eq. 14, then backward by eq. 13. Returns the reduct and how many were dropped again."""
    left, added = list(range(X.shape[1])), []
    while not added or gamma(X, y, added, dependency) < goal:
        added.append(max(left, key=lambda a: gamma(X, y, [*added, a], dependency)))
        left.remove(added[-1])
    kept = added
    for a in added:
        rest = [b for b in kept if b != a]
        if rest and gamma(X, y, rest, dependency) >= goal:
            kept = rest
    return kept, len(added) - len(kept)
