import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowfold import LIFTClassifier
from lowfold.arrays import dense
from lowfold.lift.model import LIFTModel
from tests.core.lift.samples import documents, tagged

REDUCTIONS = ["frr_red", "frs", "frs_ss", "none"]


def unlearned(fitted):
    details = fitted.model_.details([], fitted.classes_.tolist())
    return {entry["label"]: entry["reason"] for entry in details["unlearned_labels"]}


@pytest.mark.parametrize("sample", [tagged, documents])
@pytest.mark.parametrize("threshold", [0.5, "f1", "margin"])
def test_labels_that_are_never_once_or_always_positive(sample, threshold):
    X, Y = sample(200)
    once = np.arange(200) == 17
    Y = np.column_stack([np.zeros(200, bool), Y[:, 0], once, np.ones(200, bool), ~once])
    fitted = LIFTClassifier(threshold=threshold).fit(X, Y)
    assert unlearned(fitted) == {0: "No training row has it.", 3: "Every training row has it."}
    X_new, Y_new = sample(200, seed=1)
    chosen = fitted.predict(X_new)
    assert (chosen[:, 1] == Y_new[:, 0]).mean() > 0.9
    assert_allclose(chosen[:, [0, 2, 3, 4]].mean(axis=0), [0, 0, 1, 1], atol=0.02)
    assert_allclose(fitted.predict_proba(X_new)[:, [0, 2, 3, 4]].mean(axis=0), [0, 0, 1, 1], atol=0.03)
    assert fitted.transform(X_new, label=0).shape == (200, 0)


def test_rows_with_no_label_get_none():
    X, Y = tagged()
    bare = ~Y.any(axis=1)
    assert LIFTClassifier().fit(X, Y).predict(X[bare]).any(axis=1).mean() < 0.1


def test_one_label():
    X, Y = tagged()
    fitted = LIFTClassifier().fit(X, Y[:, :1])
    assert fitted.predict_proba(X).shape == (400, 1)
    assert (fitted.predict(X) == Y[:, :1]).mean() > 0.95


@pytest.mark.parametrize("value", [0, 7])
def test_constant_columns_give_frequencies(value):
    Y = tagged()[1]
    fitted = LIFTClassifier().fit(np.full((400, 3), value), Y)
    assert unlearned(fitted) == dict.fromkeys(range(3), "Its features are the same in every training row.")
    assert_allclose(fitted.predict_proba([[1, 2, 3]])[0], Y.mean(axis=0), atol=0.002)
    assert fitted.transform([[1, 2, 3]]).shape == (1, 0)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_identical_rows_with_different_labels_give_their_shares(reduction):
    kinds, shares = np.arange(900) % 3, np.array([0.1, 0.5, 0.9])
    Y = np.random.default_rng(0).random((900, 1)) < shares[kinds, None]
    fitted = LIFTClassifier(reduction=reduction).fit(np.eye(3)[kinds], Y)
    assert fitted.model_.details([], [0])["features_before"] == 6
    assert_allclose(fitted.predict_proba(np.eye(3))[:, 0], shares, atol=0.08)


@pytest.mark.parametrize("copies", [4, 10])
def test_a_few_clear_rows_are_learned(copies):
    Y = np.tile([[1, 0], [0, 1], [1, 1]], (copies, 1))
    X = Y + np.random.default_rng(0).normal(0, 0.05, Y.shape)
    assert (LIFTClassifier().fit(X, Y).predict(X) == Y).all()


@pytest.mark.parametrize("seed", range(150))
def test_any_small_table_gives_a_sound_model(seed):
    random = np.random.default_rng(seed)
    n_rows, n_columns, n_labels = random.choice([2, 3, 6, 30]), random.integers(1, 9), random.integers(1, 5)
    X = random.normal(size=(n_rows, n_columns)).round(random.choice([0, 5]))
    X *= (random.random(X.shape) < random.choice([0.1, 1])) * 10.0 ** random.integers(-9, 9, n_columns)
    Y = random.random((n_rows, n_labels)) < random.random(n_labels)
    choices = {
        "reduction": REDUCTIONS,
        "ratio": [0.1, 1.0],
        "epsilon": [0.0, 0.05, 1.0],
        "epsilon_mode": ["relative", "absolute"],
        "dependency": ["both", "positive"],
        "pooling": [True, False],
        "threshold": [0.5, "f1", "margin"],
        "scale": ["auto", "standard", "none"],
        "C": [1e-4, 10, 1e4],
    }
    options = {name: values[random.integers(len(values))] for name, values in choices.items()}
    model = LIFTModel.from_state(LIFTClassifier(**options, n_jobs=1).fit(X, Y).model_.to_state())
    probabilities = model.predict(dense(X)).probabilities
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert np.isfinite(model.transform(X)).all()


@pytest.mark.parametrize("larger", [3, 8])
def test_larger_noise_columns_do_not_drown_a_telling_one(larger):
    X = np.random.default_rng(0).normal(size=(1000, 10)) * ([1] + [larger] * 9)
    y = X[:, 0] > 0
    assert LIFTClassifier().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.94
