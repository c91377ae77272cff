"""`lowfold worker`: runs the jobs that are queued on Redis."""

import logging
import secrets
import signal
import time
from contextlib import suppress

from lowfold.errors import InputError
from lowfold_service import logs
from lowfold_service.jobs.loops import Loops
from lowfold_service.jobs.queues import QueueError
from lowfold_service.jobs.redis_queue import RedisQueue
from lowfold_service.jobs.runner import Runner
from lowfold_service.jobs.sweep import Sweep
from lowfold_service.settings import Settings
from lowfold_store import Store

log = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}


def run_worker(settings: Settings) -> None:
    """Work until SIGTERM or SIGINT, then hand back any running job. Call it from the main thread."""
    if settings.redis_url is None:
        raise InputError("A worker needs LOWFOLD_REDIS_URL. Without Redis, `lowfold serve` runs the jobs.")
    logs.configure(settings.log_level)
    store, queue = Store.open(settings.data_dir), RedisQueue(settings.redis_url, settings.redis_password)
    name, loops = secrets.token_hex(8), Loops()
    runner = Runner(store, queue, settings, loops.stopping)

    def announce() -> None:
        if runner.warm.is_set():
            queue.announce(name, settings.lost_after_seconds)
            if settings.worker_health_file:
                settings.worker_health_file.touch()

    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: loops.stopping.set())
    log.info("Worker started")
    loops.every(settings.heartbeat_seconds, "worker's heartbeat", announce)
    Sweep(store, queue, settings).start(loops)
    loops.start("runner", runner.run)
    # Not `stopping.wait()`: a signal handler must not interrupt a holder of the event's lock.
    while not loops.stopping.is_set():
        time.sleep(0.1)
    loops.stop()
    with suppress(QueueError):
        queue.announce(name, 0)
    queue.close()
    log.info("Worker stopped")
