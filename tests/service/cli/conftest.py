import json
import sys
from typing import NamedTuple

import pytest

from lowfold_service.cli import app
from lowfold_service.cli.failures import reporting_failures
from tests.servers import environment
from tests.service.client.crops import crops


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the files that the docs use."""
    monkeypatch.chdir(tmp_path)
    crops(120).drop(columns="remark").to_csv("train.csv", index=False)
    crops(60, seed=1).drop(columns="remark").to_csv("test.csv", index=False)
    return tmp_path


@pytest.fixture
def env(server):
    """For `lowfold` as a process of its own."""
    variables = environment(url=server.url, api_key=server.key, predict_key="predict-one")
    return variables | {"PATH": f"{sys.executable.rpartition('/')[0]}:{variables['PATH']}"}


@pytest.fixture
def lowfold(server, folder, monkeypatch, capfd):
    """Runs a command in this process."""
    monkeypatch.setenv("LOWFOLD_URL", server.url)
    monkeypatch.setenv("LOWFOLD_API_KEY", server.key)

    def run(*arguments):
        with pytest.raises(SystemExit) as end, reporting_failures():
            app(list(map(str, arguments)))
        sys.stdout.flush()
        return Result(end.value.code, *capfd.readouterr())

    return run
