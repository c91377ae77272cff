import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import log_loss

from lowfold import MMIProjection
from lowfold.mmi.classifiers import knn
from lowfold.mmi.classifiers.lvq import LVQ, MAX_PROTOTYPES
from lowfold.mmi.classifiers.polynomial import Polynomial
from lowfold.mmi.clusters import class_clusters
from lowfold.mmi.sampling import Labelled
from tests.core.mmi.samples import blobs, rings


def points(rows, d, seed=0):
    X, y = blobs(rows, max(d, 2), apart=2, seed=seed)
    return Labelled(np.float32(X[:, :d]), y, np.full(3, 1 / 3))


@pytest.mark.parametrize(("rows", "d", "k"), [(9, 2, 3), (700, 1, 6), (900, 2, 30), (600, 7, 6)])
def test_the_strip_search_finds_the_nearest_rows(rows, d, k):
    data, queries = points(rows, d), 3 * points(60, d, seed=1).X
    model = knn.KNN.fit(data, np.random.default_rng(0), k)
    nearest = data.y[np.argsort(cdist(queries, data.X), axis=1)[:, :k]]
    votes = np.array([np.bincount(row, model.ranks, 3) for row in nearest])
    assert_allclose(model.scores(queries), np.log(votes * model.votes + model.base))


def test_lvq_scores_are_a_mixture_of_its_prototypes():
    model, queries = LVQ.fit(points(600, 3), np.random.default_rng(0), 20), points(50, 3, seed=1).X
    shares = softmax(-model.costs - model.sharpness * cdist(queries, model.prototypes.T) ** 2, axis=1)
    assert_allclose(softmax(model.scores(queries), axis=1), shares @ np.eye(3)[model.classes], atol=1e-4)


def test_polynomial_scores_are_sums_of_monomials():
    model, queries = Polynomial.fit(points(300, 2), np.random.default_rng(0), 2), 2 * points(50, 2, seed=1).X
    a, b = np.clip(queries, *model.box).T
    terms = np.column_stack([a * a, a * b, a, b * b, b, np.ones(50)])
    assert_allclose(model.scores(queries), terms @ model.coefficients, atol=1e-9)


def test_each_class_is_clustered_by_itself():
    data = points(90, 2)
    centres, classes, _ = class_clusters(data, np.array([1, 1, 4]), np.random.default_rng(0))
    assert classes.tolist() == [0, 1, 2, 2, 2, 2]
    assert_allclose(centres[:2], [data.X[data.y == c].mean(axis=0) for c in (0, 1)], atol=0.05)


@pytest.mark.parametrize("classifier", ["auto", "lvq", "polynomial", "knn"])
def test_each_classifier_follows_a_curved_boundary(classifier):
    model, (X, y) = MMIProjection(classifier=classifier).fit(*rings()), rings(seed=1)
    probabilities = model.predict_proba(X)
    assert model.score(X, y) > 0.97
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == model.predict(X)).all()


@pytest.mark.parametrize("classifier", ["auto", "lvq", "polynomial", "knn"])
def test_probabilities_are_near_the_true_posterior(classifier):
    model, (X, y) = (
        MMIProjection(classifier=classifier).fit(*blobs(900, apart=2)),
        blobs(3000, apart=2, seed=1),
    )
    means = [X[y == c, :2].mean(axis=0) for c in range(3)]
    truth = softmax(-cdist(X[:, :2], means, "sqeuclidean") / 2, axis=1)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, truth) + 0.07


def test_the_size_of_a_classifier_has_a_cap():
    X, y = blobs(20_000, 2)
    for classifier, cap in (("knn", knn.MAX_ROWS), ("lvq", MAX_PROTOTYPES)):
        model = MMIProjection(classifier=classifier, max_iter=1).fit(X, y).model_
        assert model.classifier.scorer.size <= cap
