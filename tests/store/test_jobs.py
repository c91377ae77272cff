from concurrent.futures import ThreadPoolExecutor

import pytest

from lowfold_store import ConflictError, NotFoundError
from lowfold_store.jobs import Ending, JobProgress, Result
from tests.store.samples import stored, tidy


def add(store, data, idempotency=None):
    return store.jobs.add({"algorithm": "mmi"}, {"data": data}, [], "request-1", idempotency)


def success(store, job, model):
    return Result(status="succeeded", model_id=store.models.draft(model, job.id))


def test_status_follows_the_records(store, table, model):
    jobs, job = store.jobs, add(store, table)
    assert (job.status, job.attempts, job.request_id) == ("queued", 0, "request-1")
    assert jobs.table(job.id, jobs.shelf.record(job.id), "data").to_arrow() == table.to_arrow()
    jobs.attempts.beat(jobs.attempts.claim(job.id, 3), JobProgress(fraction=0.5, stage="fitting"))
    running = jobs.get(job.id)
    assert (running.status, running.attempts, running.progress.fraction) == ("running", 1, 0.5)
    result = success(store, job, model)
    assert store.models.list().items == []
    ended = jobs.finish(job.id, result)
    assert jobs.list().items == [ended]
    assert (ended.status, ended.progress.fraction, ended.done) == ("succeeded", 1, True)
    assert store.models.card(ended.model_id)["job_id"] == job.id
    assert stored(store, "open", "drafts") == []
    assert not any(key.endswith(".arrow") for key in stored(store, "jobs"))


def test_one_claim_holds_at_a_time_and_a_hand_back_is_free(store, table):
    attempts, job = store.jobs.attempts, add(store, table)
    for handed_back, counted in [(True, 1), (False, 1), (False, 2)]:
        with ThreadPoolExecutor(4) as pool:
            [attempt] = filter(None, pool.map(lambda _: attempts.claim(job.id, 2), range(4)))
        assert attempt.counted == counted
        attempts.end(attempt, Ending(cause="test", handed_back=handed_back))
    assert attempts.claim(job.id, 2) is None


def test_racing_outcomes_leave_one_model_and_one_count(store, table, model):
    job = add(store, table)
    results = [success(store, job, model) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        [winner] = {ended.model_id for ended in pool.map(lambda r: store.jobs.finish(job.id, r), results)}
    assert [item["id"] for item in store.models.list().items] == [winner]
    assert {key.split("/")[0] for key in stored(store, "models")} == {winner}
    assert sum(store.jobs.totals().totals["mmi"]["succeeded"].buckets) == 1


def test_a_model_that_comes_after_a_cancel_is_dropped(store, table, model):
    job = add(store, table)
    store.jobs.finish(job.id, Result(status="cancelled"))
    assert store.jobs.finish(job.id, success(store, job, model)).status == "cancelled"
    assert stored(store, "models") == []


@pytest.mark.parametrize("grace", [3600, 0])
def test_a_late_worker_cannot_bring_back_a_deleted_model(store, table, model, grace):
    job = add(store, table)
    result = success(store, job, model)
    store.models.delete(store.jobs.finish(job.id, result).model_id)
    tidy(store, grace=grace)
    store.jobs.finish(job.id, result)
    assert not store.models.exists(result.model_id)
    assert store.models.list().items == []


def test_a_worker_that_wakes_after_its_job_has_expired_adds_no_model(store, table, model, monkeypatch):
    job = add(store, table)
    late, create = success(store, job, model), store.storage.create

    def sleep_through_it_all(*args, **options):
        monkeypatch.undo()
        store.jobs.finish(job.id, Result(status="cancelled"))
        store.jobs.expire(0)
        return create(*args, **options)

    monkeypatch.setattr(store.storage, "create", sleep_through_it_all)
    with pytest.raises(NotFoundError):
        store.jobs.finish(job.id, late)
    assert store.models.list().items == []
    with pytest.raises(NotFoundError):
        store.jobs.get(job.id)


def test_a_key_makes_one_job(store, table):
    assert store.jobs.replay(("key", "a")) is None
    with ThreadPoolExecutor(4) as pool:
        [id] = {job.id for job in pool.map(lambda _: add(store, table, ("key", "a")), range(4))}
    assert store.jobs.replay(("key", "a")).id == id
    with pytest.raises(ConflictError, match="other content"):
        add(store, table, ("key", "b"))
    assert {key.split("/")[0] for key in stored(store, "jobs", "open", "drafts")} == {id}


def test_only_ended_jobs_expire_and_their_models_stay(store, table, model):
    old, waiting = add(store, table, ("key", "a")), add(store, table)
    model_id = store.jobs.finish(old.id, success(store, old, model)).model_id
    undecided = success(store, waiting, model)
    tidy(store)
    assert len(store.jobs.list().items) == 2
    tidy(store, 0, 0, 0)
    assert store.jobs.list().items == [waiting]
    assert store.jobs.replay(("key", "b")) is None
    store.models.load(model_id)
    store.models.load(store.jobs.finish(waiting.id, undecided).model_id)


def test_a_data_set_is_kept_while_a_job_needs_it(store, table):
    record = store.datasets.add(table, "fields.csv")
    assert (record.rows, record.n_columns, record.columns) == (150, 6, table.describe())
    assert (record.target, record.has_y) == ([], False)
    assert store.datasets.list().items == [record] == [store.datasets.get(record.id)]
    job = add(store, record.id)
    with pytest.raises(ConflictError, match=job.id):
        store.datasets.delete(record.id)
    store.jobs.finish(job.id, Result(status="cancelled"))
    assert store.datasets.load(record.id).to_arrow() == table.to_arrow()
    store.datasets.delete(record.id)
    with pytest.raises(NotFoundError):
        add(store, record.id)
    tidy(store, grace=0)
    assert stored(store, "datasets", "drafts") == []
