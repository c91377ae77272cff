"""mapping="rbf" beside supervised UMAP at d=2, on test rows. Needs the `bench` extra."""

import time
from pathlib import Path
from typing import Any

from sklearn.neighbors import KNeighborsClassifier

from benchmarks import harness
from benchmarks.mmi import sets
from benchmarks.mmi.accuracy import RBF_TARGETS
from lowfold import MMIProjection
from lowfold.mmi import ALGORITHM


def run(data: Path) -> None:
    from umap.umap_ import UMAP

    # Both compile first. Without a seed UMAP uses every core, and from 4,096 rows it takes another path.
    ALGORITHM.warm_up()
    warm = sets.public(data, "landsat")
    UMAP(n_epochs=12).fit(warm.X, warm.y).transform(warm.X_test[:50])

    rows: list[list[Any]] = []
    for name in RBF_TARGETS:
        split = sets.public(data, name)
        rows.append([name, *_measure(UMAP(), split), *_measure(MMIProjection(mapping="rbf"), split)])
    header = [f"{method}, {what}" for method in ("UMAP", "MMI") for what in ("%", "fit s", "transform s")]
    harness.table(
        "15-NN accuracy, and the time to fit and to transform the test rows", ["set", *header], rows
    )
    harness.target("least times faster to fit", min(row[2] / row[5] for row in rows), at_least=2)


def _measure(estimator: Any, split: sets.Split) -> list[Any]:
    start = time.perf_counter()
    train = estimator.fit_transform(split.X, split.y)
    fitted = time.perf_counter()
    test = estimator.transform(split.X_test)
    end = time.perf_counter()
    return [
        100 * KNeighborsClassifier(15).fit(train, split.y).score(test, split.y_test),
        fitted - start,
        end - fitted,
    ]
