import os

import pytest

from lowfold_store import Store
from tests.processes import descendants
from tests.servers import wait_until


@pytest.fixture
def settings():
    return {"job_timeout_seconds": 2, "job_retention_seconds": 4, "delete_grace_seconds": 0.5}


def test_a_fit_in_native_code_is_stopped_at_its_timeout_and_its_record_expires(service):
    gate = service.gate()
    job_id = service.submit(gate.name)
    job = service.ended(job_id)
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert "2 seconds (job_timeout_seconds)" in job["error"]
    wait_until(lambda: len(descendants(service.runner.popen.pid)) == 1)
    wait_until(lambda: service.http.get(f"/jobs/{job_id}").status_code == 404)


@pytest.mark.parametrize("storage", ["folder"])
def test_old_temporary_files_are_removed(service):
    left = Store.open(service.data_dir).temporary_folder() / "left"
    left.touch()
    os.utime(left, (0, 0))
    wait_until(lambda: not left.exists())
