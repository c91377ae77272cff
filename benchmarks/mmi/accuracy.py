"""Accuracy with default parameters on the six public sets and on wide data, beside PCA, LDA and NCA."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import harness
from benchmarks.mmi import sets
from benchmarks.mmi.peers import PEERS, accuracy, peer_accuracy
from lowfold import MMIProjection

WIDTHS = (1, 2, 4)
SEEDS = range(3)
RBF_TARGETS = {"landsat": 87, "letter": 70, "optdigits": 86, "pendigits": 96}
# NCA needs minutes and 8 GB for each of these. Recorded with scikit-learn 1.9.1, scored as in `peers`;
# `mmi.speed_letter` measures d=2 again.
RECORDED_NCA_ON_LETTER = {1: 26.6, 2: 49.3, 4: 77.3}


class Cell(NamedTuple):
    name: str
    d: int
    peers: list[float]
    ours: list[float]  # one for each seed
    predict: float

    @property
    def lead(self) -> float:
        return float(np.mean(self.ours) - np.nanmax(self.peers))


def run(data: Path) -> None:
    public = {name: [sets.public(data, name)] for name in sets.PUBLIC}
    cells = compare("Public sets (NCA on letter is recorded, not measured in this run)", public)
    floors(cells, lambda name: 3 if name == "pima" else 1)
    lead = np.mean([np.mean(cell.ours) - cell.peers[PEERS.index("NCA")] for cell in cells])
    harness.target("mean lead over NCA, in points", float(lead), at_least=1)

    floors(compare("Wide data", {name: [make(0)] for name, make in sets.wide(data).items()}))

    bent = {name: _ours(splits, 2, mapping="rbf") for name, splits in public.items()}
    harness.table(
        'mapping="rbf" at d=2',
        ["set", "linear", "rbf", "rbf, worst seed", "rbf's predict"],
        (
            [c.name, np.mean(c.ours), np.mean(bent[c.name][0]), min(bent[c.name][0]), bent[c.name][1]]
            for c in cells
            if c.d == 2
        ),
    )
    for name, least in RBF_TARGETS.items():
        harness.target(f"rbf on {name}", float(np.mean(bent[name][0])), at_least=least)


def compare(title: str, named: dict[str, list[sets.Split]]) -> list[Cell]:
    """Print a table of 15-NN test accuracy. Each figure is a mean over the set's splits."""
    cells: list[Cell] = []

    def rows() -> Iterator[list[object]]:
        for name, splits in named.items():
            for d in WIDTHS:
                cell = Cell(name, d, [_peer(peer, name, splits, d) for peer in PEERS], *_ours(splits, d))
                cells.append(cell)
                figures = [*cell.peers, float(np.mean(cell.ours)), min(cell.ours), cell.predict]
                yield [name, d, *("-" if np.isnan(figure) else f"{figure:.1f}" for figure in figures)]

    ours = [f"MMI, mean of {len(SEEDS)} seeds", "MMI, worst seed", "MMI's predict"]
    harness.table(title, ["set", "d", *PEERS, *ours], rows())
    return cells


def floors(cells: Sequence[Cell], allowed: Callable[[str], float] = lambda name: 1) -> None:
    for name in dict.fromkeys(cell.name for cell in cells):
        worst = min(cell.lead for cell in cells if cell.name == name)
        harness.target(f"{name}: least lead over the best peer", worst, at_least=-allowed(name))


def _peer(peer: str, name: str, splits: list[sets.Split], d: int) -> float:
    if (peer, name) == ("NCA", "letter"):
        return RECORDED_NCA_ON_LETTER[d]
    return float(np.mean([peer_accuracy(peer, d, split) for split in splits]))


def _ours(splits: list[sets.Split], d: int, mapping: str = "linear") -> tuple[list[float], float]:
    """The 15-NN accuracy under each seed, and the mean accuracy of the model's own classifier."""
    scores = np.empty((len(SEEDS), len(splits), 2))
    for seed in SEEDS:
        for i, split in enumerate(splits):
            model = MMIProjection(d, mapping=mapping, random_state=seed).fit(split.X, split.y)
            scores[seed, i] = accuracy(model, split), 100 * model.score(split.X_test, split.y_test)
    return scores[..., 0].mean(axis=1).tolist(), float(scores[..., 1].mean())
