"""What the demo trains and shows, on the handwritten digits that scikit-learn ships."""

from typing import Any

from sklearn.datasets import load_digits

from lowfold_service.cli import reports
from lowfold_service.cli.terminal import say
from lowfold_service.client import Client

_LABELS = {"even": (0, 2, 4, 6, 8), "has_loop": (0, 6, 8, 9), "prime": (2, 3, 5, 7)}


def tour(url: str) -> None:
    pixels, digits = (part.astype(int).tolist() for part in load_digits(return_X_y=True))
    with Client(url) as client:
        say()
        say("MMI: project 8 x 8 images of digits to the 2 features that best tell the ten apart.")
        _show(client, "demo-mmi", pixels, digits, "transform")

        say("LIFT: give the same images any of three labels, each from features of its own.")
        labels = [[name for name, members in _LABELS.items() if digit in members] for digit in digits]
        _show(client, "demo-lift", pixels, labels, "predict")


def _show(client: Client, alias: str, rows: list[Any], y: list[Any], operation: str) -> None:
    """The first row is kept out of training, and then predicted."""
    card = reports.follow(client, client.submit(rows[1:], y[1:], name="digits"))
    client.set_alias(alias, card, force=True)
    say()
    reports.show_card(card)
    say()
    [predicted] = client.predict(alias, rows[:1]).labels
    say(f"An image that it has not seen: predicted {predicted}, truly {y[0]}. To {operation} it yourself:")
    say(reports.curl_line(client.url, card | {"example_row": rows[0]}, alias, operation, client.has_key))
    say()
