import json
import re
import signal
import socket
import subprocess
import sys

import pytest

from tests.servers import environment, free_port


@pytest.fixture(autouse=True)
def keep_signal_handlers():
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(autouse=True)
def keep_logging(monkeypatch):
    monkeypatch.setattr("lowfold_service.logs.configure", lambda level: None)


def test_a_bad_setting_is_named(lowfold, monkeypatch):
    monkeypatch.setenv("LOWFOLD_JOB_ATTEMPTS", "many")
    result = lowfold("serve", "--workers", 0)
    assert result.code == 2
    assert re.fullmatch(r"Error: --workers: .+ LOWFOLD_JOB_ATTEMPTS: .+\n", result.err)


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_port_in_use(lowfold, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = lowfold(command, "--port", port := taken.getsockname()[1])
    assert result.code == 1
    assert f"Port {port} is in use" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--data-dir train.csv", "data directory"),
        ("--data-dir s3://bucket", "`s3` extra"),
        ("--redis-url 127.0.0.1:1", "redis://"),
    ],
)
def test_storage_or_a_queue_that_cannot_be_used(lowfold, monkeypatch, flags, message):
    monkeypatch.setitem(sys.modules, "lowfold_store.storage.s3", None)
    result = lowfold("serve", "--port", free_port(), *flags.split())
    assert (bool(result.code), result.err.count("\n")) == (True, 1)
    assert message in result.err


@pytest.mark.heavy
def test_the_demo_keeps_serving_and_its_curl_lines_work(tmp_path):
    arguments = [sys.executable, "-m", "lowfold_service", "demo", "--port", "0"]
    env = environment(api_key="demo-key,other")
    with subprocess.Popen(arguments, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = []
            for line in demo.stdout:
                lines.append(line)
                if "Ctrl+C" in line:
                    break
            features, prediction = (
                json.loads(subprocess.check_output(["sh", "-c", line], env=env))
                for line in lines
                if line.startswith("curl ")
            )
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert len(features["features"][0]) == 2
    assert prediction["labels"] == [["even", "has_loop"]]
