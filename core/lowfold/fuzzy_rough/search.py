"""Searches for a reduct: few features whose dependency is within epsilon of that of all features."""

from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from lowfold.algorithm import Params
from lowfold.arrays import Array
from lowfold.fuzzy_rough.kernels import close_pairs, narrow_pairs, totals_with_each, totals_without_each
from lowfold.fuzzy_rough.table import DecisionTable, Dependency

Search: TypeAlias = Literal["ranked", "greedy", "greedy_boundary", "none"]

_LANES = 64  # Constant features pad each row to whole vectors.


class ReductParams(Params):
    epsilon: Annotated[float, Field(ge=0, le=1, description="How much dependency a reduct may lose.")] = 0.05
    epsilon_mode: Annotated[
        Literal["relative", "absolute"],
        Field(description="Whether epsilon is a share of all features' dependency, or an amount of it."),
    ] = "relative"
    dependency: Annotated[
        Dependency, Field(description="Whether the rows of all classes count, or only the positive ones.")
    ] = "both"

    def goal(self, gamma_all: float) -> float:
        """The least dependency that a reduct must have."""
        return gamma_all - self.epsilon * (gamma_all if self.epsilon_mode == "relative" else 1)


class Reduct(NamedTuple):
    order: Array  # all features, the kept ones first
    curve: Array  # gamma of each prefix of `order`
    size: int

    @property
    def kept(self) -> Array:
        return self.order[: self.size]


def find_reduct(table: DecisionTable, search: Search, params: ReductParams) -> Reduct:
    """A reduct has at least one feature. Where gamma(A) is 0 it cannot judge features, and all are kept."""
    ranking = np.argsort(-table.singles(), kind="stable")
    curve = table.curve(ranking)
    if search == "none" or curve[-1] == 0:
        return Reduct(ranking, curve, table.n_features)
    if search == "ranked":
        return Reduct(ranking, curve, int(np.searchsorted(curve, params.goal(curve[-1]))) + 1)
    kept = _greedy(table.boundary() if search == "greedy_boundary" else table, ranking, params)
    order = np.concatenate([kept, ranking[~np.isin(ranking, kept)]])
    return Reduct(order, table.curve(order), len(kept))


def _greedy(table: DecisionTable, ranking: Array, params: ReductParams) -> Array:
    ceiling = table.separations(ranking)[-1]
    if not ceiling.any():
        return ranking
    goal = params.goal(float(table.gamma(ceiling.sum())))
    return _drop_redundant(table, _add_best(table, ranking, ceiling, goal), goal)


def _add_best(table: DecisionTable, ranking: Array, ceiling: Array, goal: float) -> Array:
    """Add the feature that raises gamma most (eq. 14) until the goal is met. Ties go by `ranking`.

    No subset separates a row further than all features do, so only the pairs under that ceiling are tracked.
    """
    codes = table.codes[ranking]
    rows = np.zeros((codes.shape[1], len(codes) + -len(codes) % _LANES), codes.dtype)
    rows[:, : len(codes)] = codes.T
    chosen = [0]
    starts, others, distances = close_pairs(codes[0], table.bounds, ceiling)
    while True:
        gammas = table.gamma(totals_with_each(starts, others, distances, rows, ceiling)[: len(codes)])
        if gammas[chosen[0]] >= goal:  # Adding a chosen feature again changes nothing.
            return ranking[chosen]
        gammas[chosen] = -1
        chosen.append(int(gammas.argmax()))
        narrow_pairs(starts, others, distances, codes[chosen[-1]], ceiling)


def _drop_redundant(table: DecisionTable, kept: Array, goal: float) -> Array:
    """Drop each feature without which the goal is still met (eq. 13), the earliest first."""
    # A feature that the whole set needs is needed by each subset too.
    spare = table.gamma(totals_without_each(table.codes[kept], table.bounds, table.counted)) >= goal
    for feature in kept[spare]:
        rest = kept[kept != feature]
        if len(rest) and table.curve(rest)[-1] >= goal:
            kept = rest
    return kept
