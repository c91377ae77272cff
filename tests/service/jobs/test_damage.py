"""Faults of the storage, as callers see them."""

import json
import time

import pytest

from tests.parts import s3_server
from tests.servers import wait_until
from tests.service.jobs.deployment import deploy


@pytest.mark.parametrize("storage", ["folder"])
def test_a_corrupt_model_or_a_newer_one_says_so_and_harms_no_other(service):
    corrupt, newer, sound = (service.ended(service.submit())["model_id"] for _ in range(3))
    (service.data_dir / "models" / corrupt / "model.joblib").write_bytes(b"cut short")
    record = service.data_dir / "models" / newer / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 99}))
    for model_id, cause in (corrupt, "checksum"), (newer, "Upgrade lowfold"):
        response = service.http.post(f"/models/{model_id}/predict", json={"X": [[0] * 5]})
        assert response.status_code == 500
        assert cause in response.json()["detail"]
        assert service.predict(sound)["model_id"] == sound
        service.http.delete(f"/models/{model_id}").raise_for_status()


@pytest.mark.parametrize("storage", ["folder"])
def test_a_corrupt_job_holds_up_no_other(service):
    _, gate = service.hold()
    corrupt, sound = service.submit(), service.submit()
    (service.data_dir / "jobs" / corrupt / "record.json").write_text("{")
    gate.open()
    service.succeeded(sound)
    assert "damaged" in service.http.get(f"/jobs/{corrupt}").json()["detail"]
    assert corrupt not in [job["id"] for job in service.get("/jobs")["items"]]
    wait_until(lambda: not (service.data_dir / "open" / corrupt).exists())


@pytest.mark.heavy
def test_a_loaded_model_answers_while_s3_is_down(tmp_path):
    with (
        s3_server() as s3,
        deploy("embedded", s3.new_data_dir(), tmp_path, s3.env | {"TMPDIR": str(tmp_path)}) as service,
    ):
        model_id = service.succeeded(service.submit())
        answer = service.predict(model_id)
        s3.popen.kill()
        time.sleep(2)  # The server now has to look the name up again.
        assert service.predict(model_id) == answer
        assert service.post().status_code == 503
        assert service.http.get("/health/ready").is_success
