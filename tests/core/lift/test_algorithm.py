import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from lowfold import LIFTClassifier
from lowfold.algorithm import Shape
from lowfold.lift import ALGORITHM
from lowfold.lift.params import LIFTParams
from lowfold.limits import Limits
from tests.core.lift.samples import documents, tagged


def test_warm_up_compiles_all_that_a_job_or_request_can_reach():
    command = [sys.executable, "-m", "tests.core.lift.late_compilations"]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_the_plot_sample_matches_the_card():
    X, Y = tagged()
    fitted = LIFTClassifier().fit(X, np.column_stack([Y, np.zeros(400)]))
    sample = ALGORITHM.plot_sample(fitted, X, Y)
    assert sample["curve_features"].shape == sample["curve_gamma"].shape == (4, 48)
    assert (np.diff(sample["curve_gamma"]) >= 0).all()
    for k, card in enumerate(fitted.model_.details([], range(4))["labels"]):
        assert (sample["cut_features"][k], sample["cut_gamma"][k]) == (
            card["features_after"],
            card["gamma_kept"],
        )
        ends = sample["curve_features"][k, -1], sample["curve_gamma"][k, -1]
        assert ends == (card["features_before"], card["gamma_all"])


def test_the_baseline_is_the_same_model_unreduced():
    X, Y = tagged(100)
    unreduced = LIFTClassifier(C=1, reduction="none")
    found = ALGORITHM.baselines(LIFTClassifier(C=1), X, csr_array(Y), X)["unreduced_lift"]
    assert (found.probabilities == unreduced.fit(X, Y).predict_proba(X)).all()
    assert ALGORITHM.baselines(unreduced, X, csr_array(Y), X) == {}


@pytest.mark.parametrize("sample", [tagged, documents])
def test_the_memory_estimate_is_not_too_low(sample):
    ALGORITHM.warm_up()
    X, Y = sample(2_000)
    tracemalloc.start()
    LIFTClassifier(n_jobs=1).fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ALGORITHM.fit_bytes(LIFTParams(), Shape(*X.shape, X.size, Y.shape[1]))


@pytest.mark.parametrize(
    "shape",
    [
        Shape(1_000_000, 64, 64_000_000, 100),
        Shape(100_000, 1_536, 153_600_000, 1_000),
        Shape(200_000, 100_000, 20_000_000, 1_000),
    ],
)
def test_real_use_is_within_the_default_limit_on_many_cores(shape, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    assert ALGORITHM.fit_bytes(LIFTParams(), shape) < Limits().max_fit_bytes
