import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.servers import environment

ROOT = Path(__file__).parent.parent


@pytest.mark.heavy
def test_the_demo_runs_from_a_wheel_in_a_new_environment(tmp_path):
    env = {
        name: value for name, value in environment().items() if name not in ("PYTHONPATH", "NUMBA_CACHE_DIR")
    }

    def run(*arguments):
        done = subprocess.run(arguments, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=1200)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    [wheel] = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    for package in "core/lowfold", "models_store/lowfold_store", "service/lowfold_service":
        files = (path for path in (ROOT / package).rglob("*") if path.is_file() and path.name[0] != ".")
        names = {os.path.relpath(path, (ROOT / package).parent) for path in files}
        assert {name for name in names if "__pycache__" not in name} <= packed

    run("venv/bin/pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", wheel)
    demo = run("venv/bin/lowfold", "demo", "--exit", "--port", "0")
    assert "accuracy" in demo.stdout
    assert "predicted ['even', 'has_loop']" in demo.stdout
    assert demo.stderr.count("\n") == 1, demo.stderr  # No warning follows the line about starting.
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dist", "venv"]
