"""The paper's search: orthonormal weights, turned by Givens angles, under a window that narrows."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from lowfold.arrays import Array
from lowfold.compute import Map
from lowfold.mmi.criteria.givens import angle_gradient, rotated_frame
from lowfold.mmi.criteria.quadratic import Block, information
from lowfold.mmi.model import Scaling, Start
from lowfold.mmi.sampling import Labelled, Split, draw_batches
from lowfold.mmi.search.problem import Found, Problem
from lowfold.mmi.space import between_class, discriminant_axes, filled, within_class_variance

RACE_ROWS = 1024
BLOCK_ROWS = 2048
MAX_BLOCKS = 8
STAGES = (0, 0.5, 1)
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
        return value, np.sum([force @ X for force, X in zip(forces, self.rows, strict=True)], axis=0).T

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
    count = len(problem.scalings)
    found = [_search(problem.part(i / count, (i + 1) / count), s) for i, s in enumerate(problem.scalings)]
    gains = [problem.judge.gains(candidate.trial, candidate.window) for candidate in found]
    return found[problem.judge.first_good(gains)]


def _search(problem: Problem, scaling: Scaling) -> Found:
    problem.progress(0.0, "trying starts")
    params, space, raw = problem.params, problem.space(scaling), scaling == "raw"
    d = min(params.n_components, len(space.variances))
    k = min(len(space.variances), d + MAX_ROTATION_WORK // d**2)
    shrunk = space.shrunk_variances[:k]
    stretch, unit = (np.ones(k), problem.raw_unit) if raw else (shrunk**-0.5, 1.0)
    data = space.data.with_values(space.data.X[:, :k] * stretch.astype(np.float32))
    split = Split.of(data, problem.held)
    sigma, max_iter = params.sigma and params.sigma / unit, params.max_iter or MAX_ITER
    lda = discriminant_axes(between_class(split.fit) / stretch, shrunk, d) / stretch[:, None]
    start, W = _race(problem, split.fit, filled(lda, d), sigma, max_iter)
    stage = 1
    if not sigma:
        # With many components, a narrow window favours directions of little spread over those that separate.
        objective = Objective(params.criterion, split.fit, RACE_ROWS, 1, problem.rng)
        wide = objective.narrow(np.eye(k, d), [0], max_iter).W
        gains = [problem.judge.gains(split.projected(V), objective.widths(V)[1] / 2) for V in (W, wide)]
        if problem.judge.first_good(gains):
            start, W, stage = "pca", wide, 0

    problem.progress(0.6, "optimising")
    final = Objective(params.criterion, data, BLOCK_ROWS, MAX_BLOCKS, problem.rng, problem.map)
    turned = final.turn(W, sigma, max_iter) if sigma else final.narrow(W, [stage], max_iter)
    basis = space.basis[:, :k] * stretch * unit
    return Found(
        basis @ turned.W,
        basis @ W,
        split.projected(W * unit),
        np.array(turned.history),
        start,
        "raw" if raw else "whitened",
        turned.sigma * unit,
        window=final.widths(W)[1] * unit / 2,
    )


def _race(
    problem: Problem, data: Labelled, lda: Array, sigma: float | None, max_iter: int
) -> tuple[Start, Array]:
    """The best of the paper's five starts, on a sample of the rows."""
    names: list[Start] = ["pca", "lda", "random", "random", "random"]
    starts = [np.eye(*lda.shape), lda, *problem.rng.standard_normal((3, *lda.shape))]
    objective = Objective(problem.params.criterion, data, RACE_ROWS, 1, problem.rng)

    def run(start: Array) -> Turned:
        W = np.linalg.qr(start).Q
        return objective.turn(W, sigma, max_iter) if sigma else objective.narrow(W, STAGES, max_iter)

    results = list(problem.map(run, starts))
    common = float(np.median([result.sigma for result in results]))  # I is comparable at one width only.
    best = int(np.argmax([objective(result.W, common)[0] for result in results]))
    return names[best], results[best].W
