import pytest

from tests import samples
from tests.servers import serve


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for every test that needs no settings of its own. Leave others' models alone."""
    with serve(
        tmp_path_factory.mktemp("data"), api_key="full-one,full-two", predict_key="predict-one"
    ) as running:
        yield running


@pytest.fixture(scope="session")
def http(server):
    return server.http


@pytest.fixture(scope="session")
def mmi_model(server):
    return server.train(json=samples.job("mmi"))


@pytest.fixture(scope="session")
def lift_model(server):
    return server.train(json=samples.job("lift"))
