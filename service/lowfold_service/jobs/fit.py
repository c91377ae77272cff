"""The process that fits: `python -m lowfold_service.jobs.fit DESCRIPTOR PARENT_PID`.

It imports and compiles everything once, then forks a child for each order. It starts no thread and opens no
storage itself, which keeps forking safe. The child only drafts a model; its supervisor decides the outcome.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import pyarrow as pa

from lowfold.catalogue import ALGORITHMS
from lowfold.data import Table
from lowfold.errors import InputError
from lowfold.training import TrainingSpec, train
from lowfold_service import logs
from lowfold_service.jobs.compiling import warm_up
from lowfold_service.jobs.fitter import Exited, Order, Ready, Started
from lowfold_store import CorruptError, NotFoundError, StorageError, StorageFullError, Store, model_file
from lowfold_store.jobs import Ending, JobProgress, Result
from lowfold_store.storage import open_storage

log = logging.getLogger("lowfold_service.jobs.fit")

_NICENESS = 10
_PROGRESS_SECONDS = 0.1


class _ProgressSender:
    """Passes on each new stage, and otherwise a bounded number of updates a second."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self._stage, self._due = "", 0.0

    def __call__(self, fraction: float, stage: str) -> None:
        with self._lock:
            if stage != self._stage or time.monotonic() >= self._due:
                self._stage, self._due = stage, time.monotonic() + _PROGRESS_SECONDS
                try:
                    self._connection.send(JobProgress(fraction=min(fraction, 1), stage=stage))
                except ConnectionError:  # The supervisor has died, which is no error of the fit's.
                    os._exit(1)


def _fit(order: Order, progress: _ProgressSender) -> str:
    store = Store(open_storage(order.data_dir))
    tables = {role: store.jobs.table(order.job_id, order.request, role) for role in order.request.tables}
    spec = TrainingSpec.model_validate(order.request.spec)
    model = train(tables["data"], spec, tables.get("validation"), order.limits, progress, order.threads)
    return store.models.draft(model, order.job_id)


def _attempt(order: Order, progress: _ProgressSender) -> Result | Ending:
    try:
        return Result(status="succeeded", model_id=_fit(order, progress))
    except (InputError, CorruptError, NotFoundError, StorageFullError) as error:
        return Result(status="failed", error=str(error))
    except StorageError:  # No fault of the job's, so it is tried again.
        return Ending(cause="the storage could not be reached")
    except MemoryError:
        return Result(status="failed", error="The fit ran out of memory. Use less data or a larger worker.")
    except Exception as error:
        log.exception("The fit raised an error", extra={"job_id": order.job_id})
        cause = f"The fit met an unexpected {type(error).__name__}. The log has details under the request ID."
        return Result(status="failed", error=cause)


def _rehearse() -> None:
    """Run a small job of each kind, so that whatever libraries load on first use is loaded before a fork."""
    with suppress(ImportError):
        import_module("lowfold_store.storage.s3")
    X = np.random.default_rng(0).standard_normal((4, 60))
    columns = {f"x{j}": column for j, column in enumerate(X)}
    classes = ["high" if value > 0 else "low" for value in X[0]]
    for algorithm in ALGORITHMS.values():
        target = [[name] for name in classes] if algorithm.multilabel else classes
        table = Table.from_arrow(Table.of(pa.table(columns | {"y": target})).to_arrow())
        spec = TrainingSpec.model_validate({"algorithm": algorithm.name, "target": "y"})
        model_file.dump(train(table, spec, n_jobs=1))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _child(order: Order, connection: Connection) -> None:
    connection.send(Started(os.getpid()))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.request_id.set(order.request.request_id)
    # Serving comes first, for the CPU and when the kernel must choose a process to kill for memory.
    os.nice(_NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    connection.send(_attempt(order, _ProgressSender(connection)))


def _exit_if_orphaned(parent_pid: int) -> None:
    if os.getppid() != parent_pid:
        for child in multiprocessing.active_children():
            child.kill()
        os._exit(1)


def main(connection: Connection, parent_pid: int) -> None:
    # A signal to the whole group is the supervisor's to answer: it hands the job back, then ends this.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, lambda *_: _exit_if_orphaned(parent_pid))
    signal.setitimer(signal.ITIMER_REAL, 0.25, 0.25)
    with suppress(EOFError, ConnectionError):
        logs.configure(connection.recv())
        warm_up()
        _rehearse()
        gc.freeze()  # A collection in a child would otherwise copy every page that it visits.
        connection.send(Ready())
        while True:
            child = multiprocessing.get_context("fork").Process(
                target=_child, args=(connection.recv(), connection)
            )
            child.start()
            child.join()
            connection.send(Exited(child.exitcode))


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), int(sys.argv[2]))
