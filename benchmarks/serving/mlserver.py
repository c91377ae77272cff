"""MLServer 1.7 in an environment of its own, serving scikit-learn models."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx
import joblib

from benchmarks.serving.load import Request
from lowfold.arrays import Array
from tests.servers import free_port, wait_until

_ENVIRONMENT = Path(__file__).parents[2] / ".tools" / "mlserver"


def _install() -> Path:
    program = _ENVIRONMENT / "bin" / "mlserver"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", "--upgrade-deps", _ENVIRONMENT], check=True)
        # It loads our pickles, and gets the same HTTP parser as we have.
        packages = [
            "mlserver==1.7.1",
            "mlserver-sklearn==1.7.1",
            "httptools",
            f"scikit-learn=={version('scikit-learn')}",
        ]
        subprocess.run([_ENVIRONMENT / "bin" / "pip", "install", "--quiet", *packages], check=True)
    return program


@contextmanager
def mlserver(**models: Any) -> Iterator[str]:
    """Yield the URL of one process that serves these estimators, with its request log off."""
    ports = {name: free_port() for name in ("http_port", "grpc_port", "metrics_port")}
    url = f"http://127.0.0.1:{ports['http_port']}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports}
        (folder / "settings.json").write_text(json.dumps(settings))
        for model, estimator in models.items():
            (folder / model).mkdir()
            joblib.dump(estimator, folder / model / "model.joblib")
            about = {
                "name": model,
                "implementation": "mlserver_sklearn.SKLearnModel",
                "parameters": {"uri": "model.joblib"},
            }
            (folder / model / "model-settings.json").write_text(json.dumps(about))
        with subprocess.Popen([_install(), "start", "."], cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: all(_is_ready(url, model) for model in models), 120)
                yield url
            finally:
                process.terminate()


def _is_ready(url: str, model: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/v2/models/{model}/ready").is_success
    return False


def tensor_request(url: str, model: str, X: Array, **fields: object) -> Request:
    tensor = {"name": "X", "datatype": "FP64", "shape": X.shape, "data": X.ravel().tolist()}
    return Request.of_json(f"{url}/v2/models/{model}/infer", {"inputs": [tensor], **fields})


def columns_request(url: str, model: str, names: list[str], X: Array) -> Request:
    inputs = [
        {"name": name, "datatype": "FP64", "shape": [len(X), 1], "data": column.tolist()}
        for name, column in zip(names, X.T, strict=True)
    ]
    return Request.of_json(
        f"{url}/v2/models/{model}/infer", {"inputs": inputs, "parameters": {"content_type": "pd"}}
    )
