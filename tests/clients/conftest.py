from pathlib import Path

import pytest

from tests import samples
from tests.servers import serve


@pytest.fixture(scope="session")
def client_bin():
    folder = Path(__file__).parents[2] / ".tools" / "clients" / "bin"
    if not folder.exists():
        pytest.skip("`make test-all` installs the other projects' clients.")
    return folder


@pytest.fixture
def stocked(tmp_path):
    """A server with the aliases "mmi" and "lift"."""
    with serve(tmp_path / "data", api_key="full", predict_key="predict", max_wait_seconds=0.2) as server:
        for name in "mmi", "lift":
            server.http.put(f"/aliases/{name}", json={"model_id": server.train(json=samples.job(name))})
        yield server
