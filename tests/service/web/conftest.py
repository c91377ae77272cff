import pytest

from tests.parts import program
from tests.servers import serve


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Install the `browser` extra.")
    api.expect.set_options(timeout=120_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def page(browser):
    """It agrees to every confirmation. An alert, a script error or a breach of the policy fails the test."""
    faults = []

    def on_dialog(dialog):
        if dialog.type != "confirm":
            faults.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("dialog", on_dialog)
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert faults == []


@pytest.fixture(scope="package")
def open_server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("open")) as running:
        yield running
