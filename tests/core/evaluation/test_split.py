import numpy as np
import pytest
from scipy import sparse

from lowfold.evaluation import held_out_rows


def test_each_class_is_held_out_in_proportion():
    y = np.repeat([0, 1, 2, 3], [500, 100, 10, 1])
    held = held_out_rows(np.arange(len(y), dtype=float)[:, None], y, None, 0.2, seed=0)
    assert np.bincount(y[held], minlength=4).tolist() == [100, 20, 2, 0]


@pytest.mark.parametrize("seed", range(20))
def test_identical_rows_and_groups_stay_on_one_side_and_no_class_is_lost(seed):
    random = np.random.default_rng(seed)
    X = random.integers(2, size=(300, 10)) * random.choice([-1.0, 1.0], size=(300, 1))  # Zeros of both signs.
    y = np.unique(random.geometric(0.4, size=300), return_inverse=True)[1]
    groups = random.integers(200, size=300)
    held = held_out_rows(X, y, groups, 0.2, seed)

    assert 5 <= held.sum() <= 150
    assert not set(map(tuple, X[held])) & set(map(tuple, X[~held]))
    assert not set(groups[held]) & set(groups[~held])
    assert set(y[~held]) == set(y)
    assert (held_out_rows(sparse.csr_array(X), y, groups, 0.2, seed) == held).all()


def test_distinct_binary_rows_are_not_taken_for_identical():
    X = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(float)
    assert held_out_rows(X, np.arange(4096) % 2, None, 0.25, seed=0).sum() == 1024


def test_rare_labels_reach_both_sides():
    Y = np.zeros((1000, 3), dtype=bool)
    Y[:600, 0], Y[:10, 1], Y[999, 2] = True, True, True
    held = held_out_rows(np.arange(1000.0)[:, None], sparse.csr_array(Y), None, 0.2, seed=0)
    assert Y[held].sum(axis=0).tolist() == [120, 2, 0]


def test_a_few_large_groups_can_be_split():
    groups = np.repeat(np.arange(5), 20)
    held = held_out_rows(np.arange(100.0)[:, None], np.arange(100) % 2, groups, 0.2, seed=0)
    assert (held.sum(), len(set(groups[held]))) == (20, 1)


@pytest.mark.parametrize("X", [np.arange(8.0)[:, None], np.ones((100, 2))])
def test_too_few_distinct_rows_give_no_split(X):
    assert held_out_rows(X, np.arange(len(X)) % 2, None, 0.2, seed=0) is None


def test_a_class_of_two_rows_is_on_both_sides():
    y = np.repeat([0, 1], [398, 2])
    assert y[held_out_rows(np.arange(400.0)[:, None], y, None, 0.2, seed=0)].sum() == 1


@pytest.mark.parametrize("y", [np.arange(400) // 399, sparse.csr_array(np.eye(400, 2, dtype=bool))])
def test_a_split_that_any_model_would_get_right_is_not_made(y):
    assert held_out_rows(np.arange(400.0)[:, None], y, None, 0.2, seed=0) is None


def test_many_copies_of_a_few_rows_give_no_split():
    codes = np.arange(2000) % 10
    assert held_out_rows(np.eye(10)[codes], codes % 2, None, 0.2, seed=0) is None
