import pytest

from lowfold.training import TrainingSpec, train
from lowfold_store import Store
from tests.parts import s3_server
from tests.store.samples import table_of


@pytest.fixture(scope="session")
def s3():
    with s3_server() as server:
        yield server


@pytest.fixture
def s3_dir(s3, monkeypatch, tmp_path):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return s3.new_data_dir()


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.heavy)])
def data_dir(request, tmp_path):
    return str(tmp_path / "data") if request.param == "folder" else request.getfixturevalue("s3_dir")


@pytest.fixture
def store(data_dir):
    return Store.open(data_dir)


@pytest.fixture(scope="session")
def table():
    return table_of("mmi")


@pytest.fixture(scope="session")
def model(table):
    return train(table, TrainingSpec(algorithm="mmi", target="target", name="fields", validation=False))


@pytest.fixture(scope="session")
def wider_model(table):
    spec = TrainingSpec(algorithm="mmi", target="target", params={"n_components": 3}, validation=False)
    return train(table, spec)
