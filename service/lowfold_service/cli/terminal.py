"""All that reaches the terminal. Names from users' data stay text: no markup, no control codes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any


def plain(text: str) -> str:
    """Spell out what a terminal would act on or hide."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(line: str = "") -> None:
    print(plain(line).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)


def note(line: str) -> None:
    """For the user, not for a pipe."""
    print(plain(line), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers are set to the right. Lines are never cut short, so that IDs can be copied."""
    from rich.cells import cell_len

    rows = list(rows)
    numeric = [any(type(row[i]) in (int, float) for row in rows) for i in range(len(header))]
    lines = [[plain(_cell(value)) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = (" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        say("  ".join(gap + text if right else text + gap for text, gap, right in cells).rstrip())


def _cell(value: object) -> str:
    if type(value) is int:
        return f"{value:,}"
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)


@contextmanager
def progress_bar() -> Iterator[Callable[[float | None, str], None]]:
    """Yields a function that takes the share done, if known, and a caption. Shown only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share, caption: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    caption = TextColumn("{task.description}", markup=False)
    columns = BarColumn(30), TaskProgressColumn(), TimeElapsedColumn(), caption
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("sending", total=None)
        yield lambda share, text: bar.update(
            task, completed=share, total=None if share is None else 1, description=plain(text)
        )
