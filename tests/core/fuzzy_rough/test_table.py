import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowfold.fuzzy_rough.kernels import totals_without_each
from lowfold.fuzzy_rough.table import DecisionTable, stratified_rows
from tests.core.fuzzy_rough.literal import DECISION, EXAMPLE, gamma


def build(X, y, dependency="both", code=np.int32):
    floats = np.float32 if code == np.int16 else np.float64  # as LIFT and the selector pair them
    return DecisionTable.build(np.ascontiguousarray(X.T, floats), y, dependency, code)


@pytest.mark.parametrize("code", [np.int16, np.int32])
@pytest.mark.parametrize(
    ("dependency", "expected"),
    [
        ("positive", [0.2529, 0.0844, 0.0667, 0.0110, 0.0934, 0.1753, 0.1874]),
        ("both", [0.5833, 0.1753, 0.1571, 0.0440, 0.1813, 0.3946, 0.4918]),
    ],
)
def test_the_worked_example(dependency, expected, code):
    subsets = [[0, 1, 2, 3], [0], [1], [2], [3], [0, 3], [0, 1, 3]]
    table = build(EXAMPLE, DECISION, dependency, code)
    assert_allclose([gamma(EXAMPLE, DECISION, b, dependency) for b in subsets], expected, atol=5e-5)
    assert_allclose([table.curve(np.array(b))[-1] for b in subsets], expected, atol=7e-5)
    assert_allclose(table.singles(), expected[1:5], atol=7e-5)


@pytest.mark.parametrize("seed", range(24))
def test_kernels_match_the_equations(seed):
    random = np.random.default_rng(seed)
    n_classes, dependency = [(2, "both"), (2, "positive"), (5, "both")][seed % 3]
    code, tolerance = [(np.int16, 4e-5), (np.int32, 1e-9)][seed % 2]
    X = random.normal(size=(random.integers(n_classes, 150), 6)) * [1, 100, 1e-3, 0, 1, 1]
    X[:, 4] = X[:, 4].round()  # ties, within and between classes
    y = random.permutation(np.arange(len(X)) ** 2 // len(X) % n_classes)
    y[:n_classes] = range(n_classes)
    table, order = build(X, y, dependency, code), random.permutation(6)

    def literal(subsets):
        return pytest.approx([gamma(X, y, subset, dependency) for subset in subsets], abs=tolerance)

    assert table.singles() == literal([a] for a in range(6))
    assert table.curve(order) == literal(order[: k + 1] for k in range(6))
    without = table.gamma(totals_without_each(table.codes, table.bounds, table.counted))
    assert without == literal(np.delete(range(6), a) for a in range(6))


def test_a_class_of_more_rows_than_a_tile():
    random = np.random.default_rng(0)
    X, y = random.random((1_200, 3)), (np.arange(1_200) % 11 == 0).astype(int)
    assert build(X, y).curve(np.arange(3))[-1] == pytest.approx(gamma(X, y, range(3)), abs=1e-9)


def test_a_range_that_overflows():
    X = np.array([[-1.7e308], [0], [1.7e308]])
    assert build(X, np.array([0, 1, 1])).singles() == pytest.approx([2 / 3])


def test_the_boundary_is_the_nearer_half_of_each_class():
    X, y = np.array([[0.0], [1], [2], [4], [6], [7], [10]]), np.array([0, 0, 0, 0, 1, 1, 1])
    table = build(X, y).boundary()
    assert sorted(table.codes[0] / np.iinfo(np.int32).max * 10) == pytest.approx([2, 4, 6, 7])


def test_a_sample_keeps_proportions_and_small_classes():
    classes = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [7_000, 2_995, 5]))
    rows = stratified_rows(classes, 1_000, np.random.default_rng(0))
    assert len(set(rows)) == len(rows)
    assert np.bincount(classes[rows]).tolist() == [700, 299, 5]
