"""`lowfold transform`, `predict` and `evaluate`."""

import io
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lowfold_service.cli import reports
from lowfold_service.cli.failures import CommandError
from lowfold_service.cli.options import AsJson, Data, Missing, Model, Url, connect, source
from lowfold_service.cli.terminal import note, progress_bar, say, say_json, warn

if TYPE_CHECKING:
    from lowfold_service.client import Written

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A file, whose ending sets the format. Default: print CSV."),
]
Format = Annotated[str | None, typer.Option(help="csv, json, jsonl, parquet, arrow or npy.")]
RowsAsJson = Annotated[
    bool, typer.Option("--json", help="Print the rows as JSON or, with --output, a summary as JSON.")
]


def transform(
    context: typer.Context,
    model: Model,
    file: Data,
    output: Output = None,
    format: Format = None,
    label: Annotated[
        str | None, typer.Option(help="Multi-label models: this label's features alone.")
    ] = None,
    missing: Missing = None,
    url: Url = None,
    as_json: RowsAsJson = False,
) -> None:
    """Give the learned features of each row of a file."""
    operation = connect(context, url).transform_to
    _write(operation, model, file, output, format, as_json, label=label, missing=missing)


def predict(
    context: typer.Context,
    model: Model,
    file: Data,
    output: Output = None,
    format: Format = None,
    top_k: Annotated[int | None, typer.Option(min=1, help="Multi-label models: k labels a row.")] = None,
    missing: Missing = None,
    url: Url = None,
    as_json: RowsAsJson = False,
) -> None:
    """Give the class or labels of each row of a file."""
    operation = connect(context, url).predict_to
    _write(operation, model, file, output, format, as_json, top_k=top_k, missing=missing)


def evaluate(
    context: typer.Context,
    model: Model,
    file: Data,
    missing: Missing = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a file that has the target."""
    with progress_bar():
        evaluation = connect(context, url).evaluate(model, source(file), missing=missing)
    warn(evaluation["warnings"])
    (say_json if as_json else reports.show_evaluation)(evaluation)


class _Screen(io.RawIOBase):
    """Prints whole lines of text without their control codes."""

    def __init__(self) -> None:
        self._rest = b""

    def write(self, data: Any) -> int:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            say(line.decode())
        return len(data)


def _write(
    operation: Callable[..., "Written"],
    model: str,
    file: Path,
    output: Path | None,
    format: str | None,
    as_json: bool,
    **query: Any,
) -> None:
    to_file = output is not None and str(output) != "-"
    on_screen = not to_file and sys.stdout.isatty()
    format = format or ("json" if as_json and not to_file else None)
    if on_screen and format not in (None, "csv", "json", "jsonl"):
        raise CommandError("A terminal can show csv, json or jsonl. For other formats, give --output.")
    destination = output if to_file else _Screen() if on_screen else sys.stdout.buffer
    with nullcontext(lambda *_: None) if on_screen else progress_bar() as show:
        written = operation(
            model,
            source(file),
            destination,
            format=format,
            progress=lambda n: show(None, f"{n:,} rows"),
            **query,
        )
    sys.stdout.flush()
    warn(written.warnings)
    if to_file and as_json:
        say_json(asdict(written))
    elif to_file:
        note(f"Wrote {written.rows:,} rows from {written.model_id} to {output}.")
