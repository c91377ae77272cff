import pytest

from benchmarks.faults import Plan, trial
from tests.parts import s3_server

pytestmark = pytest.mark.heavy


def check(data_dir):
    plan = Plan(workers=2, jobs=20, kills=5, seconds_between_kills=3)
    report = trial(data_dir, plan, heartbeat_seconds=0.5, lost_after_seconds=5)
    assert report.faults == dict.fromkeys(report.faults, 0)
    assert report.predictions > 0


def test_a_short_fault_run_on_a_folder_loses_and_duplicates_nothing(tmp_path):
    check(str(tmp_path))


def test_a_short_fault_run_on_s3_loses_and_duplicates_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with s3_server() as s3:
        for name, value in (s3.env | {"TMPDIR": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        check(s3.new_data_dir())
