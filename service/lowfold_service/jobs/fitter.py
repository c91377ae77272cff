"""The supervisor's handle on the process in `fit`, and the messages that pass between them."""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

from lowfold.limits import Limits
from lowfold_store.jobs import Ending, JobProgress, JobRequest, Result

COMMAND = [sys.executable, "-P", "-m", "lowfold_service.jobs.fit"]

# A fit's threads come from `lowfold.compute`, which knows the container's CPU quota. Native pools count the
# host's cores instead, and OpenMP's does not survive a fork.
_ONE_NATIVE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Order(NamedTuple):
    job_id: str
    request: JobRequest
    data_dir: str
    limits: Limits
    threads: int | None


class Ready(NamedTuple):
    pass


class Started(NamedTuple):
    pid: int


class Exited(NamedTuple):
    code: int | None


def _death(code: int | None) -> Ending:
    if code == -signal.SIGKILL:
        return Ending(cause="its process was killed, most likely for using too much memory")
    how = f"signal {-code}" if code and code < 0 else f"exit code {code}"
    return Ending(cause=f"its process died with {how}")


class Fitter:
    """Runs one order at a time. For use from one thread."""

    def __init__(self, log_level: str) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [*COMMAND, str(theirs.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                env=os.environ | _ONE_NATIVE_THREAD,
                pass_fds=[theirs.fileno()],
            )
        self._idle = False
        self._child_pid: int | None = None
        self._send(log_level)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_idle(self, timeout: float) -> bool:
        if not self._idle:
            self.receive(timeout)
        return self._idle and self.alive

    def begin(self, order: Order) -> None:
        self._idle = False
        self._send(order)

    def receive(self, timeout: float) -> JobProgress | Result | Ending | None:
        """The next news of the order. A process that dies without a result gives an Ending."""
        try:
            message = self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            self._child_pid = None
            self.close()
            return _death(self._process.returncode)
        match message:
            case Started(pid):
                self._child_pid = pid
            case Ready():
                self._idle = True
            case Exited(code):
                self._idle, self._child_pid = True, None
                return _death(code)
            case _:
                return message
        return None

    def abort(self) -> None:
        """Kill the fit, if there is one, and wait until it is gone."""
        while not self._idle and self.alive:
            self._kill_child()
            self.receive(0.1)

    def close(self) -> None:
        self._kill_child()
        self._process.kill()
        self._process.wait()
        self._connection.close()

    def _kill_child(self) -> None:
        if self._child_pid:
            with suppress(ProcessLookupError):
                os.kill(self._child_pid, signal.SIGKILL)
            self._child_pid = None

    def _send(self, message: object) -> None:
        with suppress(OSError):  # `receive` reports the death.
            self._connection.send(message)
