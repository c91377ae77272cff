"""Keys, the guards that stand in for them, and limits."""

import json
import subprocess
import sys

import httpx
import pytest

from tests import samples
from tests.servers import environment, free_port, serve

ROWS = {"X": [[0, 0, 0, 0, 0]]}
OPEN = {"GET /health/live", "GET /health/ready", "GET /v2/health/live", "GET /v2/health/ready"}
FOR_PREDICT_KEYS = {
    "GET /models/{model}",
    "POST /models/{model}/transform",
    "POST /models/{model}/predict",
    "GET /v2",
    "GET /v2/models/{model}",
    "GET /v2/models/{model}/ready",
    "POST /v2/models/{model}/infer",
}


def reachable(server, headers):
    """The operations of the API that do not answer 401 or 403."""
    paths = server.http.get("/openapi.json").json()["paths"]
    with httpx.Client(base_url=server.url, headers=headers) as client:
        return {
            f"{method.upper()} {path}"
            for path, operations in paths.items()
            for method in operations
            if client.request(method, path).status_code not in (401, 403)
        }


@pytest.mark.parametrize(
    "credential", [None, "Bearer wrong", "Bearer", "Basic full-one", "Bearer full-one,full-two"]
)
def test_without_a_valid_key_only_health_answers(server, credential):
    assert reachable(server, {"Authorization": credential} if credential else {}) == OPEN


def test_a_predict_key_reaches_inference_and_a_reduced_card(server, mmi_model):
    headers = {"Authorization": "bearer predict-one"}
    assert reachable(server, headers) == OPEN | FOR_PREDICT_KEYS
    assert (
        httpx.post(f"{server.url}/models/{mmi_model}/predict", json=ROWS, headers=headers).status_code == 200
    )
    card = httpx.get(f"{server.url}/models/{mmi_model}", headers=headers).json()
    assert card["classes"] == samples.CLASSES
    assert not card.keys() & {"encoding", "example_row", "details", "data_report", "metrics"}


def test_each_of_several_keys_works_but_never_in_a_url(server):
    assert httpx.get(f"{server.url}/jobs", headers={"Authorization": "Bearer full-two"}).status_code == 200
    refused = httpx.get(f"{server.url}/jobs?api_key=full-two&access_token=full-two")
    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")


def test_logs_are_json_follow_the_job_and_hold_no_keys_or_rows(server, http):
    body = samples.job("mmi")
    body["X"][0][0] = 123456.789
    server.train(json=body, headers={"X-Request-ID": "follow-me"})
    http.post("/jobs?key=full-one", json=body | {"X": [["private-cell"], [1]]})
    http.post("/jobs", json=body | {"X": [["private-cell"], [1]]})
    entries = [json.loads(line) for line in server.log.splitlines()]
    assert any(entry.get("request_id") == "follow-me" and entry.get("job_id") for entry in entries)
    assert not [secret for secret in ("full-one", "123456.789", "private-cell") if secret in server.log]


def test_without_a_key_it_refuses_to_listen_beyond_loopback(tmp_path):
    env = environment(data_dir=tmp_path, host="0.0.0.0", port=free_port())
    command = [sys.executable, "-m", "lowfold_service", "serve"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert "LOWFOLD_API_KEY" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    limits = {"max_body_bytes": 100_000, "max_inference_bytes": 10_000, "max_answer_values": 100}
    with serve(tmp_path_factory.mktemp("data"), **limits) as server:
        yield server


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "203.0.113.9"}, 403),
    ],
)
def test_without_a_key_only_local_callers_get_in(keyless, headers, status):
    assert keyless.http.get("/jobs", headers=headers).status_code == status
    assert keyless.http.post("/models/none/predict", headers=headers).status_code == (
        404 if status == 200 else 403
    )


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("path", ["/jobs", "/datasets", "/models/import"])
def test_a_body_past_the_limit_is_refused(keyless, path, chunked):
    response = keyless.http.post(path, content=iter([b" " * 60_000] * 2) if chunked else b" " * 120_000)
    assert (response.status_code, "LOWFOLD_MAX_BODY_BYTES" in response.json()["detail"]) == (413, True)


def test_oversized_inference_is_refused_with_the_remedy(keyless):
    url = f"/models/{keyless.train(json=samples.job('lift'))}/transform"
    assert keyless.http.post(url, json={"X": ROWS["X"] * 2000}).status_code == 413
    assert "?label=" in keyless.http.post(url, json={"X": ROWS["X"] * 50}).json()["detail"]
