"""The paper's tables for Landsat and Pipeline: the quadratic criterion, scored by LVQ."""

from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.mmi import sets
from lowfold import MMIProjection

# Torkkola and Campbell (2000), by output width. Our copy of the text has lost the rows' names, so which row
# is MMI's is inferred.
PUBLISHED = {
    "landsat": {1: 65.1, 2: 82.0, 3: 86.4, 4: 86.2, 9: 87.6, 15: 89.5, 36: 90.4},
    "oil": {1: 99.4, 2: 99.1, 3: 98.9, 4: 99.2, 5: 98.9, 7: 99.0, 12: 99.0},
}


def run(data: Path) -> None:
    for name, published in PUBLISHED.items():
        split = sets.public(data, name)
        ours = {c: [_score(split, d, c) for d in published] for c in ("quadratic", "cauchy_schwarz", "auto")}
        harness.table(
            f"{name}: test accuracy of LVQ, mean of 3 seeds",
            ["d", *map(str, published)],
            [
                ["published", *published.values()],
                *([c, *(f"{s:.1f}" for s in row)] for c, row in ours.items()),
            ],
        )
        gaps = np.subtract(ours["quadratic"], list(published.values()))
        harness.target(f"{name}: least lead of quadratic over the published row", gaps.min(), at_least=-2)


def _score(split: sets.Split, d: int, criterion: str) -> float:
    models = (MMIProjection(d, criterion=criterion, classifier="lvq", random_state=seed) for seed in range(3))
    return 100 * float(np.mean([m.fit(split.X, split.y).score(split.X_test, split.y_test) for m in models]))
