"""What only happens with Redis and workers."""

import signal
import subprocess
import sys

import pytest

from tests.servers import wait_until
from tests.service.jobs.deployment import wait_gone


@pytest.fixture
def runner():
    return "redis"


def test_models_answer_and_jobs_are_kept_while_redis_is_down_and_loses_its_data(service):
    model_id = service.succeeded(service.submit())
    answer = service.predict(model_id)
    (running, gate), queued = service.hold(), service.submit()
    service.redis.kill()
    wait_until(
        lambda: service.queue() == {"runner": "redis", "reachable": False, "depth": None, "workers": None}
    )
    assert service.predict(model_id) == answer
    assert service.http.post(f"/models/{model_id}/transform", json={"X": [[0] * 5]}).is_success
    during = service.submit()
    gate.open()
    service.succeeded(running)
    service.redis.start()
    service.succeeded(queued)
    service.succeeded(during)
    wait_until(lambda: service.queue()["workers"] == 1)
    assert service.redis.password not in service.api.log + service.worker.log


def test_a_job_runs_once_however_often_it_is_queued_and_leaves_nothing_in_redis(service):
    _, blocker = service.hold()
    gate = service.gate()
    job_id = service.submit(gate.name)
    wait_until(lambda: service.redis.client.lrange("rq:queue:lowfold", 0, -1) == [job_id.encode()])
    service.redis.client.rpush("rq:queue:lowfold", job_id, "no-such-job", job_id)
    blocker.open()
    gate.open()
    service.succeeded(job_id)
    wait_until(lambda: set(service.redis.client.keys()) <= {b"lowfold:workers", b"rq:queues"})
    assert len(gate.pids()) == 1


def test_a_paused_worker_that_wakes_late_changes_nothing(service, tmp_path):
    job_id, gate = service.hold()
    service.worker.popen.send_signal(signal.SIGSTOP)
    try:
        gate.open()
        wait_gone(gate.fit_pid())  # It has drafted a model, which its worker will offer on waking.
        with service.another_worker(worker_health_file=tmp_path / "healthy"):
            model_id = service.succeeded(job_id, attempts=2)
            wait_until((tmp_path / "healthy").exists)
        outcome = service.ended(job_id)
        service.http.delete(f"/models/{model_id}").raise_for_status()
        wait_until(lambda: service.queue()["workers"] == 0)
    finally:
        service.worker.popen.send_signal(signal.SIGCONT)
    service.succeeded(service.submit())
    assert service.ended(job_id) == outcome
    assert service.models_of(job_id) == []


def test_a_worker_leaves_the_estimators_to_its_fitting_process():
    code = "import sys, lowfold_service.jobs; sys.exit('sklearn' in sys.modules or 'numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
