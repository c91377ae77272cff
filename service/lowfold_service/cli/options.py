"""Arguments and options that several commands share."""

import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from lowfold_service.client import Client

Url = Annotated[
    str | None,
    typer.Option("--url", help="The server. Default: LOWFOLD_URL, or http://127.0.0.1:8000."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=0, help="The most to list; 0 for all.")]
Model = Annotated[str, typer.Argument(help="A model's ID, or an alias.")]
Data = Annotated[
    Path, typer.Argument(help="A file in any format that lowfold reads, or - for standard input.")
]
Missing = Annotated[
    Literal["error", "impute"] | None,
    typer.Option(help="What to do with a gap in a column that had none in training."),
]


def connect(context: typer.Context, url: str | None) -> "Client":
    """A client that lasts as long as the command. `--url` may also stand before a subcommand."""
    from lowfold_service.client import Client

    return context.with_resource(Client(url or _inherited(context, "url")))


def wants_json(context: typer.Context, as_json: bool) -> bool:
    return as_json or bool(_inherited(context, "as_json"))


def _inherited(context: typer.Context, name: str) -> str | None:
    return context.parent.params.get(name) if context.parent else None


def source(file: Path) -> Path | IO[bytes]:
    return sys.stdin.buffer if str(file) == "-" else file
