import os
import signal

from tests.processes import descendants
from tests.service.jobs.deployment import csv_of, wait_gone


def test_accepted_jobs_and_their_keys_outlive_every_process(service):
    def post_form(rows):
        form = {"algorithm": "mmi", "target": "kind"}
        files = {"file": ("a.csv", csv_of(rows))}
        return service.http.post("/jobs", data=form, files=files, headers={"Idempotency-Key": "crash"})

    running, gate = service.hold()
    family = descendants(service.runner.popen.pid)
    assert gate.fit_pid() in family
    queued = post_form(90).json()["id"]
    for process in service.api, service.runner, service.redis:
        if process:
            process.kill()
    wait_gone(*family)
    gate.open()
    service.revive()
    assert post_form(90).json()["id"] == queued
    assert post_form(93).status_code == 409
    service.succeeded(queued)
    service.succeeded(running, attempts=2)


def test_the_process_that_forks_fits_is_replaced(service):
    job_id, gate = service.hold()
    family = descendants(service.runner.popen.pid)
    os.kill(family[0], signal.SIGKILL)
    wait_gone(*family)
    gate.open()
    service.succeeded(job_id, attempts=2)


def test_sigterm_hands_a_job_back_without_using_an_attempt(service):
    job_id, gate = service.hold()
    family = descendants(service.runner.popen.pid)
    for pid in service.runner.popen.pid, *family:  # As systemd does.
        os.kill(pid, signal.SIGTERM)
    service.runner.popen.wait(60)
    wait_gone(*family)
    gate.open()
    service.revive()
    service.succeeded(job_id, attempts=1)
    assert len(gate.pids()) == 2
