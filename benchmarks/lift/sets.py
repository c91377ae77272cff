"""The multi-label data sets, their folds and the measures that the benchmarks share."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.model_selection import KFold

from lowfold.arrays import Array, Matrix

_SPARSE_BY_NATURE = {"medical", "enron", "bibtex", "tmc2007_500"}
SMALL_SETS = ["emotions", "scene", "yeast", "medical", "enron"]
MEASURES = [
    "average precision",
    "Hamming loss",
    "one-error",
    "coverage",
    "ranking loss",
    "micro F1",
    "macro F1",
]


class Split(NamedTuple):
    X: Matrix
    Y: Array
    X_test: Matrix
    Y_test: Array


def load(data: Path, name: str) -> tuple[Matrix, Array]:
    with np.load(data / f"{name}.npz") as file:
        X, Y = file["X"], file["Y"].astype(bool)
    return (csr_array(X) if name in _SPARSE_BY_NATURE else X).astype(np.float64), Y


def standard_split(data: Path, name: str) -> Split:
    X, Y = load(data, name)
    with np.load(data / f"{name}.npz") as file:
        n = int(file["n_train"])
    return Split(X[:n], Y[:n], X[n:], Y[n:])


def ten_folds(data: Path, name: str) -> Iterator[Split]:
    X, Y = load(data, name)
    for train, test in KFold(10, shuffle=True, random_state=0).split(Y):
        yield Split(X[train], Y[train], X[test], Y[test])


def average_precision(Y: Array, scores: Array) -> float:
    """Over the rows that have a label, as are all the ranking measures."""
    rows = Y.any(axis=1)
    return float(metrics.label_ranking_average_precision_score(Y[rows], scores[rows]))


def measure(Y: Array, scores: Array, chosen: Array) -> list[float]:
    """In the order of MEASURES. Coverage is a share of the labels."""
    truth, ranked = Y[Y.any(axis=1)], scores[Y.any(axis=1)]
    return [
        average_precision(Y, scores),
        metrics.hamming_loss(Y, chosen),
        1 - truth[np.arange(len(truth)), ranked.argmax(axis=1)].mean(),
        (metrics.coverage_error(truth, ranked) - 1) / Y.shape[1],
        metrics.label_ranking_loss(truth, ranked),
        *(metrics.f1_score(Y, chosen, average=average, zero_division=0) for average in ("micro", "macro")),
    ]
