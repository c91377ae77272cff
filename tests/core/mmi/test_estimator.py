import doctest

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from lowfold import MMIProjection
from lowfold.errors import InputError
from lowfold.mmi import estimator
from tests.core.mmi.samples import blobs, neighbours_score, rings

CRITERIA = ["auto", "quadratic", "cauchy_schwarz", "shannon"]


@parametrize_with_checks([MMIProjection()])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, one check is skipped.
    check(estimator)


def test_the_example_in_the_docstring():
    assert doctest.testmod(estimator) == (0, 3)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_it_finds_a_plane_that_lda_cannot(criterion):
    X, y = rings()
    model = MMIProjection(criterion=criterion).fit(X, y)
    assert neighbours_score(model, X, y, *rings(seed=1)) > 0.97
    assert_allclose(model.transform(X), (X - model.mean_) @ model.components_.T, atol=1e-9)
    for component in model.model_.details(list("abcde"), [0, 1])["components"]:
        assert component["columns"][0]["column"] in "ab"


@pytest.mark.parametrize("criterion", ["quadratic", "cauchy_schwarz"])
@pytest.mark.parametrize("d", [1, 3, 6])
def test_the_papers_weights_are_orthonormal(criterion, d):
    X, y = blobs(120)
    X[:, 4], X[:, 5] = 7, X[:, 0]  # The rows span four dimensions.
    model = MMIProjection(d, criterion=criterion, whiten=False).fit(X * [1, 2, 3, 4, 5, 6], y)
    assert_allclose(model.components_ @ model.components_.T, np.eye(d), atol=1e-5)
    assert (np.diff(model.history_) >= 0).all()


def test_it_is_as_good_as_lda_on_a_few_gaussian_rows():
    ours, theirs = [], []
    for seed in range(8):
        train, test = blobs(150, 5, apart=6, seed=seed), blobs(3000, 5, apart=6, seed=99)
        ours.append(MMIProjection().fit(*train).score(*test))
        theirs.append(LinearDiscriminantAnalysis().fit(*train).score(*test))
    assert np.mean(ours) > np.mean(theirs) - 0.003


@pytest.mark.parametrize("criterion", ["auto", "quadratic"])
def test_rbf_bends_where_no_line_will_do(criterion):
    train, test = rings(), rings(seed=1)
    assert MMIProjection(1, criterion=criterion).fit(*train).score(*test) < 0.94
    model = MMIProjection(1, criterion=criterion, mapping="rbf").fit(*train)
    assert model.score(*test) > 0.97
    assert set(np.argsort(-np.abs(model.model_.influence[:, 0]))[:2]) == {0, 1}


def test_rbf_does_not_fall_behind_on_a_small_set():
    test = blobs(2000, 10, apart=3, seed=99)
    linear, rbf = (
        np.mean(
            [MMIProjection(mapping=m).fit(*blobs(90, 10, apart=3, seed=s)).score(*test) for s in range(5)]
        )
        for m in ("linear", "rbf")
    )
    assert rbf > linear - 0.01


@pytest.mark.parametrize("d", [1, 3, 6])
def test_any_number_of_components_is_of_full_rank(d):
    X, y = blobs(classes=2)
    assert np.linalg.matrix_rank(MMIProjection(d).fit_transform(X, y)) == d


def test_columns_keep_their_order_and_sign_from_seed_to_seed():
    X, y = blobs(600, classes=4)
    X[:, 1] += 6 * np.sin(np.pi * y / 2)
    first, *others = (MMIProjection(random_state=seed).fit_transform(X, y) for seed in range(4))
    assert np.corrcoef(first[:, 0], X[:, 1])[0, 1] > 0.9
    for other in others:
        assert min(np.corrcoef(first[:, k], other[:, k])[0, 1] for k in (0, 1)) > 0.9


@pytest.mark.parametrize("params", [{}, {"criterion": "cauchy_schwarz", "max_iter": 2}, {"mapping": "rbf"}])
def test_threads_do_not_change_the_model(params):
    X, y = rings(2800 if params.keys() != {"mapping"} else 700)
    one, three = (MMIProjection(1, n_jobs=n, **params).fit(X, y).model_.to_state() for n in (1, 3))
    assert one.meta == three.meta
    for name, array in one.arrays.items():
        assert_array_equal(array, three.arrays[name])


def test_sigma_sets_the_window_or_the_unit():
    X, y = blobs()
    assert MMIProjection(criterion="quadratic", sigma=0.7).fit(X, y).model_.summary.sigma == 0.7
    narrow, wide = (MMIProjection(sigma=sigma).fit_transform(X, y) for sigma in (1, 10))
    assert_allclose(wide, 10 * narrow, atol=1e-8)


def test_progress_rises_to_one():
    fractions = []
    MMIProjection(mapping="rbf", progress=lambda fraction, stage: fractions.append(fraction)).fit(*blobs())
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


def test_in_a_pipeline_with_a_grid_and_named_columns():
    X, y = rings(200)
    frame = pd.DataFrame(X, columns=list("abcde"))
    pipeline = make_pipeline(MMIProjection(), KNeighborsClassifier()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"mmiprojection__n_components": [1, 2]}, cv=2).fit(frame, y)
    best = search.best_estimator_[0]
    assert list(best.transform(frame).columns) == ["mmi0", "mmi1"]
    assert list(best.feature_names_in_) == list("abcde")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_components": 7}, "from 1 to 6"),
        ({"n_components": 0}, "n_components"),
        ({"n_components": 2.5}, "n_components"),
        ({"criterion": "renyi"}, "cauchy_schwarz"),
        ({"sigma": float("nan")}, "sigma"),
        ({"class_weight": {0: -1}}, "above 0"),
        ({"n_jobs": "all"}, "n_jobs"),
    ],
)
def test_a_wrong_parameter_is_named(params, message):
    with pytest.raises(InputError, match=message):
        MMIProjection(**params).fit(*blobs())


def test_data_with_nothing_to_learn_is_refused():
    X, y = blobs()
    with pytest.raises(InputError, match="one class"):
        MMIProjection().fit(X, 0 * y)
    with pytest.raises(InputError, match="constant"):
        MMIProjection().fit(0 * X + 3, y)
