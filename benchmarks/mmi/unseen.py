"""The accuracy floor again, on sets that played no part in choosing the defaults."""

from pathlib import Path

from benchmarks.mmi import sets
from benchmarks.mmi.accuracy import compare, floors


def run(data: Path) -> None:
    named = {
        "iris": [sets.bundled("iris", seed) for seed in range(10)],
        "digits": [sets.bundled("digits", seed) for seed in range(2)],
        "shells": [sets.shells(seed) for seed in range(3)],
        "emotions": [sets.label_sets(data, "emotions", 6, seed) for seed in range(10)],
        "yeast": [sets.label_sets(data, "yeast", 8, seed) for seed in range(4)],
        "enron": [sets.label_sets(data, "enron", 8, seed) for seed in range(3)],
        "tmc2007": [sets.label_sets(data, "tmc2007_500", 10)],
        "bibtex": [sets.label_sets(data, "bibtex", 15)],
        "embeddings_1536": [sets.embeddings(800, 1536, 10, seed=1)],
    }
    floors(compare("Sets not used for tuning", named))
