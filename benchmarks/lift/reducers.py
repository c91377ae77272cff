"""Features kept against accuracy for each reducer, with a random subset of the same size as the control."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import harness
from benchmarks.lift.sets import SMALL_SETS, Split, average_precision, ten_folds
from lowfold import LIFTClassifier
from lowfold.fuzzy_rough.search import Reduct, find_reduct
from lowfold.fuzzy_rough.table import DecisionTable

_REDUCERS: dict[str, dict[str, Any]] = {
    "frr_red": {},
    "frr_red, epsilon=0.2": {"epsilon": 0.2},
    "frr_red, the paper's settings": {"epsilon": 0.1, "epsilon_mode": "absolute", "dependency": "positive"},
    "frs": {"reduction": "frs"},
    "frs_ss": {"reduction": "frs_ss"},
}


def _score(split: Split, **options: Any) -> tuple[float, float]:
    """The share of features kept, and average precision."""
    model = LIFTClassifier(**options).fit(split.X, split.Y).model_
    details = model.details([], range(model.n_classes))
    precision = average_precision(split.Y_test, model.predict(split.X_test).probabilities)
    return details["features_after"] / details["features_before"], precision


def _with_control(split: Split, options: dict[str, Any]) -> tuple[float, float, float]:
    """On one thread, both fits ask for the same labels' reducts in the same order."""
    sizes, rng = [], np.random.default_rng(0)

    def recorded(*arguments: Any) -> Reduct:
        reduct = find_reduct(*arguments)
        sizes.append(reduct.size)
        return reduct

    def at_random(table: DecisionTable, *_: Any) -> Reduct:
        order = rng.permutation(table.n_features)
        return Reduct(order, table.curve(order), sizes.pop(0))

    def score(reducer: Callable[..., Reduct]) -> tuple[float, float]:
        with patch("lowfold.lift.labels.find_reduct", reducer):
            return _score(split, **options, pooling=False, n_jobs=1)

    return *score(recorded), score(at_random)[1]


def _mean(folds: list[Split], **options: Any) -> list[float]:
    return np.mean([_score(split, **options) for split in folds], axis=0).tolist()


def _rows(folds: list[Split]) -> Iterator[list[object]]:
    yield ["none", *_mean(folds, reduction="none", pooling=False), ""]
    for name, options in _REDUCERS.items():
        yield [name, *np.mean([_with_control(split, options) for split in folds], axis=0).tolist()]


def run(data: Path) -> None:
    for name in SMALL_SETS:
        folds = list(ten_folds(data, name))
        header = ["reduction", "share kept", "average precision", "with as many at random"]
        harness.table(f"{name}, 10 folds, pooling=False", header, _rows(folds))
        (share, reduced), (_, whole) = _mean(folds), _mean(folds, reduction="none")
        harness.target(f"{name}: cost of keeping {share:.0%}, with defaults", whole - reduced, at_most=0.006)
