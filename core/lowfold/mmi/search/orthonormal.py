"""The paper's search: orthonormal weights, turned by Givens angles, under a window that narrows."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from lowfold.arrays import Array
from lowfold.compute import Map
from lowfold.mmi.criteria.givens import angle_gradient, rotated_frame
from lowfold.mmi.criteria.quadratic import Block, information
from lowfold.mmi.criteria.shannon import SIGMA
from lowfold.mmi.sampling import Labelled, Split, draw_batches, first_good
from lowfold.mmi.search.problem import Found, Problem, held_out_gains
from lowfold.mmi.space import between_class, discriminant_axes, filled, within_class_variance

RACE_ROWS = 1024
BLOCK_ROWS = 2048
MAX_BLOCKS = 8
STAGES = 3
MAX_ITER = 40
MAX_ROTATION_WORK = 2**28  # One evaluation turns d^2 (k - d) values; trailing axes are dropped to fit this.


class Turned(NamedTuple):
    W: Array  # (k, d), orthonormal
    sigma: float
    history: list[float]


class Objective:
    """One of the paper's criteria on fixed blocks of rows, as a function of the weights."""

    def __init__(
        self,
        name: str,
        data: Labelled,
        size: int,
        count: int,
        rng: np.random.Generator,
        map_: Map | None = None,
    ) -> None:
        self.name, self.map = name, map_ or cast(Map, map)
        batches = draw_batches(data, size, min(count, -(-len(data.y) // size)), rng)
        self.rows = [data.X[rows] for rows in batches.rows]
        self.blocks = [Block.of(data.y[rows], weights) for rows, weights in zip(*batches, strict=True)]
        self.probe = data.take(batches.rows[0][batches.weights[0] > 0])

    def __call__(self, W: Array, sigma: float) -> tuple[float, Array]:
        outputs = [W.T.astype(np.float32) @ X.T for X in self.rows]
        value, forces = information(self.name, outputs, self.blocks, sigma, self.map)
        return value, sum(force @ X for force, X in zip(forces, self.rows, strict=True)).T

    def widths(self, W: Array) -> tuple[float, float]:
        """About half the largest distance between outputs, and half the mean distance within a class."""
        Y = self.probe.X @ W
        farthest = Y[np.argmax(np.einsum("ij,ij->i", Y, Y))]
        wide = max(np.linalg.norm(Y - farthest, axis=1).max() / 2, 1e-12)
        narrow = np.sqrt(2 * within_class_variance(self.probe.with_values(Y))) / 2
        return wide, min(wide, max(narrow, wide / 100))

    def turn(self, W: Array, sigma: float, max_iter: int) -> Turned:
        """L-BFGS over the angles, which start at 0 in a basis whose first columns are W."""
        (k, d), first = W.shape, self(W, sigma)[0]
        history, scale = [first], -1 / max(abs(first), 1e-12)
        if k == d:
            return Turned(W, sigma, history)
        basis = np.linalg.qr(W, mode="complete").Q

        def loss(flat: Array) -> tuple[float, Array]:
            angles = flat.reshape(d, k - d)
            frame = rotated_frame(angles)
            value, gradient = self(basis @ frame, sigma)
            return scale * value, scale * angle_gradient(angles, frame, basis.T @ gradient).ravel()

        def record(intermediate_result: OptimizeResult) -> None:
            history.append(intermediate_result.fun / scale)

        options = {"maxiter": max_iter, "maxfun": 2 * max_iter + 5, "ftol": 1e-5}
        best = minimize(
            loss, np.zeros(d * (k - d)), jac=True, method="L-BFGS-B", callback=record, options=options
        )
        return Turned(basis @ rotated_frame(best.x.reshape(d, k - d)), sigma, history)

    def narrow(self, W: Array, stages: Sequence[float], max_iter: int) -> Turned:
        """Turn under widths from the wide one (stage 0) to the narrow one (stage 1)."""
        for stage in stages:
            wide, narrow = self.widths(W)
            turned = self.turn(W, wide * (narrow / wide) ** stage, max_iter)
            W = turned.W
        return turned


def search(problem: Problem) -> Found:
    whiten = problem.params.whiten
    options = [False, True] if whiten == "auto" else [whiten]
    found = [_search(problem, option, done / len(options)) for done, option in enumerate(options)]
    gains = [held_out_gains(_in_windows(candidate)) for candidate in found]
    return found[first_good(gains, found[0].trial.held.weights)]


def _in_windows(found: Found) -> Split:
    return found.trial.mapped(lambda Y: Y * (2 * SIGMA / found.sigma))


def _search(problem: Problem, whiten: bool, done: float) -> Found:
    params, rng = problem.params, problem.rng
    space = problem.space("standard" if whiten else "raw")
    d = min(params.n_components, len(space.variances))
    k = min(len(space.variances), d + MAX_ROTATION_WORK // d**2)
    shrunk = space.variances[:k] + (k / len(problem.held)) ** 2 + 1e-5
    stretch = shrunk**-0.5 if whiten else np.ones(k)
    # The raw space is the caller's divided by one number, which is undone so that W is orthonormal there.
    unit = (
        1.0
        if whiten
        else problem.spread.max() * np.sqrt(np.mean((problem.spread / problem.spread.max()) ** 2))
    )
    data = space.data.with_values(space.data.X[:, :k] * stretch.astype(np.float32))
    split = Split.of(data, problem.held)
    sigma, max_iter = params.sigma and params.sigma / unit, params.max_iter or MAX_ITER

    problem.progress(done, "trying starts")
    lda = discriminant_axes(between_class(split.fit) / stretch, shrunk, d) / stretch[:, None]
    starts = [("pca", np.eye(k, d)), ("lda", filled(lda, d))]
    starts += [("random", rng.standard_normal((k, d))) for _ in range(3)]
    race = Objective(params.criterion, split.fit, RACE_ROWS, 1, rng)

    def run(start: tuple[str, Array]) -> Turned:
        W = np.linalg.qr(start[1]).Q
        return race.turn(W, sigma, max_iter) if sigma else race.narrow(W, np.linspace(0, 1, STAGES), max_iter)

    results = list(problem.map(run, starts))
    common = float(np.median([result.sigma for result in results]))  # I is comparable at one width only.
    best = int(np.argmax([race(result.W, common)[0] for result in results]))

    problem.progress(done + 0.3, "optimising")
    final, W = Objective(params.criterion, data, BLOCK_ROWS, MAX_BLOCKS, rng, problem.map), results[best].W
    turned = final.turn(W, sigma or final.widths(W)[1], max_iter)
    return Found(
        space.basis[:, :k] @ (stretch[:, None] * turned.W) * unit,
        split.mapped(lambda X: X @ W * unit),
        np.array(turned.history),
        starts[best][0],
        "whitened" if whiten else "raw",
        turned.sigma * unit,
    )
