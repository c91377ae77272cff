"""Time, memory and model size of default fits on long, wide and many-labelled sets."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sklearn.utils import shuffle

from benchmarks import harness
from benchmarks.lift.sets import average_precision, load
from benchmarks.lift.synthetic import documents, embeddings
from lowfold import LIFTClassifier
from lowfold.algorithm import Shape
from lowfold.arrays import Matrix, dense
from lowfold.lift import ALGORITHM
from lowfold.lift.params import LIFTParams

_HELD_OUT = 500


class _Fit(NamedTuple):
    seconds: float
    estimated_gb: float
    model_mb: float
    centres: int
    average_precision: float


def _shuffled(data: Path, name: str) -> tuple[Matrix, Matrix]:
    """A file's last rows need not be like the rest."""
    return tuple(shuffle(*load(data, name), random_state=0))


def _fit(make: Callable[[], tuple[Matrix, Matrix]]) -> _Fit:
    ALGORITHM.warm_up()
    X, Y = make()
    rows = X.shape[0] - _HELD_OUT
    start = time.perf_counter()
    model = LIFTClassifier().fit(X[:rows], Y[:rows]).model_
    return _Fit(
        time.perf_counter() - start,
        ALGORITHM.fit_bytes(LIFTParams(), Shape(rows, X.shape[1], X.size, Y.shape[1])) / 1e9,
        sum(array.nbytes for array in model.to_state().arrays.values()) / 1e6,
        model.scorer.points.count,
        average_precision(dense(Y[rows:]), model.predict(X[rows:]).probabilities),
    )


def run(data: Path) -> None:
    sets = {
        "20,000 rows, 64 columns, 10 labels": partial(embeddings, 20_000 + _HELD_OUT, 64, 10),
        "200,000 rows, 64 columns, 10 labels": partial(embeddings, 200_000 + _HELD_OUT, 64, 10),
        "20,000 rows, 768 columns, 1,000 labels": partial(embeddings, 20_000 + _HELD_OUT, 768, 1_000),
        "20,000 rows, 100,000 sparse columns, 1,000 labels": partial(
            documents, 20_000 + _HELD_OUT, 100_000, 1_000
        ),
        "tmc2007_500, all but 500 rows": partial(_shuffled, data, "tmc2007_500"),
    }
    runs = {name: harness.isolated(_fit, make) for name, make in sets.items()}
    short, long, *_, tmc = runs.values()
    header = ["set", "peak GB", "fit s", "estimated GB", "model MB", "centres", "average precision"]
    harness.table("Default fits", header, ([name, r.peak_bytes / 1e9, *r.result] for name, r in runs.items()))
    harness.target("tmc2007_500: peak GB", tmc.peak_bytes / 1e9, at_most=2)
    harness.target("time for 10x the rows", long.result.seconds / short.result.seconds, at_most=12)
