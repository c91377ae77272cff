"""Fit time on Letter beside NCA, which needs about ten minutes and 8 GB."""

from pathlib import Path

from benchmarks.mmi.speed import race_large


def run(data: Path) -> None:
    race_large(data, ("letter",))
