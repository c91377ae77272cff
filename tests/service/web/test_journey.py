"""From a file to a prediction, in Chromium."""

import json
import subprocess
import sys

import pytest

from tests import samples
from tests.gateway import nginx
from tests.servers import environment, serve
from tests.service.web.steps import as_csv, click, copy, give_key, overflows, train, upload

pytestmark = pytest.mark.heavy

SCRIPT = "<script>alert(1)</script>"
IMAGE = "<img src=x onerror=alert(2)>"
COLUMNS = [
    IMAGE,
    "it's $(echo x) `echo y` \\n !!",
    'JSON\n"""',
    "__proto__",
    "\u202e日本\U000e0041" + "w" * 150,
]


def awkward_file(algorithm):
    if algorithm == "mmi":
        X, y = samples.single_label()
        outcomes = [name.replace("soil", SCRIPT) for name in y]
    else:
        X, y = samples.multi_label()
        outcomes = ["|".join(labels).replace("calm", SCRIPT) for labels in y]
    return as_csv(["outcome", *COLUMNS], [[name, *x] for name, x in zip(outcomes, X.tolist(), strict=True)])


def run(argv, code, key):
    return subprocess.check_output(
        argv, input=code, text=True, env=environment(api_key=key) | {"no_proxy": "*"}
    )


@pytest.mark.parametrize("algorithm", ["mmi", "lift"])
@pytest.mark.parametrize("which", ["open_server", "server"])
def test_from_upload_to_prediction(request, page, expect, which, algorithm):
    server, addresses = request.getfixturevalue(which), []
    page.on("request", lambda sent: addresses.append(sent.url))
    page.goto(server.url)
    if server.key:
        give_key(page, server.key)
    upload(page, awkward_file(algorithm), f"{IMAGE}.csv")
    expect(page.get_by_role("table", name="Columns")).to_contain_text(IMAGE)
    page.get_by_label("Target", exact=True).select_option(label="outcome")
    page.get_by_role("radio", name=algorithm).check()
    if algorithm == "lift":
        page.get_by_label("separated by").select_option("|")
    card = train(page, server)
    assert (card["algorithm"], card["columns"]) == (algorithm, COLUMNS)
    expect(page.get_by_role("heading", level=1)).to_have_text(IMAGE)
    expect(page.get_by_role("table", name="Metrics")).to_contain_text(
        f"{next(iter(card['scores'].values())):.3f}"
    )

    for plot in server.http.get(f"/models/{card['id']}/plots").json()["items"]:
        click(page, plot["title"])
        expect(page.get_by_alt_text(plot["description"])).not_to_have_js_property("naturalWidth", 0)

    click(page, "Transform")
    expect(page.get_by_role("table", name="Features")).to_contain_text(card["feature_names"][0])
    page.get_by_label("Row", exact=True).fill(json.dumps(dict.fromkeys(COLUMNS, 0) | {IMAGE: 6}))
    click(page, "Predict")
    expect(page.locator(".answer")).to_have_text(f"Predicted: {SCRIPT}")
    for summary in page.locator("summary").all():
        summary.click()
    assert page.locator("main script, main img:not([src^='blob:'])").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert not overflows(page)

    answer = server.http.post(f"/models/{card['id']}/predict", json={"X": [card["example_row"]]}).json()
    curl, python = copy(page, "curl"), copy(page, "Python")
    assert json.loads(run(["sh"], curl, server.key)) == answer
    assert run([sys.executable], python, server.key) == f"{answer['labels']}\n"
    assert "\u202e" not in curl + python
    assert all(address.removeprefix("blob:").startswith(server.url) for address in addresses)
    assert "full-one" not in " ".join([curl, python, *addresses])


def test_under_a_gateways_prefix(page, expect, tmp_path):
    with (
        serve(tmp_path / "data", api_key="k", root_path="/lowfold") as server,
        nginx(tmp_path, server.url) as gateway,
    ):
        root = str(gateway.base_url.join("/lowfold"))
        # nginx adds the closing slash itself. Other gateways pass the request on without it.
        page.route(root, lambda route: route.fulfill(response=route.fetch(url=server.url)))
        page.goto(root, wait_until="commit")
        give_key(page, "k")
        upload(page, awkward_file("mmi"))
        page.get_by_label("Target", exact=True).select_option(label="outcome")
        train(page, server)
        expect(page.locator(".plot img")).to_be_visible()
        assert "labels" in json.loads(run(["sh"], curl := copy(page, "curl"), "k"))
        assert f"{root}/models/" in curl
        page.get_by_role("link", name="API").click()
        expect(page.locator("#create_job")).to_be_visible()


def test_by_keyboard_alone(page, expect, open_server):
    def tab_to(locator):
        locator.wait_for()
        for _ in range(80):
            if locator.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reached {locator}.")

    X, y = samples.single_label()
    text = as_csv([*"abcde", "class"], [[*x, name] for x, name in zip(X.tolist(), y, strict=True)])
    page.goto(open_server.url)
    with page.expect_file_chooser() as chooser:
        tab_to(page.get_by_label("Data file"))
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "keys.csv", "mimeType": "", "buffer": text.encode()})
    for name in "Train", "Confusion", "Predict":
        tab_to(page.get_by_role("button", name=name, exact=True))
        page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("Predicted")
    expect(page.get_by_alt_text("true and predicted class")).to_be_visible()
