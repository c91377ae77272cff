"""What a search is given, what it returns, and how its candidates are judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lowfold.algorithm import Progress
from lowfold.arrays import Array
from lowfold.compute import Map
from lowfold.mmi.criteria.shannon import SIGMA, posteriors
from lowfold.mmi.model import Scaling, Start
from lowfold.mmi.params import MMIParams
from lowfold.mmi.sampling import Labelled, Split, first_good, stratified_rows
from lowfold.mmi.space import (
    Space,
    principal_space,
    relevance,
    with_faint_axes_raised,
    without_negligible_axes,
)

REFERENCE_ROWS = 2048
FLOOR = 0.2
WIDEST = 2.5  # Candidates are judged under this many times their own window, then half and a quarter of that.


@dataclass(frozen=True)
class Problem:
    data: Labelled  # standardised columns
    spread: Array  # their spreads in the caller's units
    held: Array  # marks the rows that judge the candidates
    scalings: tuple[Scaling, ...]  # those to try, of "raw", "standard" and "relevance"
    params: MMIParams
    rng: np.random.Generator
    map: Map
    progress: Progress = lambda fraction, stage: None

    @cached_property
    def judge(self) -> "Judge":
        return Judge(Split.of(self.data.with_values(self.data.y), self.held))

    @property
    def raw_unit(self) -> float:
        """The "raw" scaling is the caller's columns divided by this one number."""
        largest = self.spread.max()
        return largest * np.sqrt(np.mean((self.spread / largest) ** 2))

    def space(self, scaling: Scaling) -> Space:
        """The principal axes under a scaling whose squares average 1."""
        if scaling == "relevance":
            scale = relevance(Split.of(self.data, self.held).fit)
        else:
            scale = self.spread / self.raw_unit if scaling == "raw" else np.ones(len(self.spread))
        rng = np.random.default_rng(self.params.random_state)  # Its own, since spaces are built in parallel.
        space = principal_space(self.data, scale, self.held, self.params.n_components, rng)
        raised = with_faint_axes_raised(space, self.held) if scaling == "standard" else None
        return raised or without_negligible_axes(space)

    def part(self, start: float, end: float) -> Self:
        """The same problem, with its progress filling only this part of the whole."""
        return replace(self, progress=lambda done, stage: self.progress(start + done * (end - start), stage))


class Found(NamedTuple):
    weights: Array  # on the standardised columns
    trial_weights: Array  # the same, before the held-out rows were let in
    trial: Split  # both parts under the trial weights
    history: Array
    start: Start
    scaling: Scaling
    sigma: float
    ridge: float = 0.0
    window: float = SIGMA  # the width to judge the trial at


class Judge:
    """Scores projections by how well the rows that they were fitted to predict the held-out rows."""

    def __init__(self, split: Split) -> None:
        size = max(REFERENCE_ROWS, 4 * len(split.fit.priors))
        self.rows = stratified_rows(split.fit.y, size, np.random.default_rng(0))
        reference, held = split.fit.take(self.rows), split.held
        self.reference = reference.y.astype(np.int32), reference.weights.astype(np.float32)
        self.classes, self.weights = held.y.astype(np.int32), held.weights
        self.floors = posterior_floors(held.priors)[held.y]

    def gains(self, projected: Split, sigma: float = SIGMA) -> Array:
        """The log posterior of each held-out row's class, at whichever width near `sigma` suits them best."""
        parts = projected.held.X, projected.fit.X[self.rows].T
        queries, Y = (np.ascontiguousarray(part / (2 * WIDEST * sigma), np.float32) for part in parts)
        gains = np.log(posteriors(queries, self.classes, Y, *self.reference) + self.floors)
        return gains[np.argmax(gains @ self.weights)]

    def first_good(self, gains: Sequence[Array], margin: float = 1.0) -> int:
        return first_good(gains, self.weights, margin)


def posterior_floors(priors: Array) -> Array:
    """What is added to a posterior before its log, to limit the pull of rows that cannot be won.

    A rare class has small posteriors, and so a smaller floor.
    """
    return FLOOR * np.minimum(1, len(priors) * priors)
