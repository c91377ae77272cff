"""Made-up multi-label sets of any size."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.datasets import make_multilabel_classification
from sklearn.preprocessing import normalize

from benchmarks.lift.sets import Split
from lowfold.arrays import Array, Matrix


def _long_tailed_labels(rows: int, labels: int, rng: np.random.Generator) -> csr_array:
    """Up to three labels a row, the k-th commonest on about 1 / (k + 5) as many."""
    rates = 1 / (np.arange(labels) + 5)
    drawn = rng.choice(labels, 3 * rows, p=rates / rates.sum())
    return csr_array((np.ones(3 * rows, bool), (np.arange(rows).repeat(3), drawn)), (rows, labels))


def embeddings(rows: int, columns: int, labels: int) -> tuple[Array, csr_array]:
    """Unit vectors: the sum of a direction for each of the row's labels, and noise."""
    rng = np.random.default_rng(0)
    Y = _long_tailed_labels(rows, labels, rng)
    X = rng.standard_normal((rows, columns), np.float32)
    X += Y @ (3 * normalize(rng.standard_normal((labels, columns), np.float32)))
    return normalize(X, copy=False), Y


def documents(rows: int, words: int, labels: int) -> tuple[csr_array, csr_array]:
    """Word counts scaled to unit length: 60 of any word by Zipf's law, and 4 of each label's own 30."""
    rng = np.random.default_rng(0)
    Y = _long_tailed_labels(rows, labels, rng)
    tagged, tags = (indices.repeat(4) for indices in Y.nonzero())
    own = rng.integers(words, size=(labels, 30))[tags, rng.integers(30, size=len(tags))]
    general = (words ** rng.random(60 * rows)).astype(int)
    # scikit-learn's trees take only 32-bit indices.
    cells = np.array([np.append(np.arange(rows).repeat(60), tagged), np.append(general, own)], np.int32)
    return normalize(csr_array((np.ones(cells.shape[1]), tuple(cells)), (rows, words)).log1p()), Y


def shells(rows: int) -> tuple[Array, Array]:
    """Labels that no plane separates, in columns of unlike units."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 8))
    nearness = -np.linalg.norm(X[:, None] - rng.normal(0, 0.5, (10, 8)), axis=2)
    nearness += rng.normal(0, 0.2, nearness.shape)
    return X * np.logspace(-2, 3, 8), nearness > np.quantile(nearness, 0.8, axis=0)


def topics(rows: int) -> tuple[Array, Array]:
    X, Y = make_multilabel_classification(rows, 100, n_classes=15, n_labels=3, random_state=0)
    return X, Y.astype(bool)


def split(X: Matrix, Y: Matrix, held_out: int) -> Split:
    Y = Y if isinstance(Y, np.ndarray) else Y.toarray()
    return Split(X[:-held_out], Y[:-held_out], X[-held_out:], Y[-held_out:])
