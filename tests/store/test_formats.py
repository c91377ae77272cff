"""What any release has stored must still work. scripts/store_format_sample.py writes the samples."""

import json
from pathlib import Path

import numpy as np
import pytest

from lowfold.training import TrainingSpec, train
from lowfold_store import load_model
from lowfold_store.model_file import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def sample(request, store):
    """Its data folder is copied into the store, as when a backup is restored or moved to a bucket."""
    folder = Path(__file__).with_name("formats") / str(request.param)
    for file in filter(Path.is_file, (folder / "data").rglob("*")):
        store.storage.create(file.relative_to(folder / "data").as_posix(), file.read_bytes())
    return folder


@pytest.fixture
def expected(sample):
    return json.loads((sample / "expected.json").read_text())


@pytest.mark.filterwarnings("ignore:Gaps were filled")
def test_stored_and_exported_models_give_their_old_answers(sample, expected, data_dir):
    rows = expected["rows"]
    for name, answers in expected["answers"].items():
        for model in load_model(name, data_dir), load_model(sample / f"{name}.npz"):
            # Another CPU may round single-precision sums differently.
            np.testing.assert_allclose(model.transform(rows), answers["features"], rtol=1e-4, atol=1e-4)
            np.testing.assert_allclose(model.predict_proba(rows), answers["probabilities"], atol=1e-4)
            assert model.predict(rows) == answers["labels"]


def test_old_records_are_listed_and_an_old_queued_job_can_run(store, expected):
    queued, *ended = store.jobs.list().items
    models = {item["id"]: item["name"] for item in store.models.list().items}
    assert {job.model_id: job.name for job in ended} == models
    assert {alias.model_id: alias.name for alias in store.aliases.list().items} == models
    assert sorted(store.models.card(id)["name"] for id in models) == sorted(expected["answers"])
    assert store.jobs.open_ids() == [queued.id] == [expected["queued_job_id"]]
    assert store.jobs.replay(("key", "digest")) == queued
    request, dataset = store.jobs.shelf.record(queued.id), store.datasets.get(expected["dataset_id"])
    for table in store.jobs.table(queued.id, request, "data"), store.datasets.load(dataset.id):
        assert train(table, TrainingSpec.model_validate(request.spec)).record.training_rows == dataset.rows
