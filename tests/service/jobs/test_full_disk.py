import errno
import subprocess
from pathlib import Path

import pytest

from tests.parts import with_small_disk
from tests.service.jobs.deployment import deploy, wait_gone

pytestmark = pytest.mark.heavy


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    command = with_small_disk(tmp_path / "disk", "8m", "echo mounted && cat")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        yield Path(f"/proc/{holder.pid}/root{tmp_path}/disk")


def fill(disk):
    with pytest.raises(OSError, match=rf"\[Errno {errno.ENOSPC}\]"), (disk / "filler").open("ab") as filler:
        filler.write(bytes(2**23))


def test_a_full_disk_fails_jobs_clearly_and_damages_nothing(runner, disk, tmp_path):
    with deploy(runner, disk / "data", tmp_path) as service:
        kept, spare = service.succeeded(service.submit()), service.succeeded(service.submit())
        answer = service.predict(kept)
        for fit_ends in True, False:  # It has no room for its model, or none for its heartbeat.
            job_id, gate = service.hold()
            fill(disk)
            refused = service.post()
            assert refused.status_code == 507
            assert "full" in refused.json()["detail"]
            if fit_ends:
                gate.open()
            job = service.ended(job_id)
            assert (job["status"], job["attempts"]) == ("failed", 1)
            assert "storage is full" in job["error"]
            wait_gone(gate.fit_pid())
            (disk / "filler").unlink()
        fill(disk)
        service.api.kill()
        service.revive()
        assert service.predict(kept) == answer
        service.http.delete(f"/models/{spare}").raise_for_status()
        (disk / "filler").unlink()
        fresh = service.succeeded(service.submit())
        assert [model["id"] for model in service.get("/models")["items"]] == [fresh, kept]
