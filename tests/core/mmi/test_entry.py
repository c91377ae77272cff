"""What MMI gives the service besides the model."""

import multiprocessing
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from numba.extending import is_jitted
from scipy.sparse import csr_array, hstack, random_array

from lowfold import MMIProjection
from lowfold.algorithm import Shape
from lowfold.mmi import ALGORITHM
from tests.core.mmi.samples import blobs, rings


def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("lowfold.mmi")]
    kernels = [value for module in modules for value in vars(module).values() if is_jitted(value)]
    return {(kernel.__name__, str(signature)) for kernel in kernels for signature in kernel.signatures}


def compiled_after_warm_up():
    ALGORITHM.warm_up()
    before, (X, y) = signatures(), rings(2800)
    read_only = X[:200].copy()
    read_only.flags.writeable = False
    wide = hstack([X[:200], random_array((200, 3000), density=0.001, rng=0)], format="csr")
    forms = [
        np.float32(X[:200]),
        read_only,
        np.asfortranarray(X[:200]),
        X[:200, ::2],
        csr_array(X[:200]),
        wide,
        wide[:, :300].toarray() + X[:200, :1],
        X,
    ]
    settings = [
        {"n_components": 1, "mapping": "rbf", "classifier": "polynomial"},
        {
            "n_components": 3,
            "criterion": "cauchy_schwarz",
            "sigma": 1,
            "class_weight": "balanced",
            "max_iter": 2,
        },
    ]
    for rows in forms:
        for params in settings if rows is not X else [{"max_iter": 2}]:
            labels = np.int32(y[: rows.shape[0]])
            estimator = MMIProjection(**params).fit(rows, labels)
            stored = ALGORITHM.fitted.from_state(estimator.model_.to_state())
            for model in (estimator.model_, stored):
                model.predict(rows)
                model.predict(rows[:1])
        ALGORITHM.baselines(estimator, rows, labels, rows)
        ALGORITHM.plot_sample(estimator, rows, labels)
    return signatures() - before


def test_nothing_compiles_after_the_warm_up():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(compiled_after_warm_up).result() == set()


def test_baselines_are_pca_and_lda():
    (X, y), (X_test, y_test) = blobs(classes=2), blobs(classes=2, seed=1)
    for rows in (X, X_test):
        rows[:, 3:] = rows[:, 2:3] + rows[:, 3:] / 10  # Most of the variance is noise.
    guesses = ALGORITHM.baselines(MMIProjection(1), X, y, X_test)
    assert np.mean(guesses["lda"].chosen == y_test) > 0.97
    assert np.mean(guesses["pca"].chosen == y_test) < 0.65


def test_the_plot_sample_is_bounded_and_has_every_class():
    X, y = blobs(5000, 70)
    y[0] = 3
    sample = ALGORITHM.plot_sample(MMIProjection(5, max_iter=3).fit(X, y), X, y)
    n, steps = len(sample["classes"]), len(sample["history"])
    assert n <= 3000
    assert set(sample["classes"]) == {0, 1, 2, 3}
    assert {name: array.shape for name, array in sample.items()} == {
        "classes": (n,),
        "mmi": (n, 4),
        "pca": (n, 2),
        "lda": (n, 2),
        "history": (steps,),
        "history_steps": (steps,),
        "weight_columns": (64,),
        "weights": (64, 4),
    }


def test_the_memory_estimate_covers_a_fit():
    X, y = blobs(20_000, 200)
    ALGORITHM.warm_up()
    tracemalloc.start()
    try:
        MMIProjection(max_iter=1).fit(X, y)
        peak = X.nbytes + tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < ALGORITHM.fit_bytes(ALGORITHM.params(), Shape(*X.shape, X.size, 3)) < 5 * peak
