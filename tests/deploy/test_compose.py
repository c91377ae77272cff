"""docker-compose.yml as Compose reads it. With no engine to start it, its commands run as plain processes."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import samples
from tests.parts import program
from tests.servers import free_port, serve, wait_until, worker

pytestmark = pytest.mark.heavy

SECRETS = {"LOWFOLD_API_KEY": "new,old", "LOWFOLD_REDIS_PASSWORD": "p@ss/w:rd#%41"}


def resolve(folder, dotenv):
    shutil.copy(Path(__file__).parents[2] / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in dotenv.items()))
    command = [program("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)


def services_of(folder, **more):
    result = resolve(folder, SECRETS | more)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout.replace("$$", "$"))["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_both_secrets_are_required(tmp_path, name):
    result = resolve(tmp_path, SECRETS | {name: ""})
    assert result.returncode != 0
    assert name in result.stderr


def test_only_the_api_is_published_and_on_loopback(tmp_path):
    services = services_of(tmp_path)
    ports = [(name, port["host_ip"]) for name in services for port in services[name].get("ports", [])]
    assert ports == [("api", "127.0.0.1")]
    assert services_of(tmp_path, LOWFOLD_PUBLISH_HOST="0.0.0.0")["api"]["ports"][0]["host_ip"] == "0.0.0.0"


def test_services_restart_keep_their_data_and_workers_can_be_scaled(tmp_path):
    services = services_of(tmp_path, LOWFOLD_JOB_THREADS="3")
    for service in services.values():
        assert service["restart"] == "unless-stopped"
        assert [(volume["type"], volume["target"]) for volume in service["volumes"]] == [("volume", "/data")]
    api, workers = services["api"], services["worker"]
    assert api["volumes"] == workers["volumes"]
    assert "container_name" not in workers
    assert int(workers["mem_limit"]) > int(api["environment"]["LOWFOLD_MAX_FIT_BYTES"])
    assert workers["environment"]["LOWFOLD_JOB_THREADS"] == "3"
    assert workers["environment"]["LOWFOLD_API_KEY"] == ""


def test_the_services_train_a_model_and_their_health_checks_tell_the_truth(tmp_path):
    services, redis_port, api_port = services_of(tmp_path), free_port(), free_port()
    here = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LOWFOLD_HOST": "127.0.0.1",
        "LOWFOLD_PORT": str(api_port),
        "LOWFOLD_REDIS_URL": f"redis://127.0.0.1:{redis_port}/0",
        "LOWFOLD_WORKER_HEALTH_FILE": str(tmp_path / "healthy"),
    }
    env = {name: service["environment"] | here for name, service in services.items()}

    def healthy():
        for name, service in services.items():
            kind, *command = service["healthcheck"]["test"]
            if kind == "CMD-SHELL":
                command = ["sh", "-c", command[0].replace("redis-cli", f"redis-cli -p {redis_port}")]
            if subprocess.run(command, env=env[name], capture_output=True).returncode == 0:
                yield name

    assert list(healthy()) == []
    options = [*services["redis"]["command"][1:], "--bind", "127.0.0.1", "--port", str(redis_port)]
    with ExitStack() as stack:
        redis = subprocess.Popen([program("redis-server"), *options], cwd=tmp_path, stdout=subprocess.DEVNULL)
        stack.enter_context(redis)
        stack.callback(redis.kill)
        stack.enter_context(worker(tmp_path / "data", env["worker"]))
        api = stack.enter_context(serve(tmp_path / "data", env["api"]))
        wait_until(lambda: set(healthy()) == set(services), 300)
        api.train(json=samples.job("mmi"))
        stranger = subprocess.run(
            ["redis-cli", "-p", str(redis_port), "ping"], capture_output=True, text=True
        )
        assert "NOAUTH" in stranger.stdout
    assert list(tmp_path.glob("appendonly*"))
    os.utime(tmp_path / "healthy", (0, 0))
    assert list(healthy()) == []
