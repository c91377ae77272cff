"""The search under the Shannon criterion. Held-out rows choose the scaling, ridge, start and stopping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lowfold.arrays import Array
from lowfold.mmi.criteria.shannon import SIGMA, ascend
from lowfold.mmi.sampling import Batches, Labelled, Split, draw_batches, first_good
from lowfold.mmi.search.orthonormal import Objective
from lowfold.mmi.search.problem import Found, Problem, held_out_gains, posterior_floors
from lowfold.mmi.space import Space, between_class, discriminant_axes, filled, within_class_variance

SHRINKAGES = (30, 3, 0.3, 0.01)  # Added to the variances, in units of axes per row.
RIDGE_PER_SHRINKAGE = 0.05
MAX_RACED_COMPONENTS = 8  # With more, all starts end alike.
RATE = 0.25
LONG_RATE = 0.15
POLISH_RATE = 0.05
SE = 0.0
POW = 1
PLAIN = 0
NARROW = 3
NRATE = 0.04
LONG = 8
FINALISTS = 2


class Arena(NamedTuple):
    """One scaling of the columns, ready for candidates to be tried in."""

    scaling: str
    space: Space
    split: Split
    between: Array

    @classmethod
    def of(cls, problem: Problem, scaling: str) -> Self:
        space = problem.space(scaling)
        split = Split.of(space.data, problem.held)
        return cls(scaling, space, split, between_class(split.fit))


class Run(NamedTuple):
    """A stretch of ascent: its batches, and a rate for each step that falls to 0."""

    batches: Batches
    rates: Array

    @classmethod
    def of(cls, problem: Problem, data: Labelled, size: int, steps: int, rate: float) -> Self:
        steps = min(steps, problem.params.max_iter or steps)
        size = min(size, max(64, len(data.y) // 3, 4 * len(data.priors)))
        batches = draw_batches(data, size, min(steps, 400), problem.rng)
        return cls(batches, rate * np.linspace(1, 0, steps, endpoint=False, dtype=np.float32) ** POW)


@dataclass(frozen=True)
class Candidate:
    arena: Arena
    shrinkage: float
    start: str
    W: Array  # (k, d)
    history: Array
    gains: Array  # on the held-out rows, once it has been raced

    @classmethod
    def starting(cls, arena: Arena, shrinkage: float, start: str, W: Array) -> Self:
        """Scale W so that a class is a little wider than the window."""
        Y = arena.split.fit.with_values(arena.split.fit.X @ W.astype(np.float32))
        least = 0.1 * shrinkage * np.sum(W**2) + 1e-3 * arena.space.variances @ np.sum(W**2, axis=1)
        scale = np.sqrt(W.shape[1] ** 0.5 / (within_class_variance(Y) + least + 1e-12))
        return cls(arena, shrinkage, start, (scale * W).astype(np.float32), np.empty(0), np.empty(0))

    @property
    def variances(self) -> Array:
        return (self.arena.space.variances + self.shrinkage).astype(np.float32)

    def projected(self) -> Split:
        return self.arena.split.mapped(lambda X: X @ self.W)

    def climbed(self, data: Labelled, run: Run) -> Self:
        W, ridge = self.W.T.copy(), RIDGE_PER_SHRINKAGE * self.shrinkage
        floors = posterior_floors(data.priors)
        values = ascend(
            W, data.X, data.y, data.priors, floors, *run.batches, self.variances, ridge, run.rates
        )
        return replace(self, W=W.T, history=np.concatenate([self.history, values]))


def search(problem: Problem) -> Found:
    problem.progress(0.0, "choosing the scaling")
    arenas = list(problem.map(lambda scaling: Arena.of(problem, scaling), problem.scalings))
    fit, all_rows = arenas[0].split.fit, problem.data
    short = Run.of(problem, fit, 256, min(60, 20 + len(fit.y) // 20), RATE)
    tried = _race(problem, [_lda(problem, arena, s) for s in SHRINKAGES for arena in arenas], short)
    best = tried[first_good([candidate.gains for candidate in tried], problem.held_weights, SE)]

    problem.progress(0.3, "trying starts")
    ranked = _ranked(problem, [best, *_race(problem, list(_other_starts(problem, best)), short)])

    problem.progress(0.5, "optimising")
    steps = _steps(len(fit.y), *best.W.shape)
    long = Run.of(problem, fit, 512, problem.params.max_iter or steps, LONG_RATE)
    best = _ranked(problem, [*_race(problem, ranked[:FINALISTS], long), ranked[0]])[0]

    polish = POLISH_RATE
    if len(fit.y) > 2000:
        for i in range(3):
            run = Run.of(problem, fit, 1024, steps // 6, NRATE / 2**i)
            (narrower,) = _race(
                problem, [replace(best, W=best.W * NARROW, shrinkage=best.shrinkage / NARROW**2)], run
            )
            if first_good([best.gains, narrower.gains], problem.held_weights) == 0:
                break
            best, polish = narrower, polish / 3
    if PLAIN:
        plain = _lda(problem, arenas[0], 0.3)
        W = plain.W.copy()
        W[:, len(fit.priors) - 1 :] *= 0.05
        plain = replace(plain, W=W)
        if first_good([held_out_gains(plain.projected()), best.gains], problem.held_weights, PLAIN) == 0:
            best, polish = plain, POLISH_RATE
    problem.progress(0.9, "refining on all rows")
    final = best.climbed(best.arena.space.data, Run.of(problem, all_rows, 512, max(40, steps // 3), polish))
    basis, ridge = best.arena.space.basis, RIDGE_PER_SHRINKAGE * best.shrinkage
    return Found(
        basis @ final.W,
        basis @ best.W,
        best.projected(),
        final.history,
        best.start,
        best.arena.scaling,
        SIGMA,
        ridge,
    )


def _steps(rows: int, k: int, d: int) -> int:
    """More rows support a finer optimum. Very many weights make each step dear."""
    return max(40, min(rows // LONG, 2000, 2**25 // ((k + 1024) * d)))


def _race(problem: Problem, candidates: Sequence[Candidate], run: Run) -> list[Candidate]:
    def climb(candidate: Candidate) -> Candidate:
        candidate = candidate.climbed(candidate.arena.split.fit, run)
        return replace(candidate, gains=held_out_gains(candidate.projected()))

    return list(problem.map(climb, candidates))


def _ranked(problem: Problem, candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -problem.held_weights @ candidate.gains)


def _lda(problem: Problem, arena: Arena, shrinkage_per_axis: float) -> Candidate:
    variances = arena.space.variances
    d = min(len(variances), problem.params.n_components)
    shrinkage = shrinkage_per_axis * len(variances) / len(arena.split.fit.y)
    W = filled(discriminant_axes(arena.between, variances + shrinkage, d), d)
    return Candidate.starting(arena, shrinkage, "lda", W)


def _other_starts(problem: Problem, like: Candidate) -> Iterator[Candidate]:
    (k, d), arena, fit = like.W.shape, like.arena, like.arena.split.fit
    yield Candidate.starting(arena, like.shrinkage, "pca", np.eye(k, d))
    if d > MAX_RACED_COMPONENTS:
        return
    whitener = like.variances**-0.5
    if problem.params.criterion == "auto":
        quadratic = Objective("quadratic", fit.with_values(fit.X * whitener), 384, 1, problem.rng)
        W = quadratic.narrow(np.eye(k, d), stages=[0.7], max_iter=10).W
        yield Candidate.starting(arena, like.shrinkage, "quadratic", whitener[:, None] * W)
    for _ in range(min(12, 2 + len(fit.y) // (500 * d))):
        W = problem.rng.standard_normal((k, d)) * (np.sqrt(arena.space.variances) * whitener)[:, None]
        yield Candidate.starting(arena, like.shrinkage, "random", W)
