import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowfold.mmi.sampling import Labelled, draw_batches, held_out, quotas, resample, stratified_rows


def uneven(seed):
    rng = np.random.default_rng(seed)
    counts = 1 + (rng.pareto(0.7, rng.integers(2, 40)) * 10).astype(int).clip(max=3000)
    y = np.repeat(np.arange(len(counts)), counts)
    return Labelled(np.zeros((len(y), 1)), y, rng.dirichlet(np.ones(len(counts)))), rng


@pytest.mark.parametrize("seed", range(12))
def test_no_draw_loses_a_class_or_overruns(seed):
    data, rng = uneven(seed)
    quota = quotas(data.counts, 100)
    assert (quota >= 1).all()
    assert (quota <= data.counts).all()
    assert min(100, len(data.y)) - len(quota) <= quota.sum() <= 100
    assert data.take(stratified_rows(data.y, 100, rng)).counts.all()
    assert data.take(~held_out(data.y, rng)).counts.all()


@pytest.mark.parametrize("seed", range(12))
def test_batches_hold_distinct_rows_weighted_by_the_priors(seed):
    data, rng = uneven(seed)
    for rows, weights in zip(*draw_batches(data, 128, 3, rng), strict=True):
        real = rows[weights > 0]
        assert len(set(real)) == len(real)
        shares = np.bincount(data.y[rows], weights, len(data.priors))
        expected = data.priors * (shares > 0)
        assert_allclose(shares, expected / expected.sum(), rtol=1e-4)


def test_resampling_follows_the_priors():
    data, rng = uneven(0)
    assert_allclose(data.take(resample(data, 5000, rng)).counts, 5000 * data.priors, atol=1)
