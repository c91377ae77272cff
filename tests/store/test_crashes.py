"""A writer is stopped at each of its writes in turn, and what it left must still be true."""

import errno
import itertools
import os
from contextlib import suppress
from pathlib import Path

import pytest

from lowfold_store import StorageFullError, Store
from lowfold_store.jobs import Result
from lowfold_store.storage.folder import RESERVE_BYTES
from tests.store.samples import stored, tidy


class Killed(BaseException):
    """No `except Exception` cleans up after it."""


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


def after_each_death(tmp_path, action):
    """Yield the store as it is left by each point of death, until the action gets through."""
    for step in itertools.count():
        doomed, writes = Store.open(tmp_path / str(step)), itertools.count()

        def dying(write, writes=writes, step=step):
            def call(*args, **options):
                if next(writes) >= step:
                    raise Killed
                return write(*args, **options)

            return call

        for name in ("create", "replace", "delete", "move_in"):
            setattr(doomed.storage, name, dying(getattr(doomed.storage, name)))
        with suppress(Killed):
            action(doomed)
            assert step > 3
            return
        yield Store.open(tmp_path / str(step))


def submit(store, table):
    return store.jobs.add({"algorithm": "mmi"}, {"data": table}, [], None, ("key", "digest"))


def run(store, job, model):
    store.jobs.finish(job.id, Result(status="succeeded", model_id=store.models.draft(model, job.id)))


def test_a_retried_job_ends_with_one_model_wherever_its_process_died(tmp_path, table, model):
    for store in after_each_death(tmp_path, lambda store: run(store, submit(store, table), model)):
        job = store.jobs.replay(("key", "digest")) or submit(store, table)
        if not job.done:
            assert store.jobs.open_ids() == [job.id]
            assert store.models.list().items == []
            assert store.jobs.table(job.id, store.jobs.shelf.record(job.id), "data").n_rows == table.n_rows
            run(store, job, model)
        [ended] = store.jobs.list().items
        tidy(store, temporary=0)
        assert [item["id"] for item in store.models.list().items] == [ended.model_id]
        assert store.models.load(ended.model_id).card == model.card
        left = {key.split("/")[0] for key in stored(store, "models", "jobs", "open", "drafts")}
        assert left == {job.id, ended.model_id}


def test_an_import_and_its_deletion_are_whole_or_absent(tmp_path, model):
    def add_and_delete(store):
        store.models.delete(store.models.add(model)["id"])
        tidy(store, grace=0)

    for store in after_each_death(tmp_path, add_and_delete):
        listed = [item["id"] for item in store.models.list().items]
        tidy(store, 0, 0)
        assert all(store.models.load(id).card == model.card for id in listed)
        assert {key.split("/")[0] for key in stored(store, "models")} == set(listed)


def test_a_full_disk_refuses_new_work_but_lets_jobs_end_and_models_go(tmp_path, table, model, monkeypatch):
    store = Store.open(tmp_path)
    tidy(store)
    job, kept, spare = submit(store, table), store.models.add(model)["id"], store.models.add(model)["id"]
    before, write, size = stored(store, "models"), Path.write_bytes, [RESERVE_BYTES]

    def write_only_into_freed_room(path, data):
        reserve = (tmp_path / "reserve.bin").stat().st_size
        if data and reserve == size[0]:
            write(path, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        size[0] = reserve
        write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_only_into_freed_room)
        store = Store.open(tmp_path)
        with pytest.raises(StorageFullError, match=r"^The storage is full"):
            store.models.draft(model, job.id)
        assert stored(store, "models", "drafts", "in-flight") == before
        assert store.jobs.finish(job.id, Result(status="failed", error="full")).status == "failed"
        store.models.delete(spare)
    assert store.models.load(kept).card == model.card
    tidy(store)
    assert (tmp_path / "reserve.bin").stat().st_size == RESERVE_BYTES
