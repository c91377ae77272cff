import json
import os
import signal

import pytest

from tests.servers import wait_until
from tests.service.jobs.deployment import csv_of, wait_gone


def test_jobs_wait_their_turn_while_the_api_answers(service, runner):
    first, gate = service.hold()
    second = service.submit()
    assert [service.get(f"/jobs/{id}")["status"] for id in (first, second)] == ["running", "queued"]
    wait_until(lambda: service.queue() == {"runner": runner, "reachable": True, "depth": 1, "workers": 1})
    assert "lowfold_queue_depth 1.0" in service.http.get("/metrics").text
    gate.open()
    assert service.succeeded(first) < service.succeeded(second)


@pytest.mark.parametrize("algorithm", ["mmi", "lift"])
def test_a_job_imports_and_compiles_nothing(service, algorithm):
    service.succeeded(service.submit(f"watch-{algorithm}", algorithm, validation=True))
    assert json.loads((service.stage / f"watch-{algorithm}").read_text()) == {"imported": [], "compiled": 0}


def test_events_show_each_state_and_end_with_the_job(service):
    _, blocker = service.hold()
    gate, seen = service.gate(), []
    job_id = service.submit(gate.name)
    to_open = {"queued": blocker, "running": gate}
    with service.http.stream("GET", f"/jobs/{job_id}/events") as stream:
        for line in stream.iter_lines():
            if line.startswith("data:"):
                seen.append(json.loads(line.removeprefix("data:")))
                if seen[-1]["status"] in to_open:
                    to_open.pop(seen[-1]["status"]).open()
    assert list(dict.fromkeys(job["status"] for job in seen)) == ["queued", "running", "succeeded"]
    fractions = [job["progress"]["fraction"] for job in seen]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


def test_cancel_stops_a_fit_in_native_code_and_a_queued_job_never_starts(service):
    (running, gate), never = service.hold(), service.gate()
    queued = service.submit(never.name)
    for job_id in queued, running:
        assert service.http.post(f"/jobs/{job_id}/cancel").json()["status"] == "cancelled"
    wait_gone(gate.fit_pid())
    after = service.submit()
    service.succeeded(after)
    assert never.pids() == service.models_of(running) == []
    assert service.http.post(f"/jobs/{after}/cancel").json()["status"] == "succeeded"


def test_a_killed_fit_runs_again(service):
    job_id, gate = service.hold()
    os.kill(gate.fit_pid(), signal.SIGKILL)
    gate.open()
    service.succeeded(job_id, attempts=2)


@pytest.mark.parametrize(
    ("name", "attempts", "cause"),
    [("die", 3, "too much memory"), ("raise", 1, "ZeroDivisionError"), ("starve", 1, "out of memory")],
)
def test_a_job_that_dies_gets_three_attempts_and_one_that_raises_gets_one(service, name, attempts, cause):
    job = service.ended(service.submit(name))
    assert (job["status"], job["attempts"], job["model_id"]) == ("failed", attempts, None)
    assert cause in job["error"]
    assert "private row" not in job["error"] + service.runner.log


def test_the_request_id_follows_the_job_into_every_process(service):
    job_id = service.submit("raise", headers={"X-Request-ID": "order-17"})
    wait_until(lambda: len(service.log_of(job_id)) == 4)
    assert {line["message"]: line["request_id"] for line in service.log_of(job_id)} == dict.fromkeys(
        ["Job accepted", "Job started", "The fit raised an error", "Job failed"], "order-17"
    )


def test_a_full_queue_refuses_new_jobs_but_not_a_retry(service):
    key = {"Idempotency-Key": "full-queue"}
    service.hold()
    waiting = [service.submit(), service.submit(), service.submit(headers=key)]
    refused = service.post()
    assert refused.status_code == 429
    assert int(refused.headers["Retry-After"]) > 0
    assert service.submit(headers=key) == waiting[-1]
    service.http.post(f"/jobs/{waiting[0]}/cancel")
    service.submit()


def test_a_data_set_cannot_be_deleted_until_its_job_has_ended(service):
    dataset_id = service.http.post("/datasets", files={"file": ("a.csv", csv_of(90))}).json()["id"]
    gate = service.gate()
    body = {"algorithm": "mmi", "dataset_id": dataset_id, "target": "kind", "name": gate.name}
    job_id = service.http.post("/jobs", json=body).json()["id"]
    refused = service.http.delete(f"/datasets/{dataset_id}")
    assert refused.status_code == 409
    assert job_id in refused.json()["detail"]
    gate.open()
    service.succeeded(job_id)
    assert service.http.delete(f"/datasets/{dataset_id}").status_code == 204
