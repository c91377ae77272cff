import json
from pathlib import Path

import pytest

from lowfold_service.api import app, description

TEXT = (Path(__file__).parents[3] / "openapi" / "openapi.json").read_text()
PATHS = json.loads(TEXT)["paths"]


def json_content(path):
    return PATHS[path]["post"]["requestBody"]["content"]["application/json"]


def test_the_stored_document_is_current():
    assert description.as_text(app.create_routes()) == TEXT, "Run `make openapi`."


@pytest.mark.parametrize("algorithm", ["mmi", "lift"])
def test_the_examples_run(server, http, algorithm):
    model = server.train(json=json_content("/jobs")["examples"][algorithm]["value"])
    paths = ["/models/{model}/transform", "/models/{model}/predict", "/v2/models/{model}/infer", "/datasets"]
    for path in paths + ["/models/{model}/evaluate"] * (algorithm == "mmi"):
        response = http.post(path.format(model=model), json=json_content(path)["example"])
        assert response.is_success, response.text


def test_algorithms_list_their_parameters(http):
    mmi, lift = http.get("/algorithms").json()["items"]
    assert mmi["params"]["properties"]["n_components"]["default"] == 2
    assert lift["params"]["properties"]["reduction"]["default"] == "frr_red"


def test_unknown_routes_methods_and_query_parameters_are_problems(http):
    for method, path, status in ("GET", "/nothing", 404), ("PUT", "/jobs", 405), ("GET", "/jobs?limt=1", 422):
        response = http.request(method, path)
        assert (response.status_code, response.json()["status"]) == (status, status)
        assert response.json()["request_id"] == response.headers["x-request-id"]
