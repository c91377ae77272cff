import asyncio
from threading import Event

import pytest

from lowfold.data import Table
from lowfold.training import TrainingSpec, train
from lowfold_service import metrics
from lowfold_service.serving import cache as cache_module
from lowfold_service.serving.cache import ModelCache
from lowfold_store import NotFoundError, StorageError, Store
from tests import samples


@pytest.fixture(scope="module")
def model():
    X, y = samples.single_label()
    table = Table.of(
        [{"a": a, "b": b, "kind": kind} for (a, b), kind in zip(X[:, :2].tolist(), y, strict=True)]
    )
    return train(table, TrainingSpec(algorithm="mmi", target="kind", validation=False))


@pytest.fixture
def store(tmp_path):
    return Store.open(str(tmp_path))


def loads_during(work):
    def count():
        return metrics.cache_loads.collect()[0].samples[0].value

    before = count()
    asyncio.run(work())
    return count() - before


def test_concurrent_requests_load_a_model_once(store, model):
    model_id = store.models.add(model)["id"]
    store.aliases.set("live", model_id)
    cache = ModelCache(store, 2**30)

    async def work():
        await asyncio.gather(*(cache.get(name) for name in [model_id, "live"] * 25))

    assert loads_during(work) == 1


def test_the_least_recently_used_model_makes_room(store, model):
    a, b, c = (store.models.add(model)["id"] for _ in range(3))
    cache = ModelCache(store, int(2.5 * model.nbytes))

    async def work():
        for model_id in a, b, a, c, a, b:
            assert (await cache.get(model_id)).id == model_id

    assert loads_during(work) == 4


def test_a_loaded_model_outlasts_a_storage_outage_but_not_its_deletion(store, model, monkeypatch):
    monkeypatch.setattr(cache_module, "_REFRESH_SECONDS", 0)
    monkeypatch.setattr(cache_module, "_EXPIRE_SECONDS", 0)
    monkeypatch.setattr(cache_module, "_OUTAGE_SECONDS", 0)
    monkeypatch.setattr(cache_module, "_PATIENCE_SECONDS", 60)
    model_id = store.models.add(model)["id"]
    cache = ModelCache(store, 1)

    def unreachable(name):
        raise StorageError("unreachable")

    async def work():
        await cache.get(model_id)
        with monkeypatch.context() as outage:
            outage.setattr(store, "resolve", unreachable)
            assert (await cache.get(model_id)).id == model_id
        store.models.delete(model_id)
        with pytest.raises(NotFoundError):
            await cache.get(model_id)

    assert loads_during(work) == 1


def test_a_loaded_model_answers_while_storage_hangs(store, model, monkeypatch):
    for name in "_REFRESH_SECONDS", "_EXPIRE_SECONDS", "_PATIENCE_SECONDS":
        monkeypatch.setattr(cache_module, name, 0)
    model_id, cache, released = store.models.add(model)["id"], ModelCache(store, 2**30), Event()

    async def work():
        await cache.get(model_id)
        monkeypatch.setattr(store, "resolve", lambda name: released.wait() and name)
        try:
            for _ in range(3):
                assert (await asyncio.wait_for(cache.get(model_id), 10)).id == model_id
        finally:
            released.set()

    assert loads_during(work) == 1
