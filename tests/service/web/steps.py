"""What a user does in the dashboard."""

import csv
import io


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def give_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def upload(page, text, name="rows.csv"):
    page.get_by_label("Data file").set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})


def train(page, server):
    """Press Train, and return the card of the model whose page opens."""
    click(page, "Train")
    page.get_by_role("heading", name="Try a row").wait_for()
    return server.http.get(page.url.partition("#")[2]).json()


def copy(page, title):
    click(page, f"Copy {title}")
    page.locator(".snippet", has_text=title).get_by_text("Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
