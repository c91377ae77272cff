import doctest
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_matrix, csc_array, csr_array, hstack
from sklearn.datasets import load_iris
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from lowfold import LIFTClassifier
from lowfold.arrays import dense
from lowfold.errors import InputError
from lowfold.fuzzy_rough import selector
from lowfold.lift import clustering, estimator, labels
from tests.core.fuzzy_rough.literal import gamma
from tests.core.lift.samples import documents, tagged


@pytest.mark.parametrize("sample", [tagged, documents])
@pytest.mark.parametrize("reduction", ["frr_red", "frs", "frs_ss", "none"])
@pytest.mark.parametrize("pooling", [True, False])
def test_each_variant_learns(sample, reduction, pooling):
    fitted = LIFTClassifier(reduction=reduction, pooling=pooling).fit(*sample())
    X, Y = sample(seed=1)
    assert (fitted.predict(X) == Y).mean() > 0.93
    details = fitted.model_.details([], fitted.classes_)
    assert (details["features_after"] < details["features_before"]) == (reduction != "none")
    assert details["features_after"] == fitted.transform(X).shape[1] == fitted.model_.scorer.centres.shape[0]
    assert bool(details["pooled_features"]) == pooling


@pytest.mark.parametrize("dependency", ["both", "positive"])
def test_the_card_gives_the_gammas_of_the_features(dependency):
    X, Y = tagged(200)
    full, cut = (LIFTClassifier(reduction=r, dependency=dependency).fit(X, Y) for r in ("none", "frr_red"))
    for k, card in enumerate(cut.model_.details([], range(3))["labels"]):
        support, before, after = Y[:, k].sum(), full.transform(X, k), cut.transform(X, k)
        assert card["support"] == support
        assert card["features_before"] == before.shape[1] == 2 * -(-min(support, 200 - support) // 10)
        assert card["features_after"] == after.shape[1]
        expected = [gamma(F, Y[:, k], range(F.shape[1]), dependency) for F in (before, after)]
        assert [card["gamma_all"], card["gamma_kept"]] == pytest.approx(expected, abs=1e-4)
        assert card["gamma_kept"] >= 0.95 * card["gamma_all"]


def test_feature_names_give_the_side_of_each_centre():
    X, Y = tagged(gap=10)
    fitted = LIFTClassifier(reduction="none").fit(X, Y[:, :1])
    nearest = fitted.get_feature_names_out()[fitted.transform(X).argmin(axis=1)]
    assert [name.startswith("0_pos") for name in nearest] == Y[:, 0].tolist()


@pytest.mark.parametrize("sample", [tagged, documents])
@pytest.mark.parametrize("large", [False, True])
def test_the_seed_alone_decides_the_model(sample, large, monkeypatch):
    if large:
        monkeypatch.setattr(clustering, "SHARED_ROWS", 100)
        monkeypatch.setattr(clustering, "_SHARED_SAMPLE", 100)
        monkeypatch.setattr(labels, "MAX_ROWS", 200)
        monkeypatch.setattr(labels, "_BLOCK_ROWS", 150)
    X, Y = sample(700)
    fits = [LIFTClassifier(n_jobs=n, random_state=seed).fit(X, Y) for n, seed in ((1, 5), (3, 5), (1, 6))]
    np.testing.assert_equal(*(fit.model_.to_state().arrays for fit in fits[:2]))
    assert (fits[0].predict_proba(X) != fits[2].predict_proba(X)).any()
    assert (fits[0].predict(X) == Y).mean() > 0.95


@pytest.mark.parametrize("sample", [tagged, documents])
def test_a_row_gets_the_same_bits_in_any_batch(sample):
    fitted, X = LIFTClassifier().fit(*sample()), sample(1_100, seed=1)[0]
    for method in (fitted.predict_proba, fitted.transform):
        whole = method(X)
        for rows in (slice(0, 1), slice(3, 10), slice(1_099, 1_100)):
            assert_array_equal(method(X[rows]), whole[rows])


@pytest.mark.parametrize("sample", [tagged, documents])
def test_the_form_of_the_input_does_not_matter(sample):
    X, Y = sample(150)
    X = dense(X)
    expected = LIFTClassifier().fit(X, Y).predict_proba(X)
    halves = csr_array(X / 2)
    doubled = csr_array((halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr), X.shape)
    forms = [X.tolist(), np.asfortranarray(X), pd.DataFrame(X), csc_array(X), coo_matrix(X), doubled]
    for rows, y in zip(
        forms, [Y.tolist(), Y * 1.0, pd.DataFrame(Y), csc_array(Y), coo_matrix(Y), Y], strict=True
    ):
        assert_array_equal(LIFTClassifier().fit(rows, y).predict_proba(rows), expected)
    assert doubled.nnz == 2 * halves.nnz


def test_wide_sparse_input_stays_sparse_and_within_its_budget(monkeypatch):
    monkeypatch.setattr(labels, "SPARSE_VALUES", 1_000)
    X, Y = documents(1_000)
    LIFTClassifier().fit(X, Y)
    wide = hstack([X, csr_array((1_000, 100_000))], "csr")
    tracemalloc.start()
    fitted = LIFTClassifier(max_centers=40).fit(wide, csr_array(Y))
    chosen = fitted.predict(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000_000
    assert fitted.model_.scorer.centres.shape[0] <= 40
    assert fitted.model_.scorer.centres.nnz <= 1_000
    assert (chosen == Y).mean() > 0.95


def test_top_k():
    X, Y = tagged()
    fitted = LIFTClassifier().fit(X, Y)
    chosen = fitted.predict(X, top_k=2)
    assert (chosen.sum(axis=1) == 2).all()
    assert (chosen.argmin(axis=1) == fitted.predict_proba(X).argmin(axis=1)).all()


def test_progress_rises_label_by_label():
    calls = []
    LIFTClassifier(progress=lambda *call: calls.append(call)).fit(*tagged())
    fractions, stages = zip(*calls, strict=True)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert (np.diff(fractions) > 0).all()
    assert [stage for stage in stages if stage.startswith("label")] == [f"label {k} of 3" for k in (1, 2, 3)]


def test_one_class_per_row():
    X, y = load_iris(return_X_y=True)
    names = np.array(["a", "b", "c"])[y]
    fitted = LIFTClassifier().fit(X, names)
    assert fitted.score(X, names) > 0.93
    assert_allclose(fitted.predict_proba(X).sum(axis=1), 1)


X, Y = tagged(40)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LIFTClassifier(ratio=0).fit(X, Y), "ratio=0 is not allowed"),
        (lambda: LIFTClassifier(threshold="best").fit(X, Y), "'f1' or 'margin'"),
        (lambda: LIFTClassifier(max_centers=5).fit(X, Y), "at least 6"),
        (lambda: LIFTClassifier().fit(X, Y * 2), "only 0 and 1"),
        (lambda: LIFTClassifier().fit(X[:1], Y[:1]), "at least 2 rows"),
        (lambda: LIFTClassifier().fit(X, Y).predict(X, top_k=4), "from 1 to 3"),
        (lambda: LIFTClassifier().fit(X, Y[:, 0]).predict(X, top_k=1), "0/1 matrix"),
        (lambda: LIFTClassifier().fit(X, Y).transform(X, label=3), "from 0 to 2"),
        (lambda: LIFTClassifier().fit(X, Y).transform(X, label=1.0), "from 0 to 2"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize(
    ("rows", "message"), [(X[:, :5], "5 features"), (X * np.nan, "NaN"), (X[:0], "0 sample"), (X[0], "2D")]
)
def test_bad_rows_never_reach_a_kernel(form, rows, message):
    with pytest.raises(ValueError, match=message):
        LIFTClassifier().fit(X, Y).predict(form(rows))


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(StandardScaler(), LIFTClassifier())
    search = GridSearchCV(pipeline, {"liftclassifier__threshold": [0.999, 0.5]}, scoring="f1_micro", cv=3)
    search.fit(*tagged(200))
    assert search.best_params_ == {"liftclassifier__threshold": 0.5}
    assert search.best_score_ > 0.9


def test_scikit_learn_conventions():
    for instance, check in estimator_checks_generator(LIFTClassifier()):
        if check.func.__name__ != "check_array_api_input":
            check(instance)


@pytest.mark.parametrize("module", [estimator, selector])
def test_docstring_examples(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed


def test_one_column_of_labels_is_scored_the_right_way_round():
    X = np.random.default_rng(0).normal(size=(200, 3))
    Y = (X[:, :1] > 0).astype(int)
    fitted = LIFTClassifier().fit(X, Y)
    assert fitted.predict(X).shape == Y.shape
    assert get_scorer("roc_auc")(fitted, X, Y) > 0.95
