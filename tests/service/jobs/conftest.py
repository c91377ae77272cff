from contextlib import ExitStack
from functools import cache

import pytest

from tests.parts import s3_server
from tests.service.jobs.deployment import deploy

STORAGES = ["folder", pytest.param("s3", marks=pytest.mark.heavy)]


@pytest.fixture(scope="session")
def deployed(tmp_path_factory):
    """Gives the deployment with these settings. Starting one is slow, so each is kept for later tests."""
    with ExitStack() as stack:
        s3 = cache(lambda: stack.enter_context(s3_server()))

        @cache
        def start(runner, storage, **settings):
            stage = tmp_path_factory.mktemp("stage")
            data_dir, env = (s3().new_data_dir(), s3().env) if storage == "s3" else (stage / "data", {})
            env = env | {"TMPDIR": str(stage)}
            return stack.enter_context(deploy(runner, data_dir, stage, env, max_open_jobs=4, **settings))

        yield start


@pytest.fixture(params=["embedded", "redis"])
def runner(request):
    return request.param


@pytest.fixture(params=STORAGES)
def storage(request):
    return request.param


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def service(deployed, runner, storage, settings):
    deployment = deployed(runner, storage, **settings)
    yield deployment
    deployment.reset()
