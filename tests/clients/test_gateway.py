"""The service behind nginx, under a prefix."""

import json

import pytest

from tests import samples
from tests.gateway import nginx
from tests.parts import redis_server
from tests.servers import serve

pytestmark = pytest.mark.heavy


def test_training_and_serving_work_under_a_prefix(tmp_path):
    with (
        serve(tmp_path / "data", api_key="k", root_path="/lowfold") as server,
        nginx(tmp_path, server.url) as http,
    ):
        location = http.post("/lowfold/jobs", json=samples.job("mmi")).headers["location"]
        last_event = http.get(f"{location}/events").text.strip().splitlines()[-1]
        model = json.loads(last_event.removeprefix("data: "))["model_id"]
        rows, classes = samples.single_label(6, seed=1)
        assert (
            http.post(f"/lowfold/models/{model}/predict", json={"X": rows.tolist()}).json()["labels"]
            == classes
        )
        assert http.get("/lowfold/openapi.json").json()["servers"] == [{"url": "/lowfold"}]
        assert http.get("/lowfold/jobs", headers={"Authorization": "none"}).status_code == 401
        assert list(http.get("/lowfold/v2/models/absent").json()) == ["error"]
        assert http.get("/lowfold/").headers["content-type"].startswith("text/html")


def test_waits_and_streams_stay_within_the_gateways_timeout(tmp_path):
    settings = {"api_key": "k", "root_path": "/lowfold", "max_wait_seconds": 0.5, "keep_alive_seconds": 0.5}
    # Redis with no worker, so that the job stays queued.
    with (
        redis_server() as redis,
        serve(tmp_path / "data", redis_url=redis.url, **settings) as server,
        nginx(tmp_path, server.url, timeout=3) as http,
    ):
        job = http.post("/lowfold/jobs?wait=600", json=samples.job("mmi")).json()
        assert job["status"] == "queued"
        with http.stream("GET", f"/lowfold/jobs/{job['id']}/events") as stream:
            lines = filter(None, stream.iter_lines())
            assert next(lines).startswith("data: ")
            assert [next(lines) for _ in range(8)] == [": ping"] * 8
            http.post(f"/lowfold/jobs/{job['id']}/cancel")
            assert json.loads(list(lines)[-1].removeprefix("data: "))["status"] == "cancelled"
