"""What a search is given, what it returns, and how its candidates are judged."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lowfold.algorithm import Progress
from lowfold.arrays import Array
from lowfold.compute import Map
from lowfold.mmi.criteria.shannon import SIGMA, posteriors
from lowfold.mmi.params import MMIParams
from lowfold.mmi.sampling import Labelled, Split, subsample
from lowfold.mmi.space import Space, principal_space, relevance

REFERENCE_ROWS = 2048
FLOOR = 0.2
ZOOMS = (0.4, 0.7, 1.2, 2.0)


@dataclass(frozen=True)
class Problem:
    data: Labelled  # standardised columns
    spread: Array  # their spreads in the caller's units
    held: Array  # marks the rows that judge the candidates
    scalings: tuple[str, ...]  # those to try, of "raw", "standard" and "relevance"
    params: MMIParams
    rng: np.random.Generator
    map: Map
    progress: Progress

    @cached_property
    def held_weights(self) -> Array:
        return Split.of(self.data.with_values(self.data.y), self.held).held.weights

    @property
    def raw_unit(self) -> float:
        """The "raw" scaling is the caller's columns divided by this one number."""
        largest = self.spread.max()
        return largest * np.sqrt(np.mean((self.spread / largest) ** 2))

    def space(self, scaling: str) -> Space:
        """The principal axes under a scaling whose squares average 1."""
        if scaling == "relevance":
            scale = relevance(Split.of(self.data, self.held).fit)
        else:
            scale = self.spread / self.raw_unit if scaling == "raw" else np.ones(len(self.spread))
        rng = np.random.default_rng(self.params.random_state)  # Its own, since spaces are built in parallel.
        return principal_space(self.data, scale, self.held, self.params.n_components, rng)

    def part(self, start: float, end: float) -> Self:
        """The same problem, with its progress filling only this part of the whole."""
        return replace(self, progress=lambda done, stage: self.progress(start + done * (end - start), stage))


class Found(NamedTuple):
    weights: Array  # on the standardised columns
    trial_weights: Array  # the same, before the held-out rows were let in
    trial: Split  # both parts under the trial weights
    history: Array
    start: str
    scaling: str
    sigma: float
    ridge: float = 0.0


def held_out_gains(projected: Split, sigma: float = SIGMA) -> Array:
    """The log posterior of each held-out row's class, at whichever width near `sigma` suits them best."""
    held, size = projected.held, max(REFERENCE_ROWS, 4 * len(projected.fit.priors))
    reference = subsample(projected.fit, size, np.random.default_rng(0))
    Y, queries = (np.ascontiguousarray(X / (2 * sigma), np.float32) for X in (reference.X.T, held.X))
    classes, query_classes = reference.y.astype(np.int32), held.y.astype(np.int32)
    weights, held_weights = reference.weights.astype(np.float32), held.weights
    floors = posterior_floors(held.priors)[held.y]
    gains = (np.log(posteriors(z * queries, query_classes, z * Y, classes, weights) + floors) for z in ZOOMS)
    return max(gains, key=lambda gain: held_weights @ gain)


def posterior_floors(priors: Array) -> Array:
    """What is added to a posterior before its log, to limit the pull of rows that cannot be won.

    A rare class has small posteriors, and so a smaller floor.
    """
    return FLOOR * np.minimum(1, len(priors) * priors)
