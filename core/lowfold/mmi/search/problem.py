"""What a search is given, what it returns, and how its candidates are judged."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lowfold.algorithm import Progress
from lowfold.arrays import Array
from lowfold.compute import Map
from lowfold.mmi.criteria.shannon import posteriors
from lowfold.mmi.params import MMIParams
from lowfold.mmi.sampling import Labelled, Split, subsample
from lowfold.mmi.space import Space, principal_space, relevance

REFERENCE_ROWS = 2048
ZOOMS = (0.35, 0.6, 1.0, 1.7, 3.0)


@dataclass(frozen=True)
class Problem:
    data: Labelled  # standardised columns
    spread: Array  # their spreads in the caller's units
    held: Array  # marks the rows that judge the candidates
    params: MMIParams
    rng: np.random.Generator
    map: Map
    progress: Progress

    def space(self, scaling: str) -> Space:
        if scaling == "relevance":
            scale = relevance(Split.of(self.data, self.held).fit)
        else:
            scale = self.spread / self.spread.max() if scaling == "raw" else np.ones(len(self.spread))
        scale = scale / np.sqrt(np.mean(scale**2))
        rng = np.random.default_rng(self.params.random_state)  # Its own, since spaces are built in parallel.
        return principal_space(self.data, scale, self.held, self.params.n_components, rng)


class Found(NamedTuple):
    weights: Array  # on the standardised columns
    trial: Split  # both parts, projected by weights that were fitted without the held-out part
    history: Array
    start: str
    scaling: str
    sigma: float
    ridge: float = 0.0


def held_out_gains(projected: Split) -> Array:
    """The log posterior of each held-out row's class, at whichever width of the window suits them best."""
    reference = subsample(
        projected.fit, max(REFERENCE_ROWS, 4 * len(projected.fit.priors)), np.random.default_rng(0)
    )
    held = projected.held
    Y, classes = np.ascontiguousarray(reference.X.T, np.float32), reference.y.astype(np.int32)
    queries, query_classes = np.ascontiguousarray(held.X, np.float32), held.y.astype(np.int32)
    weights, held_weights = reference.weights.astype(np.float32), held.weights
    floors = np.minimum(0.02, held.priors / 2)[held.y]
    gains = (np.log(posteriors(z * queries, query_classes, z * Y, classes, weights) + floors) for z in ZOOMS)
    return max(gains, key=lambda gain: held_weights @ gain)
