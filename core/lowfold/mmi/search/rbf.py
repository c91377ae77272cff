"""The non-linear mapping: Gaussian units at class centres join the inputs, and the search runs again."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from lowfold.arrays import Array
from lowfold.compute import kernel
from lowfold.mmi.clusters import class_clusters
from lowfold.mmi.gaussian import VECTOR_MATH, decay, squared_distances
from lowfold.mmi.mapping import MAX_UNITS, Units
from lowfold.mmi.sampling import Labelled, Split, quotas
from lowfold.mmi.search import stochastic
from lowfold.mmi.search.problem import Found, Problem

METRIC_RANK = 16
ROWS_PER_UNIT = 12
WIDTH = 0.4  # As a share of the distance from a centre to its near neighbours.
GAIN = 2.0  # The units' spread beside the linear columns'. More means less ridge on the units.
MARGIN = 1.5  # Standard errors by which the units must beat the linear projection.


def bend(problem: Problem, linear: Found, search: Callable[[Problem], Found]) -> tuple[Found, Units | None]:
    """Returns the linear projection unchanged unless units do clearly better on the held-out rows.

    The units' basis, like the weights, is on the standardised columns.
    """
    metric = _metric(problem.part(0.0, 0.3))
    U = _project(problem.data, metric)
    centres, width = _place_units(Split.of(U, problem.held).fit, problem.rng)
    G = _responses(*(np.ascontiguousarray(part, np.float32) for part in (U.X / width, centres.T)))

    straight = np.hstack([linear.trial_weights, metric])
    L = _project(problem.data, straight).X
    straight_scale, unit_scale, unit_means = _unit_scale(L), GAIN * _unit_scale(G), G.mean(axis=0)
    features = np.hstack([L * straight_scale, (G - unit_means) * unit_scale], dtype=np.float32)
    bent = search(
        replace(
            problem.part(0.4, 1.0),
            data=problem.data.with_values(features),
            spread=np.ones(features.shape[1]),
            scalings=("standard",),
        )
    )
    gains = [problem.judge.gains(found.trial, found.window) for found in (linear, bent)]
    if problem.judge.first_good(gains, MARGIN) == 0:
        return linear, None
    direct, through_units = np.split(bent.weights, [straight.shape[1]])
    weights = through_units * unit_scale
    units = Units(metric / width, centres, weights - unit_means @ weights)  # The responses sum to 1.
    return bent._replace(weights=straight @ direct * straight_scale, scaling=linear.scaling), units


@kernel(fastmath=VECTOR_MATH)
def _responses(U: Array, centres: Array) -> Array:
    """What `Units` computes, in float32 and for every unit: (rows, units) from centres (r, units)."""
    out = np.empty((len(U), centres.shape[1]), np.float32)
    for i in range(len(U)):
        row = out[i]
        squared_distances(U[i], centres, row)
        least, total = np.float32(np.inf), np.float32(0)
        for j in range(len(row)):
            least = row[j] if row[j] < least else least
        for j in range(len(row)):
            row[j] = decay(row[j] - least)
            total += row[j]
        for j in range(len(row)):
            row[j] = row[j] / total if row[j] > 1e-9 else 0  # Denormal products would be slow.
    return out


def _metric(problem: Problem) -> Array:
    """A wider linear projection, so that distances to the centres ignore noise. It saw no held-out row."""
    rank = max(METRIC_RANK, problem.params.n_components)
    params = problem.params.model_copy(update={"n_components": rank, "criterion": "shannon", "max_iter": 60})
    return stochastic.search(replace(problem, params=params)).trial_weights


def _project(data: Labelled, weights: Array) -> Labelled:
    values = data.X @ weights.astype(np.float32)
    return data.with_values(values - values.mean(axis=0))


def _place_units(data: Labelled, rng: np.random.Generator) -> tuple[Array, float]:
    """The centres, in widths, and the width."""
    counts = data.counts
    size = min(MAX_UNITS, max(16, len(data.y) // ROWS_PER_UNIT))
    centres = class_clusters(data, quotas(-(-counts // 2), size, np.sqrt(counts)), rng).centres
    centres = centres[rng.permutation(len(centres))[:MAX_UNITS]].astype(np.float64)
    neighbour = min(len(centres) - 1, max(2, len(centres) // 20))
    width = WIDTH * np.median(np.partition(cdist(centres, centres), neighbour)[:, neighbour])
    width = max(width, 1e-3 * np.abs(centres).max(), 1e-12)
    return centres / width, width


def _unit_scale(values: Array) -> float:
    return 1 / max(float(np.sqrt(values.var(axis=0).mean())), 1e-12)
