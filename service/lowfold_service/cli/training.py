"""`lowfold train`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from lowfold_service.cli import reports
from lowfold_service.cli.failures import CommandError
from lowfold_service.cli.options import AsJson, Data, Missing, Url, connect, source
from lowfold_service.cli.terminal import note, progress_bar, say, say_json


def _columns(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COLUMN", help=f"{help} Repeat it, or use a glob.")


def train(
    context: typer.Context,
    file: Data,
    target: Annotated[list[str] | None, _columns("What to predict.", "--target", "-t")] = None,
    algorithm: Annotated[
        str | None,
        typer.Option("--algorithm", "-a", help="Default: lift for several labels a row, or else mmi."),
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME=VALUE", help="Such as n_components=3. Repeat it."),
    ] = None,
    ignore: Annotated[list[str] | None, _columns("Leave this out.")] = None,
    features: Annotated[list[str] | None, _columns("Use only these.")] = None,
    categorical: Annotated[list[str] | None, _columns("Read these as codes.")] = None,
    label_separator: Annotated[str | None, typer.Option(help="What separates the target's tags.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Mulan's XML, for an ARFF file.")] = None,
    missing: Missing = None,
    validation: Annotated[Path | None, typer.Option(help="Score on this file, not on a split.")] = None,
    no_validation: Annotated[bool, typer.Option("--no-validation", help="Do not score.")] = False,
    validation_fraction: Annotated[float | None, typer.Option(help="The share of rows held out.")] = None,
    group: Annotated[str | None, typer.Option(help="A column whose rows stay together in the split.")] = None,
    name: Annotated[str | None, typer.Option(help="Shown in lists. Default: the file's name.")] = None,
    alias: Annotated[str | None, typer.Option(help="Point this alias at the new model.")] = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Print the job's ID and leave.")] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a file, and show its held-out scores."""
    if validation and no_validation:
        raise CommandError("Give --validation or --no-validation, not both.")
    if alias and no_wait:
        raise CommandError("--alias needs the model, so it cannot go with --no-wait.")
    client = connect(context, url)
    with progress_bar():
        job = client.submit(
            source(file),
            algorithm=algorithm,
            params=dict(map(_parse_param, param or [])),
            target=target,
            ignore=ignore,
            features=features,
            categorical=categorical,
            label_separator=label_separator,
            labels=labels,
            missing=missing,
            validation=False if no_validation else validation,
            validation_fraction=validation_fraction,
            group=group,
            name=name or (file.name[:200] if file.is_file() else None),
        )
    if no_wait:
        say_json(job) if as_json else say(job["id"])
        return
    try:
        card = reports.follow(client, job)
    except KeyboardInterrupt:
        note(f"The job {job['id']}: {client.cancel(job)['status']}.")
        raise
    try:
        named = client.set_alias(alias, card)["name"] if alias else None
    except Exception:
        reports.show_model(client, card, as_json)  # The model is there all the same.
        raise
    reports.show_model(client, card, as_json, named)


def _parse_param(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise CommandError(f"--param takes NAME=VALUE, such as n_components=3, not {text!r}.")
    try:
        return name, json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return name, float(value) if value.replace(".", "", 1).isdecimal() else value
