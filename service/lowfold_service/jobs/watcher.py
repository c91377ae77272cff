"""Wakes the requests that wait for jobs to end. One listing of the open jobs serves them all."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from lowfold_store import StorageError, Store

_LISTING_SHARE = 0.05
"""The most of a core that listing may take, however many jobs are open."""


class Watcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiters: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}
        self._lock = threading.Lock()
        self._polling = False

    @contextmanager
    def closing_of(self, job_id: str) -> Iterator[asyncio.Event]:
        closed = asyncio.Event()
        with self._lock:
            self._waiters[closed] = job_id, asyncio.get_running_loop()
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="watcher", daemon=True).start()
        try:
            yield closed
        finally:
            with self._lock:
                self._waiters.pop(closed, None)

    def _poll(self) -> None:
        while True:
            with self._lock:
                waiters = dict(self._waiters)
                if not waiters:
                    self._polling = False
                    return
            start = time.thread_time()
            with suppress(StorageError):  # The waiters' own reads report it.
                open_ids = set(self._store.jobs.open_ids())
                for closed, (job_id, loop) in waiters.items():
                    if job_id not in open_ids:
                        with suppress(RuntimeError):  # Its loop has closed.
                            loop.call_soon_threadsafe(closed.set)
            time.sleep(max(self._store.storage.poll_seconds, (time.thread_time() - start) / _LISTING_SHARE))
