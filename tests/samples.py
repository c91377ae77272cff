"""Small, seeded training sets."""

import numpy as np

CLASSES = ["cotton", "soil", "stubble"]
LABELS = ["calm", "loud", "sad"]


def single_label(rows=150, columns=5, seed=0):
    """Three classes, well apart in the first two columns."""
    random = np.random.default_rng(seed)
    codes = np.arange(rows) % 3
    X = random.normal(size=(rows, columns))
    X[:, :2] += 10 * np.array([[0, 0], [1, 0], [0, 1]])[codes]
    return X, [CLASSES[code] for code in codes]


def multi_label(rows=200, columns=5, seed=0):
    """Label k is present where column k is high."""
    random = np.random.default_rng(seed)
    present = random.random((rows, 3)) < 0.4
    X = random.normal(size=(rows, columns))
    X[:, :3] += 6 * present
    return X, [[label for label, has in zip(LABELS, row, strict=True) if has] for row in present]


def job(algorithm, **fields):
    """A JSON body for POST /jobs."""
    X, y = single_label() if algorithm == "mmi" else multi_label()
    return {"algorithm": algorithm, "X": X.tolist(), "y": y, **fields}
