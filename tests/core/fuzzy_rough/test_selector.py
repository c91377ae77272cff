import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import estimator_checks_generator

from lowfold import FuzzyRoughSelector
from lowfold.errors import InputError
from lowfold.fuzzy_rough import selector
from tests.core.fuzzy_rough import literal
from tests.core.fuzzy_rough.literal import DECISION, EXAMPLE


@pytest.mark.parametrize(
    ("epsilon", "reduct"), [(1.0, [3]), (0.1, [3, 0]), (0.08, [3, 0]), (0.07, [3, 0, 1]), (0.0, [3, 0, 1, 2])]
)
def test_the_worked_example(epsilon, reduct):
    fitted = FuzzyRoughSelector(epsilon=epsilon, epsilon_mode="absolute", dependency="positive")
    fitted.fit(EXAMPLE, DECISION)
    assert fitted.reduct_.tolist() == reduct
    assert fitted.dependency_ == pytest.approx(0.2529, abs=5e-5)
    assert (fitted.transform(EXAMPLE) == EXAMPLE[:, sorted(reduct)]).all()


@pytest.mark.parametrize(("n_classes", "dependency"), [(2, "both"), (2, "positive"), (4, "both")])
@pytest.mark.parametrize(("mode", "epsilon"), [("relative", 0.15), ("absolute", 0.02)])
def test_searches_match_the_literal_ones(n_classes, dependency, mode, epsilon):
    dropped = 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(50, 4)) @ random.normal(size=(4, 16)), np.arange(50) % n_classes
        full = literal.gamma(X, y, range(16), dependency)
        goal = full - epsilon * (full if mode == "relative" else 1)
        options = {"epsilon": epsilon, "epsilon_mode": mode, "dependency": dependency}
        ranked, greedy = (FuzzyRoughSelector(s, **options).fit(X, y) for s in ("ranked", "greedy"))
        assert ranked.reduct_.tolist() == literal.frr_red(X, y, goal, dependency)
        expected, n_dropped = literal.greedy(X, y, goal, dependency)
        assert greedy.reduct_.tolist() == expected
        assert greedy.dependency_curve_[len(expected) - 1] == pytest.approx(
            literal.gamma(X, y, expected, dependency)
        )
        dropped += n_dropped
    assert dropped, "No case reached the backward step."


@pytest.mark.parametrize("search", ["ranked", "greedy"])
def test_rows_that_cannot_be_told_apart_keep_all_columns(search):
    fitted = FuzzyRoughSelector(search).fit([[0, 1], [0, 1], [2, 3], [2, 3]], [0, 1, 0, 1])
    assert fitted.dependency_ == 0
    assert fitted.get_support().all()


def test_names_and_text_classes():
    iris = load_iris(as_frame=True)
    fitted = FuzzyRoughSelector(epsilon=0.2).fit(iris.data, iris.target_names[iris.target])
    assert fitted.get_feature_names_out().tolist() == ["petal length (cm)", "petal width (cm)"]


def test_a_large_table_is_sampled_by_its_seed():
    random = np.random.default_rng(0)
    X, y = random.random((2_000, 4)), np.arange(2_000) % 2
    X[:, 2] += 20 * y
    first, again, other = (FuzzyRoughSelector(max_rows=100, random_state=s).fit(X, y) for s in (0, 0, 1))
    assert first.reduct_[0] == 2
    assert first.dependency_ == again.dependency_ != other.dependency_
    assert FuzzyRoughSelector(max_rows=100).fit(csr_array(X), y).dependency_ == first.dependency_


def test_a_wide_sparse_table_is_not_made_dense(monkeypatch):
    monkeypatch.setattr(selector, "_MAX_VALUES", 500_000)
    X, y = random_array((4_000, 5_000), density=0.002, rng=0, format="csr"), np.arange(4_000) % 2
    FuzzyRoughSelector().fit(EXAMPLE, DECISION)
    tracemalloc.start()
    FuzzyRoughSelector().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4_000 * 5_000


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [1] * 7, "only one class"),
        ({"dependency": "positive"}, [0, 1, 2, 0, 1, 2, 0], "needs two classes"),
        ({"search": "best"}, DECISION, "search='best' is not allowed.*'ranked' or 'greedy'"),
        ({"epsilon": -1}, DECISION, "epsilon=-1 is not allowed"),
    ],
)
def test_errors_name_the_cause(options, y, message):
    with pytest.raises(InputError, match=message):
        FuzzyRoughSelector(**options).fit(EXAMPLE, y)


@pytest.mark.parametrize("search", ["ranked", "greedy"])
def test_scikit_learn_conventions(search):
    for estimator, check in estimator_checks_generator(FuzzyRoughSelector(search)):
        if check.func.__name__ != "check_array_api_input":
            check(estimator)
