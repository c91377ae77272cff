"""The default LIFT beside two common choices and the published figures."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.lift import synthetic
from benchmarks.lift.sets import MEASURES, Split, average_precision, measure, standard_split, ten_folds
from lowfold import LIFTClassifier
from lowfold.arrays import Array

_TARGETS = {"emotions": 0.825, "scene": 0.891, "yeast": 0.775, "medical": 0.903, "enron": 0.710}
_UNLIKE_UNITS = {"emotions", "shells"}  # The peers get these standardised; LIFT gets every set as it is.

# Average precision and Hamming loss in Wang, Pei and Cheng 2020 (doi 10.11999/JEIT190343), on their folds.
_PUBLISHED_METHODS = ["published LIFT", "published FRS-LIFT", "published best"]
_PUBLISHED = {
    "emotions": [(0.824, 0.185), (0.828, 0.180), (0.832, 0.178)],
    "scene": [(0.888, 0.077), (0.891, 0.074), (0.908, 0.068)],
    "yeast": [(0.769, 0.192), (0.776, 0.188), (0.780, 0.186)],
    "medical": [(0.878, 0.0115), (0.910, 0.0087), (0.912, 0.0089)],
}


def _lift(split: Split) -> Array:
    return LIFTClassifier().fit(split.X, split.Y).predict_proba(split.X_test)


def _logistic(split: Split) -> Array:
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.filterwarnings("ignore", "Label .* in all training examples")
        model = OneVsRestClassifier(LogisticRegression(max_iter=1_000)).fit(split.X, split.Y)
    return model.predict_proba(split.X_test)


def _extra_trees(split: Split) -> Array:
    # On 0/1 targets, variance is Gini impurity, and one array of leaf means takes half the memory.
    forest = ExtraTreesRegressor(100, max_features="sqrt", n_jobs=-1, random_state=0)
    return forest.fit(split.X, split.Y).predict(split.X_test)


def _standardised(split: Split) -> Split:
    scaler = StandardScaler().fit(split.X)
    return split._replace(X=scaler.transform(split.X), X_test=scaler.transform(split.X_test))


def _mean_measures(method: Callable[[Split], Array], splits: Iterable[Split]) -> list[float]:
    scored = ((split.Y_test, method(split)) for split in splits)
    return np.mean([measure(Y, scores, scores >= 0.5) for Y, scores in scored], axis=0).tolist()


def _compare(name: str, title: str, splits: list[Split]) -> float:
    """Print one set's table, and return LIFT's average precision."""
    ours = _mean_measures(_lift, splits)
    if name in _UNLIKE_UNITS:
        splits = [_standardised(split) for split in splits]
    rows: list[list[object]] = [
        ["lowfold", *ours],
        ["logistic, one against the rest", *_mean_measures(_logistic, splits)],
        ["100 extra trees", *_mean_measures(_extra_trees, splits)],
    ]
    for method, figures in zip(_PUBLISHED_METHODS, _PUBLISHED.get(name, []), strict=False):
        rows.append([method, *figures, *[""] * (len(MEASURES) - 2)])
    harness.table(f"{name}, {title}", ["method", *MEASURES], rows)
    return ours[0]


def _yeast_split(data: Path) -> None:
    X, Y, X_test, Y_test = standard_split(data, "yeast")
    model = LIFTClassifier().fit(X, Y).model_
    probabilities, chosen = model.predict(X_test)
    details = model.details([], range(model.n_classes))
    name = "yeast, standard split"
    harness.target(f"{name}: average precision", average_precision(Y_test, probabilities), at_least=0.755)
    harness.target(f"{name}: Hamming loss", float((chosen != Y_test).mean()), at_most=0.202)
    dropped = details["features_before"] - details["features_after"]
    harness.target(f"{name}: features dropped of {details['features_before']}", dropped, at_least=1)


def _other_sets(data: Path) -> Iterator[tuple[str, str, Split]]:
    made_up = {
        "embeddings": synthetic.embeddings(4_000, 128, 30),
        "documents": synthetic.documents(4_000, 5_000, 30),
        "shells": synthetic.shells(4_000),
        "topics": synthetic.topics(4_000),
    }
    for name, (X, Y) in made_up.items():
        yield name, "synthetic, 3,000 + 1,000 rows", synthetic.split(X, Y, 1_000)
    for name in ("bibtex", "tmc2007_500"):
        yield name, "standard split", standard_split(data, name)


def run(data: Path) -> None:
    for name, goal in _TARGETS.items():
        precision = _compare(name, "10 folds", list(ten_folds(data, name)))
        harness.target(f"{name}: average precision", precision, at_least=goal)
    _yeast_split(data)
    for name, title, split in _other_sets(data):
        _compare(name, title, [split])
