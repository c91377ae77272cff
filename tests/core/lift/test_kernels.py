"""Each numerical step against a slow, literal version or a library's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from lowfold import LIFTClassifier
from lowfold.arrays import dense
from lowfold.lift import clustering, pooling
from lowfold.lift.clustering import Clusterer
from lowfold.lift.labels import centres_per_side
from lowfold.lift.params import LIFTParams
from lowfold.lift.points import lay_out, mutual_squares
from lowfold.lift.svm import fit_svm
from tests.core.lift.samples import documents, tagged


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(("n_rows", "n_points"), [(1, 1), (3, 0), (5, 31), (4, 128), (7, 257), (66, 600)])
def test_squared_distances(form, n_rows, n_points):
    random = np.random.default_rng(n_points)
    density = np.linspace(0, 1, 44) ** 4  # from empty columns to full ones
    rows, points = (
        np.float32(random.normal(size=(n, 44)) * (random.random((n, 44)) < density))
        for n in (n_rows, n_points)
    )
    squares = lay_out(form(points)).squares(form(rows))
    assert_allclose(squares, cdist(rows, points, "sqeuclidean"), rtol=1e-5)
    assert_allclose(mutual_squares(form(points)), cdist(points, points, "sqeuclidean"), atol=1e-4)


@pytest.mark.parametrize("C", [1e-3, 10.0, 1e4])
@pytest.mark.parametrize("gap", [0.5, 10])
def test_the_svm_reaches_the_minimum(C, gap):
    X, Y = tagged(150, gap=gap)
    X, signs = np.float32(X), np.where(Y[:, 1], 1, -1)

    def loss(terms):
        slack = np.maximum(0, 1 - signs * (X @ terms[:-1] + terms[-1]))
        pull = 2 * C * slack * signs
        return terms[:-1] @ terms[:-1] / 2 + C * slack @ slack, np.append(terms[:-1] - pull @ X, -pull.sum())

    least = minimize(loss, np.zeros(7), jac=True, method="BFGS").fun
    assert loss(np.append(*fit_svm(X.T.copy(), Y[:, 1], C)))[0] == pytest.approx(least, rel=1e-4)


def centres_of(X, count, rows=None):
    random = np.random.default_rng(0)
    clusterer = Clusterer(X, random, map)
    clusters = clusterer.clusters(np.arange(X.shape[0]) if rows is None else rows, count, random)
    return clusters, clusterer.means([clusters])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("shared_rows", [3_000, 10])
def test_k_means_is_as_tight_as_scikit_learns(form, shared_rows, monkeypatch):
    monkeypatch.setattr(clustering, "SHARED_ROWS", shared_rows)
    monkeypatch.setattr(clustering, "_SHARED_SAMPLE", 10)
    X, rows = np.random.default_rng(0).random((800, 20), np.float32), np.arange(0, 800, 2)
    clusters, centres = centres_of(form(X), 20, rows)
    assert sorted(clusters.rows) == rows.tolist()
    members = np.split(clusters.rows, np.cumsum(clusters.sizes)[:-1])
    assert_allclose(dense(centres), [X[own].mean(axis=0) for own in members], rtol=1e-5)
    inertia = cdist(X[rows], dense(centres), "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.01 * KMeans(20, n_init=1, random_state=0).fit(X[rows]).inertia_


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_fewer_distinct_rows_than_centres(form):
    distinct = np.random.default_rng(0).random((3, 4), np.float32)
    clusters, centres = centres_of(form(np.repeat(distinct, 10, axis=0)), 8)
    assert clusters.sizes.tolist() == [10, 10, 10]
    assert cdist(distinct, dense(centres)).min(axis=1).max() < 1e-6


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 1, 3, 4, 50, 1, 0]),
        ({"max_label_centers": 20}, [0, 1, 3, 4, 10, 1, 0]),
        ({"max_centers": 23}, [0, 1, 3, 3, 3, 1, 0]),
    ],
)
def test_centres_per_side(options, expected):
    support = np.array([0, 1, 30, 31, 500, 999, 1_000])
    assert centres_per_side(support, 1_000, LIFTParams(**options)).tolist() == expected


@pytest.mark.parametrize("sample", [tagged, documents])
def test_probabilities_follow_the_equations(sample):
    X, Y = sample()
    model = LIFTClassifier().fit(X, Y).model_
    scaler, scorer, pool = model.scaler, model.scorer, model.scorer.pool
    rows = np.clip((dense(X) - scaler.offset) * scaler.factor, -scaler.bound, scaler.bound)
    distances = cdist(rows, dense(scorer.centres)[:, : X.shape[1]])
    scores = scorer.bias + pool.bias + 1 / (1 + distances[:, pool.centres] ** 2) @ pool.weights.T
    for label in range(Y.shape[1]):
        own = slice(*scorer.starts[label : label + 2])
        scores[:, label] += distances[:, own] @ scorer.weights[own]
        assert_allclose(model.transform(X, label), distances[:, own] * scaler.unit, atol=2e-3 * scaler.unit)
    log_odds = scores * model.calibration.slope + model.calibration.intercept
    assert_allclose(model.predict(X).probabilities, 1 / (1 + np.exp(-log_odds)), atol=2e-3)


def test_pooling_solves_its_ridge_problem(monkeypatch):
    monkeypatch.setattr(pooling, "_BLOCK_ROWS", 32)
    monkeypatch.setattr(pooling, "MAX_POOLED", 30)
    X, Y = tagged(gap=1)
    model = LIFTClassifier(pooling=False).fit(X, Y).model_
    X, scorer = model.scaler.apply(X), model.scorer
    [pool] = pooling.fit_pools(scorer, X, csr_array(Y), [0.5], map)
    assert len(pool.centres) == 30
    assert set(scorer.starts[:-1]) <= set(pool.centres)

    centres, targets = scorer.centres[pool.centres], pooling.SHARE * np.where(Y, 1, -1)
    units, kernel = (1 / (1 + cdist(rows, centres, "sqeuclidean")) for rows in (X, centres))
    centred = units - units.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + 0.5 * kernel, centred.T @ targets)
    assert_allclose(units @ pool.weights.T + pool.bias, centred @ weights + targets.mean(axis=0), atol=0.02)
