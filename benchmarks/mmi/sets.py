"""The labelled sets that the benchmarks use: public ones, ones derived from those, and generated ones."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from lowfold.arrays import Array

PUBLIC = ("landsat", "letter", "oil", "pima", "optdigits", "pendigits")


class Split(NamedTuple):
    X: Array
    y: Array
    X_test: Array
    y_test: Array


def public(data: Path, name: str) -> Split:
    with np.load(data / f"{name}.npz") as file:
        return Split(
            file["X_train"].astype(float), file["y_train"], file["X_test"].astype(float), file["y_test"]
        )


def split(X: Array, y: Array, train: int | float = 0.6, seed: int = 0) -> Split:
    X, X_test, y, y_test = train_test_split(X, y, train_size=train, stratify=y, random_state=seed)
    return Split(X, y, X_test, y_test)


def bundled(name: str, seed: int = 0) -> Split:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return split(X, y, seed=seed)


def label_sets(data: Path, name: str, classes: int, seed: int = 0) -> Split:
    """A multi-label set's commonest sets of labels, each as a class, with up to 1,200 training rows."""
    with np.load(data / f"{name}.npz") as file:
        X, Y = file["X"], file["Y"]
    _, y, counts = np.unique(np.packbits(Y > 0, axis=1), axis=0, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(np.isin(y, np.argsort(-counts, kind="stable")[:classes]))[:4000]
    return split(X[rows].astype(float), y[rows], min(1200, len(rows) * 6 // 10), seed)


def embeddings(rows: int = 1000, columns: int = 600, classes: int = 25, seed: int = 0) -> Split:
    """Like text embeddings: rows of norm 1, a falling spectrum, and classes that differ in 32 directions."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows + 2000) % classes
    latent = rng.standard_normal((len(y), columns))
    directions = rng.permutation(min(columns, 128))[:32]
    latent[:, directions] += 0.9 * rng.standard_normal((classes, len(directions)))[y]
    axes = np.linalg.qr(rng.standard_normal((columns, columns))).Q
    X = latent * np.arange(3, columns + 3) ** -0.5 @ axes + 0.1
    return split(X / np.linalg.norm(X, axis=1, keepdims=True), y, rows, seed)


def few_informative(seed: int = 0) -> Split:
    """600 columns, of which 40 say something about the 25 classes, and 1,000 training rows."""
    X, y = datasets.make_classification(
        3000,
        600,
        n_informative=20,
        n_redundant=20,
        n_classes=25,
        n_clusters_per_class=1,
        class_sep=3,
        random_state=seed,
    )
    return split(X, y, 1000, seed)


def shells(seed: int = 0) -> Split:
    """Three classes with one mean, as rings in a plane that is hidden among ten columns."""
    rng = np.random.default_rng(seed)
    X, y = datasets.make_gaussian_quantiles(n_samples=2600, n_features=2, n_classes=3, random_state=seed)
    axes = np.linalg.qr(rng.standard_normal((10, 10))).Q
    return split(np.hstack([X, rng.standard_normal((len(X), 8))]) @ axes, y, 600, seed)


def wide(data: Path) -> dict[str, Callable[[int], Split]]:
    """Each is made from a seed."""
    return {
        "embeddings": lambda seed: embeddings(seed=seed),
        "few_informative": few_informative,
        "medical": lambda seed: label_sets(data, "medical", 12, seed),
    }
