"""Background work that must outlive any outage."""

import logging
import threading
from collections.abc import Callable

from lowfold_service.jobs.queues import QueueError
from lowfold_store import StorageError

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


def repeat(name: str, step: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    """Call `step` until told to stop. A fault is logged when it begins and when it ends."""
    fault = None
    while not stopping.is_set():
        try:
            step()
        except Exception as error:
            if type(error) is not fault:
                fault = type(error)
                if isinstance(error, QueueError | StorageError):
                    log.warning("The %s is waiting: %s", name, error)
                else:
                    log.exception("The %s met an error, and will try again", name)
        else:
            if fault:
                log.info("The %s works again", name)
            fault = None
        stopping.wait(seconds or (_RETRY_SECONDS if fault else 0))


class Loops:
    """Threads that stop together."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, name: str, target: Callable[[], None]) -> None:
        thread = threading.Thread(target=target, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def every(self, seconds: float, name: str, step: Callable[[], object]) -> None:
        self.start(name, lambda: repeat(name, step, seconds, self.stopping))

    def stop(self) -> None:
        self.stopping.set()
        while self._threads:
            self._threads.pop(0).join()
