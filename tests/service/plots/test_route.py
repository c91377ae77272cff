import subprocess
import sys

import pytest


def kinds(http, model):
    return [plot["kind"] for plot in http.get(f"/models/{model}/plots").json()["items"]]


def test_each_algorithm_has_a_default_plot(http, mmi_model, lift_model):
    assert kinds(http, mmi_model) == ["projection", "confusion", "precision_recall", "weights", "convergence"]
    for model, kind in (mmi_model, "projection"), (lift_model, "gamma"):
        response = http.get(f"/models/{model}/plot")
        assert response.content.startswith(b"\x89PNG")
        assert response.headers["content-type"] == "image/png"
        assert response.headers["lowfold-model-id"] == model
        assert f"{model}-{kind}.png" in response.headers["content-disposition"]


def test_an_svg_can_run_no_script(http, mmi_model):
    response = http.get(f"/models/{mmi_model}/plot?kind=convergence&format=svg")
    assert response.headers["content-type"] == "image/svg+xml"
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert "<svg" in response.text


@pytest.mark.parametrize(
    ("query", "allowed"), [("kind=projection", "gamma, precision_recall"), ("format=pdf", "'png' or 'svg'")]
)
def test_a_mistake_names_what_is_allowed(http, lift_model, query, allowed):
    response = http.get(f"/models/{lift_model}/plot?{query}")
    assert response.status_code == 422
    assert allowed in response.json()["detail"]


@pytest.mark.parametrize("route", ["plot", "plots"])
@pytest.mark.parametrize(("key", "status"), [("predict-one", 403), ("wrong", 401)])
def test_plots_need_a_full_key(http, mmi_model, route, key, status):
    headers = {"Authorization": f"Bearer {key}"}
    assert http.get(f"/models/{mmi_model}/{route}", headers=headers).status_code == status


def test_an_imported_model_has_the_plots_of_its_metrics(http, mmi_model):
    exported = http.get(f"/models/{mmi_model}/export").content
    model = http.post("/models/import", content=exported).json()["id"]
    assert kinds(http, model) == ["confusion", "precision_recall"]
    assert http.get(f"/models/{model}/plot").status_code == 200
    refusal = http.get(f"/models/{model}/plot?kind=projection")
    assert refusal.status_code == 422
    assert "imported" in refusal.json()["detail"]


def test_the_app_starts_without_matplotlib():
    code = "import sys, lowfold_service.api.app as a; a.create_routes(); print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
