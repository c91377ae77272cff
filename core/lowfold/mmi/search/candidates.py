"""Projections in the making under the Shannon criterion: where they start, and how they climb."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.mmi.criteria.shannon import ascend
from lowfold.mmi.model import Scaling, Start
from lowfold.mmi.sampling import Batches, Labelled, Split, draw_batches
from lowfold.mmi.search.orthonormal import Objective
from lowfold.mmi.search.problem import Problem, posterior_floors
from lowfold.mmi.space import Space, between_class, discriminant_axes, filled

RIDGE_PER_SHRINKAGE = 0.05
MAX_RACED_COMPONENTS = 8  # With more, all starts end alike.
MAX_RANDOM_STARTS = 24
MAX_BATCHES = 400  # A longer run goes through its batches again.


class Arena(NamedTuple):
    """One scaling of the columns, ready for candidates to be tried in."""

    scaling: Scaling
    space: Space
    split: Split
    between: Array
    axes_per_row: float  # counting rows by their effect, which is less where a few carry much weight

    @classmethod
    def of(cls, problem: Problem, scaling: Scaling) -> Self:
        space = problem.space(scaling)
        split = Split.of(space.data, problem.held)
        axes_per_row = len(space.variances) * float(np.square(split.fit.weights).sum())
        return cls(scaling, space, split, between_class(split.fit), axes_per_row)

    def on_all_rows(self) -> Self:
        data = self.space.data
        return self._replace(split=Split(data, data), between=between_class(data))


class Run(NamedTuple):
    """A stretch of ascent: its batches, and a rate for each step that falls to 0."""

    floors: Array
    batches: Batches
    rates: Array

    @classmethod
    def of(cls, problem: Problem, data: Labelled, size: int, steps: int, rate: float) -> Self:
        steps = min(steps, problem.params.max_iter or steps)
        # A batch of all the rows would let the window shrink until it fits their noise.
        size = min(size, max(64, len(data.y) // 3, 4 * len(data.priors)))
        batches = draw_batches(data, size, min(steps, MAX_BATCHES), problem.rng)
        rates = rate * np.linspace(1, 0, steps, endpoint=False, dtype=np.float32)
        return cls(posterior_floors(data.priors), batches, rates)


@dataclass(frozen=True)
class Candidate:
    arena: Arena
    shrinkage: float  # added to each axis's variance
    start: Start
    W: Array  # (k, d)
    history: Array
    value: float = 0.0  # the criterion less the ridge, late in the last run

    @classmethod
    def starting(cls, arena: Arena, shrinkage: float, start: Start, W: Array) -> Self:
        """Scale W so that a class is a little wider than the window."""
        squares = np.square(W).sum(axis=1)
        total = arena.space.variances @ squares
        within = max(total - np.square(arena.between @ W).sum(), 0.01 * total)
        scale = np.sqrt(W.shape[1] ** 0.5 / (within + 0.1 * shrinkage * squares.sum() + 1e-12))
        return cls(arena, shrinkage, start, (scale * W).astype(np.float32), np.empty(0))

    @classmethod
    def lda(cls, arena: Arena, shrinkage: float, d: int, surplus: float = 1.0) -> Self:
        """LDA has one direction fewer than there are classes. Principal axes times `surplus` make up d."""
        d = min(d, len(arena.space.variances))
        axes = discriminant_axes(arena.between, arena.space.variances + shrinkage, d)
        W = filled(axes, d)
        W[:, axes.shape[1] :] *= surplus
        return cls.starting(arena, shrinkage, "lda", W)

    @property
    def variances(self) -> Array:
        return (self.arena.space.variances + self.shrinkage).astype(np.float32)

    @property
    def ridge(self) -> float:
        return RIDGE_PER_SHRINKAGE * self.shrinkage

    def projected(self) -> Split:
        return self.arena.split.projected(self.W)

    def climbed(self, run: Run) -> Self:
        W, (X, y, priors) = self.W.T.copy(), self.arena.split.fit
        values = ascend(W, X, y, priors, run.floors, *run.batches, self.variances, self.ridge, run.rates)
        value = values[len(values) // 2 :].mean() - self.ridge * np.square(W).sum()
        return replace(self, W=W.T, history=np.concatenate([self.history, values]), value=value)

    def magnified(self, factor: float) -> Self:
        """The same projection, at the same cost in ridge, under a window narrower by `factor`."""
        return replace(self, W=self.W * factor, shrinkage=self.shrinkage / factor**2)


def other_starts(problem: Problem, like: Candidate) -> Iterator[Candidate]:
    """PCA, the quadratic optimum and random starts: more of those where local optima abound, at small d."""
    (k, d), arena, fit = like.W.shape, like.arena, like.arena.split.fit
    yield Candidate.starting(arena, like.shrinkage, "pca", np.eye(k, d))
    if d > MAX_RACED_COMPONENTS:
        return
    whitener = like.variances**-0.5
    if problem.params.criterion == "auto":
        quadratic = Objective("quadratic", fit.with_values(fit.X * whitener), 384, 1, problem.rng)
        W = quadratic.narrow(np.eye(k, d), stages=[0.7], max_iter=min(10, 2 + len(fit.y) // 40)).W
        yield Candidate.starting(arena, like.shrinkage, "quadratic", whitener[:, None] * W)
    discriminants = (arena.between / like.variances).T
    for i in range(min(MAX_RANDOM_STARTS, 2 + len(fit.y) // (125 * d))):
        if i % 3 and len(fit.priors) > d + 1:  # Two in three lie in the span of LDA's directions.
            W = discriminants @ problem.rng.standard_normal((len(fit.priors), d))
        else:
            W = problem.rng.standard_normal((k, d)) * (np.sqrt(arena.space.variances) * whitener)[:, None]
        yield Candidate.starting(arena, like.shrinkage, "random", W)
