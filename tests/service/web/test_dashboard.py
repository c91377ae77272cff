"""The dashboard's other paths, in Chromium."""

import json
import subprocess
import sys

import pytest

from tests import samples
from tests.parts import redis_server
from tests.servers import serve
from tests.service.web.steps import as_csv, click, copy, give_key, overflows, train, upload

pytestmark = pytest.mark.heavy


def alert(page):
    return page.locator("[role=alert]:not(:empty)")


def test_it_asks_until_it_has_a_full_key_and_can_forget_it(page, expect, server, mmi_model):
    page.goto(f"{server.url}/#/models/{mmi_model}")
    give_key(page, "wrong")
    expect(alert(page)).to_have_text("The server refused that key.")
    give_key(page, "predict-one")
    expect(alert(page)).to_contain_text("predict-only")
    give_key(page, server.key)
    page.reload()
    expect(page.locator(".plot img")).to_be_visible()
    click(page, "Forget key")
    click(page, "Cancel")
    expect(page.get_by_role("heading", level=1)).to_have_text("This page did not load")


def test_label_columns_roles_parameters_and_mistakes(page, expect, open_server):
    X, y = samples.multi_label()
    rows = [[*x, i % 3, *(int(name in y[i]) for name in samples.LABELS)] for i, x in enumerate(X.tolist())]
    page.goto(open_server.url)
    upload(page, "")
    expect(alert(page)).to_be_visible()
    upload(page, as_csv([*"abcde", "code", *(f"is_{name}" for name in samples.LABELS)], rows))
    page.get_by_label("Role of e").select_option("ignore")
    page.get_by_label("Role of code").select_option("categorical")
    page.get_by_label("Find columns").fill("IS_")
    page.get_by_label("Role", exact=True).select_option("target")
    click(page, "Apply to 3 columns")
    expect(page.get_by_role("radio", name="lift")).to_be_checked()
    page.get_by_text("More parameters").click()
    page.get_by_label("pooling", exact=True).select_option("false")
    page.get_by_label("threshold", exact=True).fill("f1")
    page.get_by_label("ratio", exact=True).fill("7")
    click(page, "Train")
    expect(alert(page)).to_contain_text("params.ratio")
    page.get_by_label("ratio", exact=True).fill(".2")
    card = train(page, open_server)
    assert card["classes"] == ["is_calm", "is_loud", "is_sad"]
    assert (card["columns"], card["encoding"][-1]["type"]) == ([*"abcd", "code"], "category")
    assert [card["params"][name] for name in ("pooling", "threshold", "ratio")] == [False, "f1", 0.2]
    expect(page.get_by_role("table", name="Dropped columns")).to_contain_text("ignore")
    page.get_by_label("Row", exact=True).fill('{"a": 1}')
    click(page, "Predict")
    expect(alert(page)).to_contain_text("lacks")


def test_a_wide_file_with_its_own_target(page, expect, open_server, tmp_path):
    text = "".join(f"{i % 2} {1 + i % 2}:{1 + i / 100} {6000 + i}:1\n" for i in range(40))
    (tmp_path / "rows.svm").write_text(text)
    page.goto(open_server.url)
    upload(page, text, "rows.svm")
    expect(page.get_by_text("The file holds its own target.")).to_be_visible()
    train(page, open_server)
    answer = subprocess.check_output(["sh", "-c", copy(page, "curl")], cwd=tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", copy(page, "Python")], cwd=tmp_path)
    assert json.loads(answer)["labels"] == json.loads(printed) == [0, 1] * 20


def test_a_dropped_file_keeps_declared_labels_that_are_too_far_along_to_list(page, expect, open_server):
    attributes = [f"@attribute c{k} numeric" for k in range(19_999)] + [
        f"@attribute {k} {{0,1}}" for k in "pqr"
    ]
    rows = [f"{{{i % 3} {1 + i / 100}, {19_999 + i % 3} 1}}" for i in range(30)]
    text = "\n".join(["@relation 'wide: -C -3'", *attributes, "@data", *rows])
    page.goto(open_server.url)
    carrier = page.evaluate_handle("new DataTransfer()")
    carrier.evaluate("(carrier, text) => carrier.items.add(new File([text], 'wide.arff'))", text)
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": carrier})
    expect(page.get_by_role("radio", name="lift")).to_be_checked()
    assert train(page, open_server)["classes"] == ["p", "q", "r"]


def test_classes_keep_every_digit(page, expect, open_server):
    X, y = samples.single_label()
    classes = [2**60 + 1 + samples.CLASSES.index(name) for name in y]
    model = open_server.train(json={"algorithm": "mmi", "X": X.tolist(), "y": classes})
    page.goto(f"{open_server.url}/#/models/{model}")
    page.get_by_label("Row", exact=True).fill("[0, 0, 0, 0, 0]")
    click(page, "Predict")
    expect(page.locator(".answer")).to_have_text(f"Predicted: {2**60 + 1}")


def test_aliases_export_import_and_deletion(page, expect, open_server, tmp_path):
    http = open_server.http
    other = open_server.train(json=samples.job("lift"))
    http.put("/aliases/live", json={"model_id": other})
    model = open_server.train(json=samples.job("mmi", name="moved", validation=False))
    page.goto(f"{open_server.url}/#/models")
    page.get_by_role("link", name="moved").click()
    page.get_by_label("Alias name").fill("live")
    click(page, "Point it here")
    expect(page.get_by_role("table", name="Aliases")).to_contain_text("live")
    assert http.get("/aliases/live").json()["model_id"] == model

    for name, file in ("Export npz", "model.npz"), ("Save PNG", "plot.png"):
        with page.expect_download() as download:
            click(page, name)
        download.value.save_as(tmp_path / file)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

    click(page, "Delete")
    expect(alert(page)).to_contain_text("live")
    click(page, "Remove")
    expect(page.get_by_text("None points to this model.")).to_be_visible()
    click(page, "Delete")
    with page.expect_file_chooser() as chooser:
        click(page, "Import npz")
    assert http.get(f"/models/{model}").status_code == 404
    chooser.value.set_files(tmp_path / "model.npz")
    expect(page.get_by_text("no plot sample and no held-out metrics")).to_be_visible()


def test_jobs_are_listed_followed_and_cancelled(page, expect, tmp_path):
    # Redis with no worker, so that jobs stay queued.
    with redis_server() as redis, serve(tmp_path, redis_url=redis.url) as server:
        jobs = [server.http.post("/jobs", json=samples.job("mmi", name=f"n{i}")).json() for i in range(26)]
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(f"{server.url}/#/jobs")
        expect(page.get_by_role("row", name="n25")).to_contain_text("queued")
        assert not overflows(page)
        server.http.post(f"/jobs/{jobs[25]['id']}/cancel")
        expect(page.get_by_role("row", name="n25")).to_contain_text("cancelled")
        click(page, "Older")
        page.get_by_role("link", name="n0").click()
        expect(page.get_by_role("progressbar")).to_be_visible()

        server.stop()
        expect(alert(page)).to_have_text("The server does not answer.")
        server.start()
        expect(alert(page)).to_have_count(0)
        click(page, "Cancel job")
        expect(page.get_by_role("status")).to_have_text("cancelled")
        assert server.http.get(f"/jobs/{jobs[0]['id']}").json()["status"] == "cancelled"


def test_the_reference_shows_every_call_and_schema_and_makes_calls(page, expect, server):
    document = server.http.get("/openapi.json").json()
    calls = [call["operationId"] for methods in document["paths"].values() for call in methods.values()]
    names = [*calls, *document["components"]["schemas"]]
    page.goto(f"{server.url}/docs#create_job")
    entry = page.locator("#create_job")
    entry.get_by_text("Try it").click()
    entry.get_by_label("wait").fill("30")
    click(page, "Send")
    give_key(page, server.key)
    expect(entry.get_by_role("status")).to_contain_text("202 Accepted")
    entry.get_by_role("link", name="MMIJob").click()
    page.locator("#MMIJob").get_by_role("link", name="MMIParams").click()
    expect(page.locator("#MMIParams").get_by_role("row", name="n_components").first).to_contain_text("= 2")

    page.locator(".entry").evaluate_all("entries => entries.forEach(entry => entry.open = true)")
    expect(page.locator(".entry > .stack")).to_have_count(len(names))
    targets = page.locator("a[href^='#']").evaluate_all("links => links.map(link => link.hash.slice(1))")
    assert set(targets) <= set(names)
    assert not any(junk in page.locator("main").inner_text() for junk in ("undefined\n", "[object"))
    page.set_viewport_size({"width": 360, "height": 700})
    assert not overflows(page)
