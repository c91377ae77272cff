"""The compiled criteria against slow, literal versions of their equations."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowfold.compute import thread_map
from lowfold.mmi.criteria import shannon
from lowfold.mmi.criteria.givens import angle_gradient, rotated_frame
from lowfold.mmi.gaussian import decay
from lowfold.mmi.sampling import Labelled
from lowfold.mmi.search.orthonormal import Objective


def finite_differences(function, point, step=1e-5):
    gradient = np.empty(point.shape)
    for index in np.ndindex(point.shape):
        shift = np.zeros(point.shape)
        shift[index] = step
        gradient[index] = (function(point + shift) - function(point - shift)) / (2 * step)
    return gradient


def assert_close(actual, expected, tolerance=2e-4):
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def windows(A, B, sigma):
    return np.exp(-np.square(A[:, None] - B).sum(axis=2) / (4 * sigma**2))


def literal_information(name, Y, y, sigma):
    """The paper's potentials, without the Gaussian's constant factor."""
    G, N, P = windows(Y, Y, sigma), len(y), np.bincount(y) / len(y)
    V_in = sum(G[y == c][:, y == c].sum() for c in range(len(P))) / N**2
    V_all = np.sum(P**2) * G.sum() / N**2
    V_btw = sum(P[c] * G[y == c].sum() for c in range(len(P))) / N**2
    return V_in + V_all - 2 * V_btw if name == "quadratic" else np.log(V_in * V_all / V_btw**2)


def labelled(rows, columns, seed):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(4), rng.choice(3, rows - 4, p=[0.6, 0.3, 0.1])])  # Class 3 has one row.
    return Labelled(np.float32(rng.standard_normal((rows, columns)) + y[:, None]), y, np.bincount(y) / rows)


@pytest.mark.parametrize("name", ["quadratic", "cauchy_schwarz"])
@pytest.mark.parametrize(("rows", "d", "sigma"), [(7, 1, 0.3), (64, 2, 1.0), (101, 3, 0.6), (90, 5, 2.0)])
def test_the_papers_criteria_and_their_gradients(name, rows, d, sigma):
    data, rng = labelled(rows, 5, rows), np.random.default_rng(0)
    W = rng.standard_normal((5, d)) / 2

    def literal(W):
        return literal_information(name, data.X @ W, data.y, sigma)

    value, gradient = Objective(name, data, rows, 1, rng)(W, sigma)
    assert value == pytest.approx(literal(W), rel=1e-4)
    assert_close(gradient, finite_differences(literal, W))


def test_a_block_split_between_threads_sums_the_same_pairs():
    data, W = labelled(2100, 2, 0), np.array([[0.6], [0.8]])
    with thread_map(2) as map_:
        value, gradient = Objective("quadratic", data, 2100, 1, np.random.default_rng(0), map_)(W, 0.5)
    Y, P = data.X @ W, data.priors
    MG = ((data.y[:, None] == data.y) + P @ P - P[data.y] - P[data.y, None]) * windows(Y, Y, 0.5) / 2100**2
    assert value == pytest.approx(MG.sum(), rel=1e-4)
    assert_close(gradient, data.X.T @ (MG @ Y - MG.sum(axis=1)[:, None] * Y) / 0.5**2)


def literal_posterior(point, own, Y, y, weights, sigma=shannon.SIGMA):
    density = weights * windows(point[None], Y, sigma)[0]
    return density[y == own].sum() / density.sum()


@pytest.mark.parametrize("d", [1, 2, 5])
def test_the_shannon_criterion_and_its_gradient(d):
    data, floors = labelled(40, d, d), np.array([0.2, 0.1, 0.05, 0.01])
    Y, y, weights = data.X / np.float32(2), data.y, np.random.default_rng(0).dirichlet(np.full(40, 9))

    def literal(Y):
        others = ~np.eye(len(Y), dtype=bool)
        p = [literal_posterior(Y[i], y[i], Y[rest], y[rest], weights[rest]) for i, rest in enumerate(others)]
        return weights @ np.log(p + floors[y])

    forces = np.empty((d, 40), np.float32)
    value = shannon.log_posterior(Y.T.copy(), np.int32(y), np.float32(weights), data.priors, floors, forces)
    assert value == pytest.approx(literal(np.float64(Y)), rel=1e-4)
    assert_close(forces.T, finite_differences(literal, np.float64(Y)), 1e-3)


def test_an_isolated_row_gets_its_prior_and_no_force():
    Y, forces = np.float32([[0, 1e6]]), np.empty((1, 2), np.float32)
    priors = np.array([0.25, 0.75])
    value = shannon.log_posterior(Y, np.int32([0, 1]), np.float32([0.5, 0.5]), priors, np.zeros(2), forces)
    assert value == pytest.approx(np.log(priors).mean())
    assert np.abs(forces).max() < 1e-5


def test_held_out_posteriors_at_three_widths():
    data, queries = labelled(50, 2, 0), labelled(9, 2, 1)
    Y, Q, weights = data.X / np.float32(4), queries.X / np.float32(4), np.float32(data.weights)
    actual = shannon.posteriors(Q, np.int32(queries.y), Y.T.copy(), np.int32(data.y), weights)
    for row, sigma in zip(actual, shannon.SIGMA / np.array([1, 2, 4]), strict=True):
        expected = [
            literal_posterior(q, c, Y, data.y, weights, sigma) for q, c in zip(Q, queries.y, strict=True)
        ]
        assert_close(row, expected)


def test_the_fast_exponential():
    x = np.linspace(0, 50, 2001, dtype=np.float32)
    assert_allclose([decay(value) for value in x], np.exp(-np.float64(x)), rtol=1e-5)
    assert 0 < decay(np.float32(np.inf)) < 1e-21


@pytest.mark.parametrize(("k", "d"), [(2, 1), (5, 2), (6, 5)])
def test_givens_rotations_and_their_gradient(k, d):
    rng = np.random.default_rng(k)
    angles, slope = rng.standard_normal((d, k - d)), rng.standard_normal((k, d))

    def literal(angles):
        frame = np.eye(k, d)
        for a, b in product(range(d), range(d, k)):
            R, angle = np.eye(k), angles[a, b - d]
            R[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
            frame = R @ frame
        return frame

    frame = rotated_frame(angles)
    assert_allclose(frame, literal(angles), atol=1e-12)
    expected = finite_differences(lambda angles: np.sum(slope * literal(angles)), angles)
    assert_close(angle_gradient(angles, frame, slope.copy()), expected, 1e-7)
