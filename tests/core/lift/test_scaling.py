import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from lowfold import LIFTClassifier
from lowfold.arrays import dense
from lowfold.lift.scaling import Scaler
from tests.core.lift.samples import documents, tagged


def distances(X, scale):
    scaler = Scaler.fit(X, csr_array((X.shape[0], 1), dtype=bool), scale)
    return pdist(dense(scaler.apply(X))) * scaler.unit


def accuracy(X, Y, **options):
    return (LIFTClassifier(**options).fit(X[:250], Y[:250]).predict(X[250:]) == Y[250:]).mean()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("thin_columns", [0, 30])
def test_none_and_standard(form, thin_columns):
    random = np.random.default_rng(0)
    thin = random.random((60, thin_columns)) * (np.eye(60, thin_columns) + np.eye(60, thin_columns, -9))
    X = np.hstack([thin, random.normal(size=(60, 3)) * [1, 50, 0.1] + [1e6, 0, 3]])
    assert Scaler.fit(form(X), csr_array((len(X), 1), dtype=bool), "auto").sparse == bool(thin_columns)
    assert_allclose(distances(form(X), "none"), pdist(X), rtol=1e-4)
    assert_allclose(distances(form(X), "standard"), pdist(X / X.std(axis=0)), rtol=1e-4)


@pytest.mark.parametrize("constant", [0, 1, 1e9])
def test_auto_leaves_like_columns_alone_beside_a_constant_one(constant):
    X = np.random.default_rng(0).normal(size=(100, 3)) * [0.01, 0.02, 0.04]
    assert_allclose(distances(np.column_stack([X, np.full(100, constant)]), "auto"), pdist(X), rtol=1e-4)


def test_auto_evens_out_units():
    X, Y = tagged()
    X *= [1e-3, 1, 1, 1e4, 1e2, 1]
    assert accuracy(X, Y) > 0.94 > 0.8 > accuracy(X, Y, scale="none")


@pytest.mark.parametrize("sample", [tagged, documents])
@pytest.mark.parametrize("wild", [-999_999, 1e300])
def test_a_wild_value_does_not_spoil_the_model(sample, wild):
    X, Y = sample()
    dirty = dense(X).copy()
    dirty[3, 0] = dirty[7, -1] = wild
    assert accuracy(dirty, Y) > accuracy(X, Y) - 0.02


@pytest.mark.parametrize("sample", [tagged, documents])
@pytest.mark.parametrize("scale", ["auto", "standard", "none"])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_whole_table_does_not_matter(sample, scale, unit):
    X, Y = sample()
    assert accuracy(X * unit, Y, scale=scale) == pytest.approx(accuracy(X * 3, Y, scale=scale), abs=0.02)


@pytest.mark.parametrize("sample", [tagged, documents])
@pytest.mark.parametrize("scale", ["auto", "standard", "none"])
@pytest.mark.filterwarnings("ignore:invalid value encountered in reduce")  # scikit-learn sums X to check it.
def test_the_largest_floats_get_finite_answers(sample, scale):
    X, Y = sample(60)
    extreme = np.full((2, X.shape[1]), 1.7e308) * [[1], [-1]]
    for rows in (X, np.vstack([extreme, dense(X)[2:]])):
        model = LIFTClassifier(scale=scale).fit(rows, Y).model_
        assert np.isfinite(model.predict(extreme).probabilities).all()
        assert np.isfinite(model.transform(extreme)).all()
        type(model).from_state(model.to_state())
