"""Run benchmarks by name: `python -m benchmarks mmi.speed lift --data FOLDER`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

import benchmarks
from benchmarks import harness


def _find(names: list[str]) -> Iterator[tuple[str, Callable[[Path], None]]]:
    """A benchmark is a module with `run(data)`. A package's name stands for all those in it."""
    for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks."):
        name = module.name.removeprefix("benchmarks.")
        chosen = not names or any(f"{name}.".startswith(f"{wanted}.") for wanted in names)
        if chosen and (run := getattr(importlib.import_module(module.name), "run", None)):
            yield name, run


def main(
    data: Annotated[Path, typer.Option(exists=True, file_okay=False, help="The folder of public data sets.")],
    names: Annotated[list[str] | None, typer.Argument(help="Benchmarks to run; all by default.")] = None,
) -> None:
    found = list(_find(names or []))
    if not found:
        raise typer.BadParameter(f"Choose from {', '.join(name for name, _ in _find([]))}.")
    for name, run in found:
        print(f"\n## {name}", flush=True)
        run(data)
    raise typer.Exit(1 if harness.misses else 0)


if __name__ == "__main__":
    typer.run(main)
