import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.metrics import f1_score, log_loss

from lowfold import LIFTClassifier
from lowfold.lift.calibration import HeldOut, calibrate
from tests.core.lift.samples import tagged

RATES = np.array([0.5, 0.2, 0.05])


def test_known_curves_are_recovered():
    random = np.random.default_rng(0)
    scores, slopes, intercepts = random.normal(size=(2, 20_000)), np.array([1.5, 3]), np.array([0.5, -1])
    truth = random.random(scores.shape) < expit(scores.T * slopes + intercepts).T
    usable = np.broadcast_to(np.arange(20_000) % 4 > 0, scores.shape)
    found = calibrate(HeldOut(scores, truth ^ ~usable, usable), logit(truth.mean(axis=1)))
    assert_allclose([found.slope, found.intercept], [slopes, intercepts], atol=0.15)


def test_a_fold_with_too_many_positives_does_not_shift_the_curve():
    truth = np.arange(3_000)[None] < 2_000  # The label is on half of all rows.
    scores = np.random.default_rng(0).normal(np.where(truth, 1, -1))
    found = calibrate(HeldOut(scores, truth, np.ones_like(truth)), np.zeros(1))
    assert_allclose([found.slope, found.intercept], [[2], [0]], atol=0.15)


@pytest.mark.parametrize("pooling", [True, False])
def test_probabilities_are_near_the_true_ones(pooling):
    X, Y = tagged(6_000, rates=RATES, gap=1.5)
    truth = expit(1.5 * X[1_500:, :3] - 1.5**2 / 2 + logit(RATES))
    found = LIFTClassifier(pooling=pooling).fit(X[:1_500], Y[:1_500]).predict_proba(X[1_500:])
    assert_allclose(found.mean(axis=0), RATES, atol=0.04)
    assert log_loss(Y[1_500:].ravel(), found.ravel()) < 1.1 * log_loss(Y[1_500:].ravel(), truth.ravel())


@pytest.mark.parametrize("pooling", [True, False])
def test_noise_gives_no_confidence(pooling):
    X, Y = tagged(1_400, 50, RATES, gap=0)
    found = LIFTClassifier(pooling=pooling).fit(X[:400], Y[:400]).predict_proba(X[400:])
    assert np.abs(found - RATES).mean() < 0.06


def test_f1_thresholds_raise_f1_on_new_rows():
    X, Y = tagged(4_000, rates=RATES, gap=1)
    plain, tuned = (LIFTClassifier(threshold=t).fit(X[:1_000], Y[:1_000]) for t in (0.5, "f1"))
    before, after = (f1_score(Y[1_000:], m.predict(X[1_000:]), average="macro") for m in (plain, tuned))
    assert after > before + 0.08
    assert (np.diff(tuned.model_.thresholds) < 0).all()


def test_margin_is_the_sign_of_the_svm():
    X, Y = tagged(gap=1)
    fitted = LIFTClassifier(threshold="margin", pooling=False).fit(X, Y)
    assert (fitted.predict(X) == (fitted.model_.scorer.scores(fitted.model_.scaler.apply(X)) > 0)).all()


@pytest.mark.parametrize("threshold", [0.5, 0.2, "f1", "margin"])
def test_sets_probabilities_and_margins_agree(threshold):
    X, Y = tagged(150, gap=1)
    fitted = LIFTClassifier(threshold=threshold).fit(X, Y)
    cuts = [label["threshold"] for label in fitted.model_.details([], range(3))["labels"]]
    assert isinstance(threshold, str) or cuts == [threshold] * 3
    assert (fitted.predict(X) == (fitted.predict_proba(X) >= cuts)).all()
    assert (fitted.predict(X) == (fitted.decision_function(X) >= 0)).all()
