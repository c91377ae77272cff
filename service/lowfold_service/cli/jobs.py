"""`lowfold jobs`."""

from typing import Annotated

import typer

from lowfold_service.cli import reports
from lowfold_service.cli.options import AsJson, Limit, Url, connect, wants_json
from lowfold_service.cli.terminal import say, say_json, table

JobId = Annotated[str, typer.Argument(help="A job's ID.")]

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def jobs(context: typer.Context, limit: Limit = 20, url: Url = None, as_json: AsJson = False) -> None:
    """List training jobs, or show, wait for or cancel one."""
    if context.invoked_subcommand is None:
        list_jobs(context, limit, url, as_json)


@app.command("list")
def list_jobs(context: typer.Context, limit: Limit = 20, url: Url = None, as_json: AsJson = False) -> None:
    """List jobs, newest first."""
    found = connect(context, url).jobs(limit or None)
    (say_json if wants_json(context, as_json) else _show)(found)


@app.command()
def show(context: typer.Context, job: JobId, url: Url = None, as_json: AsJson = False) -> None:
    """Show a job's status, and why it failed if it did."""
    _show_one(connect(context, url).job(job), wants_json(context, as_json))


@app.command()
def wait(context: typer.Context, job: JobId, url: Url = None, as_json: AsJson = False) -> None:
    """Wait for a job, and show its model."""
    client = connect(context, url)
    reports.show_model(client, reports.follow(client, job), wants_json(context, as_json))


@app.command()
def cancel(context: typer.Context, job: JobId, url: Url = None, as_json: AsJson = False) -> None:
    """Stop a job. One that has ended stays as it is."""
    _show_one(connect(context, url).cancel(job), wants_json(context, as_json))


def _show_one(job: reports.Document, as_json: bool) -> None:
    if as_json:
        say_json(job)
        return
    _show([job])
    if job["error"]:
        say(job["error"])


def _show(found: list[reports.Document]) -> None:
    def row(job: reports.Document) -> list[object]:
        status = job["status"] + (f" {job['progress']['fraction']:.0%}" if job["status"] == "running" else "")
        created = reports.local_time(job["created_at"])
        return [job["id"], status, job["algorithm"], created, job["model_id"], job["name"]]

    table(["job", "status", "algorithm", "created", "model", "name"], map(row, found))
