"""Fit time at d=2 beside NCA, and the time of a one-row answer. Letter is in `speed_letter`."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean

from benchmarks import harness
from benchmarks.mmi import sets
from benchmarks.mmi.peers import CACHE, accuracy, nca
from lowfold import MMIProjection
from lowfold.arrays import Array
from lowfold.mmi import ALGORITHM

LARGE = ("landsat", "optdigits", "pendigits")
RATIOS = CACHE / "speed-ratios.json"


def run(data: Path) -> None:
    small = {name: sets.public(data, name) for name in ("oil", "pima")}
    small |= {name: sets.bundled(name) for name in ("wine", "breast_cancer")}
    wide = {name: make(0) for name, make in sets.wide(data).items()}
    for name, ratio in race("Small and wide sets", small | wide, nca_repeats=3).items():
        harness.target(f"{name}: times faster than NCA", ratio, at_least=2)
    harness.table("One row, in microseconds", ["model", "transform", "predict"], _one_row(data))
    race_large(data, LARGE)


def race_large(data: Path, names: tuple[str, ...]) -> None:
    """The geometric mean spans this module and `speed_letter`, so each keeps its ratios for the other."""
    ratios = race("Large sets", {name: sets.public(data, name) for name in names}, nca_repeats=1)
    for name, ratio in ratios.items():
        harness.target(f"{name}: times faster than NCA", ratio, at_least=50)
    known = (json.loads(RATIOS.read_text()) if RATIOS.exists() else {}) | ratios
    CACHE.mkdir(parents=True, exist_ok=True)
    RATIOS.write_text(json.dumps(known))
    sources = ", ".join(name if name in ratios else f"{name} (its last run)" for name in known)
    if len(known) > 1:
        harness.target(f"geometric mean over {sources}", geometric_mean(known.values()), at_least=100)


def race(title: str, named: dict[str, sets.Split], nca_repeats: int) -> dict[str, float]:
    ALGORITHM.warm_up()
    ratios: dict[str, float] = {}

    def row(name: str, split: sets.Split) -> list[object]:
        ours, theirs = MMIProjection(2), nca(2)
        our_time = harness.best_time(lambda: ours.fit(split.X, split.y), 5)
        their_time = harness.best_time(lambda: theirs.fit(split.X, split.y), nca_repeats)
        ratios[name] = their_time / our_time
        shape = "{:,} x {:,}".format(*split.X.shape)
        return [
            name,
            shape,
            their_time,
            our_time,
            ratios[name],
            accuracy(theirs, split),
            accuracy(ours, split),
        ]

    header = ["set", "size", "NCA, s", "MMI, s", "ratio", "NCA, %", "MMI, %"]
    harness.table(title, header, (row(name, split) for name, split in named.items()))
    return ratios


def _one_row(data: Path) -> Iterator[list[object]]:
    """The plain model, as the server calls it."""
    for name, mapping in (("landsat", "linear"), ("landsat", "rbf"), ("letter", "linear")):
        split = sets.public(data, name)
        model = MMIProjection(2, mapping=mapping).fit(split.X, split.y).model_
        times = [
            _microseconds_per_row(answer, split.X_test[:1000]) for answer in (model.transform, model.predict)
        ]
        yield [f"{name}, {mapping}, {model.classifier.scorer.name}", *times]


def _microseconds_per_row(answer: Callable[[Array], object], X: Array) -> float:
    rows = list(X[:, None])
    return 1e6 * harness.best_time(lambda: [answer(row) for row in rows], 10) / len(rows)
