"""The search under the Shannon criterion. Held-out rows choose the scaling, ridge, start and stopping."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lowfold.arrays import Array
from lowfold.mmi.criteria.shannon import SIGMA, ascend
from lowfold.mmi.sampling import Batches, Labelled, Split, draw_batches, first_good
from lowfold.mmi.search.orthonormal import Objective
from lowfold.mmi.search.problem import Found, Problem, held_out_gains
from lowfold.mmi.space import Space, between_class, discriminant_axes, filled, within_class_variance

T = dict(
    floor=0.02,
    ridge=0.05,
    shrinks=(0.03, 0.3, 3, 30),
    rate=0.15,
    final_rate=0.06,
    short=60,
    long=400,
    batch=256,
    big=512,
    random=3,
    within=1.0,
    quad=1,
    scalings=["standard", "relevance"],
)


class Arena(NamedTuple):
    """One scaling of the columns, ready for candidates to be tried in."""

    scaling: str
    space: Space
    split: Split
    between: Array


@dataclass(frozen=True)
class Candidate:
    arena: Arena
    shrinkage: float
    start: str
    W: Array  # (k, d)
    history: Array

    @property
    def variances(self) -> Array:
        return self.arena.space.variances + self.shrinkage

    def projected(self) -> Split:
        return self.arena.split.mapped(lambda X: X @ self.W.astype(np.float32))

    def climbed(self, data: Labelled, batches: Batches, steps: int, rate: float) -> "Candidate":
        W = np.array(self.W.T, np.float32, order="C")
        floors = np.minimum(T["floor"], 2 * data.priors)
        rates = np.linspace(rate, 0, steps + 1, dtype=np.float32)[:-1]
        ridge, variances = T["ridge"] * self.shrinkage, self.variances.astype(np.float32)
        values = ascend(W, data.X, data.y, data.priors, floors, *batches, variances, ridge, rates)
        return replace(self, W=W.T, history=np.concatenate([self.history, values]))


def search(problem: Problem) -> Found:
    params, rng = problem.params, problem.rng
    scalings = T["scalings"] if params.whiten else ["raw"]
    arenas = list(problem.map(lambda scaling: _arena(problem, scaling), scalings))
    fit, weights = arenas[0].split.fit, arenas[0].split.held.weights
    n = len(fit.y)
    short = draw_batches(fit, min(T["batch"], max(64, n // 3)), T["short"], rng)

    def race(candidates):
        def run(c):
            c = c.climbed(c.arena.split.fit, short, T["short"], T["rate"])
            return c, held_out_gains(c.projected())

        return list(problem.map(run, candidates))

    def lda(arena, s):
        k = len(arena.space.variances)
        s = s * k / n
        d = min(k, params.n_components)
        return _start(
            arena, s, "lda", filled(discriminant_axes(arena.between, arena.space.variances + s, d), d)
        )

    results = race([lda(a, s) for a in arenas for s in T["shrinks"]])
    best, gain = max(results, key=lambda r: weights @ r[1])
    k, d = best.W.shape
    starts = [("pca", np.eye(k, d))] + [
        (
            "random",
            rng.standard_normal((k, d)) * np.sqrt(best.arena.space.variances / best.variances)[:, None],
        )
        for _ in range(T["random"])
    ]
    if T["quad"] and params.criterion == "auto":
        stretch = best.variances**-0.5
        f = best.arena.split.fit
        objective = Objective("quadratic", f.with_values(f.X * stretch.astype(np.float32)), 384, 1, rng)
        starts.append(("quadratic", stretch[:, None] * objective.narrow(np.eye(k, d), (0.5, 1), 10).W))
    results = [(best, gain), *race([_start(best.arena, best.shrinkage, *s) for s in starts])]
    best, gain = results[first_good([r[1] for r in results], weights)]
    steps = int(min(T["long"], max(T["short"], n / 6)))
    size = min(T["big"], max(64, n // 3))
    data = best.arena.space.data
    final = best.climbed(data, draw_batches(data, size, steps, rng), steps, T["final_rate"])
    return Found(
        best.arena.space.basis @ final.W,
        best.projected(),
        final.history,
        best.start,
        best.arena.scaling,
        SIGMA,
        T["ridge"] * best.shrinkage,
    )


def _arena(problem: Problem, scaling: str) -> Arena:
    space = problem.space(scaling)
    split = Split.of(space.data, problem.held)
    return Arena(scaling, space, split, between_class(split.fit))


def _start(arena: Arena, shrinkage: float, name: str, W: Array) -> Candidate:
    fit = arena.split.fit
    Y = fit.X @ W.astype(np.float32)
    within = (
        within_class_variance(fit.with_values(Y))
        + shrinkage * np.sum(W**2) * 0.1
        + 1e-3 * Y.var(axis=0).sum()
        + 1e-12
    )
    return Candidate(
        arena, shrinkage, name, W * np.sqrt(T["within"] * W.shape[1] ** 0.5 / within), np.empty(0)
    )
