"""`lowfold models`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from lowfold_service.cli import reports
from lowfold_service.cli.failures import CommandError
from lowfold_service.cli.options import AsJson, Limit, Model, Url, connect, wants_json
from lowfold_service.cli.terminal import note, say, say_json, table

AliasName = Annotated[str, typer.Argument(help="The alias.")]

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def models(context: typer.Context, limit: Limit = 20, url: Url = None, as_json: AsJson = False) -> None:
    """List, show, alias, plot, export, import or delete models."""
    if context.invoked_subcommand is None:
        list_models(context, limit, url, as_json)


@app.command("list")
def list_models(context: typer.Context, limit: Limit = 20, url: Url = None, as_json: AsJson = False) -> None:
    """List models, newest first."""
    client = connect(context, url)
    names = defaultdict(list)
    for each in client.aliases():
        names[each["model_id"]].append(each["name"])
    found = [model | {"aliases": names[model["id"]]} for model in client.models(limit or None)]
    if wants_json(context, as_json):
        say_json(found)
    else:
        table(
            ["model", "algorithm", "created", "rows", "held-out score", "aliases", "name"], map(_row, found)
        )


def _row(model: reports.Document) -> list[object]:
    score = next((f"{value:.4f} {name}" for name, value in (model["scores"] or {}).items()), None)
    created, aliases = reports.local_time(model["created_at"]), ", ".join(model["aliases"]) or None
    return [model["id"], model["algorithm"], created, model["training_rows"], score, aliases, model["name"]]


@app.command()
def show(context: typer.Context, model: Model, url: Url = None, as_json: AsJson = False) -> None:
    """Show a model's card, and a curl line that calls it."""
    client = connect(context, url)
    reports.show_model(client, client.model(model), wants_json(context, as_json), model)


@app.command()
def alias(
    context: typer.Context,
    name: AliasName,
    model: Model,
    force: Annotated[bool, typer.Option("--force", help="Even if its columns or output differ.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Point an alias at a model, to promote it or to roll back."""
    made = connect(context, url).set_alias(name, model, force=force)
    say_json(made) if wants_json(context, as_json) else say(f"{made['name']} points to {made['model_id']}.")


@app.command()
def unalias(context: typer.Context, name: AliasName, url: Url = None) -> None:
    """Remove an alias. The model stays."""
    connect(context, url).delete_alias(name)
    note(f"Removed the alias {name}.")


@app.command()
def plot(
    context: typer.Context,
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file that ends in .png or .svg.")],
    kind: Annotated[str | None, typer.Option(help="Which plot. Default: the model's first.")] = None,
    url: Url = None,
) -> None:
    """Save a picture of a model."""
    _save(output, connect(context, url).plot(model, kind, _ending(output, "png", "svg")))


@app.command()
def export(
    context: typer.Context,
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file that ends in .npz or .onnx.")],
    url: Url = None,
) -> None:
    """Save a whole model as npz, or its transform as ONNX."""
    _save(output, connect(context, url).export(model, _ending(output, "npz", "onnx")))


@app.command("import")
def import_model(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="An exported npz.")],
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Store an exported model, and print its new ID."""
    card = connect(context, url).import_model(file)
    say_json(card) if wants_json(context, as_json) else say(card["id"])


@app.command()
def delete(
    context: typer.Context, model: Annotated[str, typer.Argument(help="Its ID.")], url: Url = None
) -> None:
    """Delete a model that no alias points to."""
    connect(context, url).delete_model(model)
    note(f"Deleted {model}.")


def _ending(output: Path, *allowed: str) -> Any:
    if (ending := output.suffix[1:].lower()) not in allowed:
        raise CommandError(f"The output's name must end in .{' or .'.join(allowed)}.")
    return ending


def _save(output: Path, content: bytes) -> None:
    from lowfold_service.client.outputs import open_output

    with open_output(output) as file:
        file.write(content)
    note(f"Wrote {output}.")
