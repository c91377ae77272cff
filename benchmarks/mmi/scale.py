"""How fit time and peak memory grow with the rows, on generated float64 data."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import harness
from lowfold import MMIProjection
from lowfold.mmi import ALGORITHM
from lowfold.mmi.mapping import chunks

MB = 1e6
TEST_ROWS = 5000


class Fit(NamedTuple):
    seconds: float
    transform_seconds: float
    accuracy: float


def run(data: Path) -> None:
    shapes = [(100_000, 64), (1_000_000, 64), (100_000, 768)]
    runs = {shape: harness.isolated(_fit, *shape) for shape in shapes}
    harness.table(
        "Ten classes, d=2",
        [
            "rows",
            "columns",
            "input, MB",
            "peak, MB",
            "fit, s",
            "transform of all rows, s",
            "test accuracy, %",
        ],
        (
            [f"{n:,}", m, round(8 * n * m / MB), round(run.peak_bytes / MB), *run.result]
            for (n, m), run in runs.items()
        ),
    )
    growth = runs[shapes[1]].result.seconds / runs[shapes[0]].result.seconds
    harness.target("growth in time from 100,000 to 1,000,000 rows", growth, at_most=12)
    for (n, m), measured in runs.items():
        harness.target(f"peak MB at {n:,} x {m}", measured.peak_bytes / MB, at_most=3 * 8 * n * m / MB + 500)


def _fit(rows: int, columns: int) -> Fit:
    rng = np.random.default_rng(0)
    means = 8 * rng.standard_normal((10, columns)) / columns**0.5
    y, X = rng.integers(10, size=rows + TEST_ROWS), rng.standard_normal((rows + TEST_ROWS, columns))
    for part in chunks(len(X), columns):
        X[part] += means[y[part]]
    ALGORITHM.warm_up()
    start = time.perf_counter()
    model = MMIProjection(2).fit(X[:rows], y[:rows])
    seconds = time.perf_counter() - start
    transform = harness.best_time(lambda: model.transform(X[:rows]), 1)
    return Fit(seconds, transform, 100 * model.score(X[rows:], y[rows:]))
