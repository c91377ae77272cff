import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss, recall_score

from lowfold import MMIProjection
from lowfold.errors import InputError
from lowfold.mmi import columns
from lowfold.mmi.model import MMIModel
from tests.core.mmi.samples import blobs

SETTINGS = [{}, {"criterion": "quadratic"}, {"mapping": "rbf"}]

COLUMN_CHANGES = {
    "constant and duplicate columns": lambda X: np.column_stack([X, X[:, :3], np.full(len(X), 0.1)]),
    "near 1e9": lambda X: 1e9 + X / 1000,
    "mixed units": lambda X: X * np.logspace(-9, 9, 6),
    "huge": lambda X: X * 1e200,
    "tiny": lambda X: X * 1e-200,
    "whole numbers": lambda X: np.rint(3 * X).astype(int),
}


def with_outliers(X, y):
    X = X.copy()
    X[[3, 40, 77], [0, 1, 4]] = 1e6, -1e12, 1e300
    return X, y


ROW_CHANGES = {
    "duplicates": lambda X, y: (np.tile(X, (4, 1)), np.tile(y, 4)),
    "sorted by class": lambda X, y: (X[np.argsort(y)], np.sort(y)),
    "a class of one row": lambda X, y: (np.vstack([X, X[0] + 9]), np.append(y, 3)),
    "outliers": with_outliers,
}


@pytest.mark.parametrize("params", SETTINGS, ids=str)
@pytest.mark.parametrize("change", COLUMN_CHANGES.values(), ids=COLUMN_CHANGES)
def test_awkward_columns(change, params):
    (X, y), (X_test, y_test) = blobs(), blobs(seed=1)
    # In raw units, the quadratic criterion gives up some separation for a compact output.
    least = 0.94 if "criterion" in params else 0.96
    assert MMIProjection(**params).fit(change(X), y).score(change(X_test), y_test) > least


@pytest.mark.parametrize("params", SETTINGS, ids=str)
@pytest.mark.parametrize("change", ROW_CHANGES.values(), ids=ROW_CHANGES)
def test_awkward_rows(change, params):
    assert MMIProjection(**params).fit(*change(*blobs())).score(*blobs(seed=1)) > 0.96


def test_duplicate_rows_do_not_make_it_overconfident():
    X, y = blobs(120, 20, apart=2)
    X_test, y_test = blobs(900, 20, apart=2, seed=1)
    model = MMIProjection().fit(np.tile(X, (5, 1)), np.tile(y, 5))
    assert model.predict_proba(X_test).max(axis=1).mean() < model.score(X_test, y_test) + 0.12


@pytest.mark.parametrize("criterion", ["auto", "quadratic"])
def test_a_rare_class_survives_sampling_and_balancing_separates_it(criterion, monkeypatch):
    def sample(common, rare, seed):
        X, y = blobs(common + rare, classes=2, seed=seed)
        X[:rare, 3] += 5
        y[:rare] = 2
        return X, y

    monkeypatch.setattr(columns, "MAX_ROWS", 1500)
    model = MMIProjection(criterion=criterion, class_weight="balanced").fit(*sample(30_000, 30, 0))
    X, y = sample(1000, 500, 1)
    assert model.model_.summary.rows_used <= 1500
    assert recall_score(y, model.predict(X), average=None).min() > 0.93


def test_balancing_does_not_overfit_ten_rare_rows():
    def sample(common, rare, seed):
        y = np.repeat([0, 1], [common, rare])
        X = np.random.default_rng(seed).standard_normal((len(y), 20))
        X[common:, :4] += 2
        return X, y

    models = (
        MMIProjection(class_weight="balanced", max_iter=100).fit(*sample(10_000, 10, s)) for s in range(3)
    )
    assert np.mean([model.score(*sample(500, 500, 9)) for model in models]) > 0.9


def test_hundreds_of_classes():
    rng, y = np.random.default_rng(0), np.arange(3000) % 300
    X = rng.standard_normal((3000, 12))
    X[:, :4] += 20 * rng.standard_normal((300, 4))[y]
    assert MMIProjection(4).fit(X[:2400], y[:2400]).score(X[2400:], y[2400:]) > 0.97


@pytest.mark.parametrize("params", SETTINGS, ids=str)
def test_more_columns_than_rows(params):
    def embed(X, y):
        return X @ np.linalg.qr(np.random.default_rng(5).standard_normal((384, 384))).Q, y

    model = MMIProjection(**params).fit(*embed(*blobs(150, 384, apart=10)))
    assert model.score(*embed(*blobs(300, 384, apart=10, seed=1))) > 0.95


def test_narrow_sparse_input_gives_the_dense_model():
    X, y = blobs()
    X[X < 0] = 0
    dense, thin = MMIProjection().fit(X, y), MMIProjection().fit(sparse.coo_matrix(X), y)
    assert_array_equal(dense.components_, thin.components_)
    assert_allclose(thin.transform(sparse.csc_array(X)), dense.transform(X), atol=1e-9)


@pytest.mark.parametrize("params", SETTINGS, ids=str)
def test_wide_sparse_text(params):
    """Each row has 30 random words of 20,000, and 5 of its class's own 20."""
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    words = np.hstack(
        [rng.integers(20_000, size=(600, 30)), 20 * y[:, None] + rng.integers(20, size=(600, 5))]
    )
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(601) * 35), (600, 20_000))
    assert MMIProjection(**params).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize("width", [2000, 20_000])
def test_a_column_seen_once_with_a_small_value_is_not_blown_up(width):
    rng = np.random.default_rng(1)
    y = rng.integers(4, size=1200)
    X = sparse.random(1200, width, 0.002, random_state=1).tolil()
    X[np.arange(1200)[:, None], 50 * y[:, None] + rng.integers(50, size=(1200, 3))] = 1
    model = MMIProjection().fit(X[:800], y[:800])
    assert log_loss(y[800:], model.predict_proba(X[800:])) < 0.1


@pytest.mark.parametrize("params", SETTINGS, ids=str)
def test_the_class_lies_in_the_difference_of_nearly_equal_columns(params):
    rng = np.random.default_rng(0)
    X = 1000 * rng.standard_normal((1500, 1)) + rng.standard_normal((1500, 10))
    y = X[:, 0] > X[:, 1]
    assert MMIProjection(**params).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.97


def test_a_common_row_keeps_its_own_odds():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 5))
    X[:1000] = 0
    y = rng.random(2000) < np.where(X[:, 0] == 0, 0.03, 1 / (1 + np.exp(-2 * X[:, 0])))
    assert MMIProjection().fit(X, y).predict_proba(X[:1])[0, 1] < 0.1


def test_yes_no_columns_do_not_saturate_the_probabilities():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = rng.integers(2, size=(4000, 8))
        y = rng.random(4000) < 0.05 + 0.3 * X[:, 0]
        assert log_loss(y, MMIProjection().fit(X, y).predict_proba(X)) < 0.5  # The true odds give 0.42.


def test_a_row_that_overflows_is_named():
    X, y = blobs()
    model = MMIProjection().fit(X / 1000, y)
    X[4] = 1e307
    for method in (model.transform, model.predict, model.model_.transform):
        with pytest.raises(InputError, match="Row 5 holds values too large"):
            method(X[:5] * [1, -1, 1, -1, 1, -1])


def random_fit(seed):
    rng = np.random.default_rng(seed)
    rows, width = rng.choice([2, 3, 5, 9, 20, 70]), rng.choice([1, 2, 5, 30])
    X = rng.standard_normal((rows, width)) * 10.0 ** rng.integers(-8, 8, width)
    X = [X, np.sign(X), X * (rng.random(X.shape) < 0.2), X[rng.integers(2, size=rows)]][rng.integers(4)]
    X[:2, 0] = 0, 1
    y = np.concatenate([[0, 1], rng.integers(rng.choice([2, max(2, rows // 3)]), size=rows - 2)])
    choices = {
        "n_components": range(1, width + 1),
        "criterion": ["auto", "quadratic", "cauchy_schwarz", "shannon"],
        "mapping": ["linear", "rbf"],
        "classifier": ["auto", "lvq", "polynomial", "knn"],
        "class_weight": [None, "balanced"],
        "sigma": [None, None, 1e-12, 1.0, 1e12],
        "whiten": ["auto", True, False],
        "max_iter": [1, 5],
    }
    return (
        MMIProjection(**{name: values[rng.integers(len(values))] for name, values in choices.items()}),
        X,
        y,
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_tiny_set_and_parameters_give_a_model_that_can_be_stored(seed):
    estimator, X, y = random_fit(seed)
    stored = MMIModel.from_state(estimator.fit(X, y).model_.to_state())
    assert stored.transform(X).shape == (len(X), estimator.n_components)
    assert_allclose(stored.predict(X).probabilities.sum(axis=1), 1)
