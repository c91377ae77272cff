"""The algorithms that lowfold trains and serves."""

from lowfold import lift, mmi
from lowfold.algorithm import Algorithm

ALGORITHMS: dict[str, Algorithm] = {entry.name: entry for entry in (mmi.ALGORITHM, lift.ALGORITHM)}


def warm_up() -> None:
    """Compile every kernel, or load it from the cache, so that no job or request has to."""
    for algorithm in ALGORITHMS.values():
        algorithm.warm_up()
