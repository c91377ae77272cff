"""Loaded models, bounded by bytes. Used from the event loop alone; storage is read on threads."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from lowfold.model import Model
from lowfold_service import metrics
from lowfold_service.serving.pace import Pace
from lowfold_store import NotFoundError, StorageError, Store

T = TypeVar("T")

# What a name means is looked up again in the background after the first age, and waited for after the second.
# So a moved alias or a deleted model shows in every process within two seconds.
_REFRESH_SECONDS = 0.5
_EXPIRE_SECONDS = 1.5
# When storage fails or keeps a loaded model waiting this long, none waits for it again for a while.
_PATIENCE_SECONDS = 1
_OUTAGE_SECONDS = 15


class Served(NamedTuple):
    id: str
    model: Model
    pace: Pace


class _Meaning(NamedTuple):
    model_id: str
    checked_at: float


class ModelCache:
    def __init__(self, store: Store, max_bytes: int) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._bytes = 0
        self._outage_until = 0.0
        self._models: OrderedDict[str, Served] = OrderedDict()
        self._meanings: dict[str, _Meaning] = {}
        self._resolving: dict[str, asyncio.Task[str]] = {}
        self._loading: dict[str, asyncio.Task[Served]] = {}

    async def get(self, name: str) -> Served:
        """The model that an ID or alias names."""
        meaning = self._meanings.get(name)
        served = self._models.get(meaning.model_id) if meaning else None
        age = monotonic() - meaning.checked_at if meaning else 0
        if served and age <= _REFRESH_SECONDS:
            return self._hit(served)
        lookup = _once(self._resolving, name, self._resolve)
        if served and (age < _EXPIRE_SECONDS or not await self._answers_soon(lookup)):
            return self._hit(served)
        try:
            return await self._fetch(lookup)
        except NotFoundError:  # The alias may have moved on, and its old model gone, between the two reads.
            return await self._fetch(_once(self._resolving, name, self._resolve))

    def forget(self, name: str) -> None:
        """Make this process see at once that an alias moved or a model was deleted."""
        self._resolving.pop(name, None)
        self._meanings.pop(name, None)
        self._drop(name)

    async def _answers_soon(self, lookup: asyncio.Task[str]) -> bool:
        if (
            monotonic() >= self._outage_until
            and not (await asyncio.wait([lookup], timeout=_PATIENCE_SECONDS))[0]
        ):
            self._outage_until = monotonic() + _OUTAGE_SECONDS
        return lookup.done()

    async def _fetch(self, lookup: asyncio.Task[str]) -> Served:
        model_id = await asyncio.shield(lookup)
        if served := self._models.get(model_id):
            return self._hit(served)
        metrics.cache_misses.inc()
        return await asyncio.shield(_once(self._loading, model_id, self._load))

    def _hit(self, served: Served) -> Served:
        metrics.cache_hits.inc()
        if served.id in self._models:
            self._models.move_to_end(served.id)
        return served

    async def _resolve(self, name: str) -> str:
        asked_at = monotonic()
        try:
            model_id = await asyncio.to_thread(self._store.resolve, name)
        except NotFoundError:
            self.forget(name)
            raise
        except StorageError:
            if name not in self._meanings:
                raise
            # Keep answering through an outage.
            model_id, asked_at = self._meanings[name].model_id, monotonic()
            self._outage_until = asked_at + _OUTAGE_SECONDS
        else:
            if monotonic() - asked_at < _PATIENCE_SECONDS:
                self._outage_until = 0
        if self._resolving.get(name) is asyncio.current_task():  # Otherwise it was forgotten meanwhile.
            self._meanings[name] = _Meaning(model_id, asked_at)
        return model_id

    async def _load(self, model_id: str) -> Served:
        model, size = await asyncio.to_thread(self._read, model_id)
        metrics.cache_loads.inc()
        while self._models and self._bytes + size > self._max_bytes:
            self._drop(next(iter(self._models)))
        served = self._models[model_id] = Served(model_id, model, Pace())
        self._resize(size)
        return served

    def _read(self, model_id: str) -> tuple[Model, int]:
        model = self._store.models.load(model_id)
        return model, model.nbytes

    def _drop(self, model_id: str) -> None:
        if served := self._models.pop(model_id, None):
            self._meanings = {k: v for k, v in self._meanings.items() if v.model_id != model_id}
            self._resize(-served.model.nbytes)

    def _resize(self, change: int) -> None:
        self._bytes += change
        metrics.cache_bytes.set(self._bytes)
        metrics.cache_models.set(len(self._models))


def _once(
    running: dict[str, asyncio.Task[T]], key: str, work: Callable[[str], Awaitable[T]]
) -> asyncio.Task[T]:
    """Start the work for this key, unless it is under way."""

    def finish(task: asyncio.Task[Any]) -> None:
        if running.get(key) is task:
            del running[key]
        if not task.cancelled():
            task.exception()  # A background refresh has no waiter to collect its error.

    if key not in running:
        running[key] = asyncio.ensure_future(work(key))
        running[key].add_done_callback(finish)
    return running[key]
