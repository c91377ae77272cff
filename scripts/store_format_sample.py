"""Write a sample of today's stored format, with its expected answers, to tests/store/formats/<version>.

Run it when FORMAT_VERSION goes up. The sample of a version that has been released must never change.
"""

import json
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from lowfold.data import Table
from lowfold.training import TrainingSpec, train
from lowfold_store import Store
from lowfold_store.exchange import export_npz
from lowfold_store.jobs import Result
from lowfold_store.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent.parent / "tests" / "store" / "formats" / str(FORMAT_VERSION)
MODELS = {
    "mmi-linear-lvq": {"classifier": "lvq", "criterion": "quadratic"},
    "mmi-linear-knn": {"classifier": "knn"},
    "mmi-rbf-polynomial": {"classifier": "polynomial", "mapping": "rbf"},
    "lift-pooled": {},
    "lift-plain": {"pooling": False, "threshold": "f1"},
}
TARGETS = {"mmi": "kind", "lift": "tags"}


def synthetic_rows(count: int) -> list[dict[str, Any]]:
    """Numbers, a column with gaps and a category, with a class and some labels that depend on them."""
    return [
        {
            "a": a,
            "b": 100 * b,
            "c": None if c > 1 else c,
            "colour": "red" if d > 0 else "blue",
            "kind": "inner" if a * a + b * b < 1 else "left" if a < 0 else "right",
            "tags": [tag for tag, value in (("p", a), ("q", b), ("r", a + d)) if value > 0],
        }
        for a, b, c, d in np.random.default_rng(0).standard_normal((count, 4)).round(3).tolist()
    ]


def spec_of(name: str) -> TrainingSpec:
    algorithm = name.partition("-")[0]
    target = TARGETS[algorithm]
    ignore = [column for column in TARGETS.values() if column != target]
    fields = {
        "algorithm": algorithm,
        "name": name,
        "target": target,
        "ignore": ignore,
        "params": MODELS[name],
    }
    return TrainingSpec.model_validate(fields)


def main() -> None:
    warnings.filterwarnings("ignore", "Gaps were filled")
    shutil.rmtree(FOLDER, ignore_errors=True)
    store, rows = Store.open(FOLDER / "data"), synthetic_rows(86)
    table = Table.of(rows[:80])
    unseen = [{key: row[key] for key in row if key not in TARGETS.values()} for row in rows[80:]]
    dataset_id, answers = store.datasets.add(table, "synthetic").id, {}
    for name in MODELS:
        spec = spec_of(name)
        model = train(table, spec)
        job = store.jobs.add(spec.model_dump(mode="json"), {"data": dataset_id}, [])
        store.jobs.attempts.claim(job.id, 1)
        model_id = store.models.draft(model, job.id)
        store.jobs.finish(job.id, Result(status="succeeded", model_id=model_id))
        store.aliases.set(name, model_id)
        (FOLDER / f"{name}.npz").write_bytes(export_npz(model))
        answers[name] = {
            "features": model.transform(unseen).tolist(),
            "probabilities": model.predict_proba(unseen).tolist(),
            "labels": model.predict(unseen),
        }
    queued = store.jobs.add(spec.model_dump(mode="json"), {"data": table}, [], idempotency=("key", "digest"))
    expected = {"rows": unseen, "answers": answers, "dataset_id": dataset_id, "queued_job_id": queued.id}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
    (FOLDER / "data" / "update.lock").unlink()


if __name__ == "__main__":
    main()
