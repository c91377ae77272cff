"""Fit and prediction times as ratios to the library baseline, with the same cores for both."""

from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.harness import best_time
from benchmarks.lift.baseline import PlainLIFT
from benchmarks.lift.sets import Split, average_precision, standard_split
from lowfold import LIFTClassifier
from lowfold.lift import ALGORITHM

_REPEATS = {"scene": 7, "yeast": 3, "enron": 3, "bibtex": 1}  # of the baseline's fit
_CORES = {1: "1 core", 2: "2 cores"}


class _Figures(NamedTuple):
    """Seconds, then average precisions. Our predictions are timed with pooling, which the baseline lacks."""

    baseline_fit: float
    unpooled_fit: float
    default_fit: float
    baseline_batch: float
    default_batch: float
    baseline_row: float
    default_row: float
    baseline_precision: float
    unpooled_precision: float


def _measure(split: Split, cores: int, repeats: int) -> _Figures:
    X, Y, X_test, Y_test = split
    plain, unpooled, default = (
        PlainLIFT(),
        LIFTClassifier(pooling=False, n_jobs=cores),
        LIFTClassifier(n_jobs=cores),
    )
    row = X_test[:1]
    with threadpool_limits(cores):
        return _Figures(
            best_time(lambda: plain.fit(X, Y, cores), repeats),
            best_time(lambda: unpooled.fit(X, Y), repeats + 2),
            best_time(lambda: default.fit(X, Y), repeats + 2),
            best_time(lambda: plain.decision_function(X_test), 10),
            best_time(lambda: default.predict(X_test), 10),
            best_time(lambda: plain.decision_function(row), 20),
            best_time(lambda: default.predict(row), 20),
            average_precision(Y_test, plain.decision_function(X_test)),
            average_precision(Y_test, unpooled.predict_proba(X_test)),
        )


def _compare(splits: dict[str, Split], cores: int) -> None:
    where = _CORES[cores]
    found = {name: _measure(split, cores, _REPEATS[name]) for name, split in splits.items()}
    header = ["set", *(field.replace("_", " ") for field in _Figures._fields)]
    harness.table(f"Standard splits, {where} (times in s)", header, ([name, *f] for name, f in found.items()))
    gains = [f.baseline_fit / f.unpooled_fit for f in found.values()]
    harness.target(f"{where}: fit speed-up, geometric mean", geometric_mean(gains), at_least=10)
    for (name, f), gain in zip(found.items(), gains, strict=True):
        harness.target(f"{where}, {name}: fit speed-up", gain, at_least=5)
        harness.target(f"{where}, {name}: default over unpooled", f.default_fit / f.unpooled_fit, at_most=2)
        harness.target(f"{where}, {name}: batch speed-up", f.baseline_batch / f.default_batch, at_least=2)
        harness.target(f"{where}, {name}: one-row speed-up", f.baseline_row / f.default_row, at_least=20)

    X, Y, *_ = splits["yeast"]
    greedy = best_time(lambda: LIFTClassifier(reduction="frs", n_jobs=cores).fit(X, Y))
    ratio = greedy / found["yeast"].baseline_fit
    harness.target(f"{where}, yeast: frs ({greedy:.2f} s) over the baseline's FRR-RED", ratio, at_most=1)


def run(data: Path) -> None:
    ALGORITHM.warm_up()
    splits = {name: standard_split(data, name) for name in _REPEATS}
    for cores in _CORES:
        _compare(splits, cores)
