"""The `lowfold` command. Each command imports what it needs when it runs, so that help appears at once."""

import signal
import sys
from typing import Annotated

import typer

from lowfold_service.cli import demo, inference, jobs, models, running, training
from lowfold_service.cli.failures import reporting_failures

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    *(demo.demo, running.serve, running.worker),
    *(training.train, inference.transform, inference.predict, inference.evaluate),
):
    app.command()(command)
app.add_typer(jobs.app, name="jobs")
app.add_typer(models.app, name="models")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lowfold {version('lowfold')}")
        raise typer.Exit


@app.callback()
def _lowfold(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Learn feature transformations from labelled data, and serve them. Start with `lowfold demo`."""


def main() -> None:
    # httpx would import a command line of its own, which takes as long as the rest of it.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # As an exception, so that temporary files are removed. A closed terminal counts as the same request.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # Not under nohup.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with reporting_failures():
        app(prog_name="lowfold")
