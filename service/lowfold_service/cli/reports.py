"""Cards, scores and jobs, laid out for reading."""

import json
import shlex
from datetime import datetime
from typing import TYPE_CHECKING, Any

from lowfold_service.cli.terminal import progress_bar, say, say_json, table

if TYPE_CHECKING:
    from lowfold_service.client import Client

Document = dict[str, Any]

_LONGEST_EXAMPLE = 2000
_LISTED = 8


def local_time(text: str | None) -> str | None:
    return text and f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M:%S}"


def label_text(label: object) -> str:
    return label if isinstance(label, str) else json.dumps(label)


def _some(values: list[Any]) -> str:
    more = f", and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
    return ", ".join(map(label_text, values[:_LISTED])) + more


def show_card(card: Document) -> None:
    """A predict-only key's card lacks all that comes from training."""
    say(f"{card['id']}  {card['algorithm']}" + (f"  {card['name']}" if card["name"] else ""))
    if "training_rows" in card:
        say(f"Fitted on {card['training_rows']:,} rows in {card['fit_seconds']:.2f} s.")
    say(f"Columns ({card['n_columns']:,}): {_some(card['columns'])}")
    say(f"{'Labels' if card['multilabel'] else 'Classes'} ({card['n_classes']:,}): {_some(card['classes'])}")
    say(f"Features ({card['n_outputs']:,}): {_some(card['feature_names'])}")
    report = card.get("data_report", {})
    for column in report.get("dropped_columns", []):
        say(f"Left out {column['name']!r}: {column['reason']}")
    if skipped := report.get("rows_without_target"):
        say(f"Rows skipped for having no target: {skipped:,}")
    if gaps := report.get("filled_gaps"):
        say(f"Gaps filled: {gaps:,}, in {_some([column['name'] for column in report['filled_columns']])}")
    if metrics := card.get("metrics"):
        say()
        scored = {card["algorithm"]: metrics["scores"], **metrics["baselines"]}
        rows = ([name, *(scores.get(name) for scores in scored.values())] for name in metrics["scores"])
        table([f"{metrics['rows']:,} held-out rows", *scored], rows)
    if card.get("metrics_note"):
        say(card["metrics_note"])


def show_evaluation(evaluation: Document) -> None:
    table([f"{evaluation['rows']:,} rows", "score"], evaluation["scores"].items())
    say()
    keys = ["support", "precision", "recall", "f1"]
    rows = ([label_text(each["label"]), *(each[key] for key in keys)] for each in evaluation["per_class"])
    table(["label", *keys], rows)


def curl_line(url: str, card: Document, model: str, operation: str, with_key: bool) -> str:
    """A line to paste into a shell. It holds only printable ASCII, and never the key itself."""
    body = json.dumps({"X": [card.get("example_row")]})
    if "example_row" in card and len(body) <= _LONGEST_EXAMPLE:
        data = ["-H", "Content-Type: application/json", "-d", body]
    else:
        data = ["-F", "file=@rows.csv"]
    key = ' -H "Authorization: Bearer ${LOWFOLD_API_KEY%%,*}"' if with_key else ""
    return f"curl {shlex.quote(f'{url}/models/{model}/{operation}')}{key} {shlex.join(data)}"


def show_model(client: "Client", card: Document, as_json: bool, alias: str | None = None) -> None:
    if as_json:
        say_json(card)
        return
    show_card(card)
    say()
    say(curl_line(client.url, card, alias or card["id"], "predict", client.has_key))


def follow(client: "Client", job: str | Document) -> Document:
    """Wait for a job behind a progress bar, and return the model's card."""
    with progress_bar() as show:
        return client.wait(
            job, progress=lambda now: show(now["progress"]["fraction"], now["progress"]["stage"])
        )
