import copy
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lowfold import LIFTClassifier
from lowfold.errors import InvalidModelError
from lowfold.lift.model import LIFTModel
from lowfold.state import State
from tests.core.lift.samples import documents, tagged


@pytest.fixture(scope="module", params=[tagged, documents])
def trained(request):
    X, Y = request.param(120)
    return LIFTClassifier().fit(X, np.column_stack([Y, np.zeros(120)])).model_, X[:5]


def load(state, **arrays):
    return LIFTModel.from_state(State(state.meta, state.arrays | arrays))


def test_a_stored_model_gives_the_same_answers(trained):
    model, X = trained
    state, names = model.to_state(), range(model.n_classes)
    again = LIFTModel.from_state(State(json.loads(json.dumps(state.meta)), state.arrays))
    assert_array_equal(again.predict(X).probabilities, model.predict(X).probabilities)
    assert_array_equal(again.transform(X), model.transform(X))
    assert json.dumps(again.details([], names)) == json.dumps(model.details([], names))


def test_a_missing_extra_or_misshapen_array_is_refused(trained):
    state = trained[0].to_state()
    for name, array in state.arrays.items():
        wrong = [array[:-1], np.concatenate([array, array[-1:]]), array[None], array.astype(np.float16)]
        for other in wrong + ([array * np.nan] if array.dtype.kind == "f" else []):
            with pytest.raises(InvalidModelError):
                load(state, **{name: other})
        with pytest.raises(InvalidModelError, match="missing"):
            LIFTModel.from_state(State(state.meta, {k: v for k, v in state.arrays.items() if k != name}))
    with pytest.raises(InvalidModelError, match="no part"):
        load(state, stray=np.zeros(1))


def paths(meta):
    for key, value in meta.items():
        yield (key,)
        if isinstance(value, dict):
            yield from ((key, *rest) for rest in paths(value))


def test_damaged_meta_is_refused(trained):
    state = trained[0].to_state()
    for *parents, key in paths(state.meta):
        for value in ("absent", None, [], 1, not trained[0].scaler.sparse):
            part = meta = copy.deepcopy(state.meta)
            for parent in parents:
                part = part[parent]
            part[key] = value
            if value == "absent":
                del part[key]
            with pytest.raises(InvalidModelError):
                LIFTModel.from_state(State(meta, state.arrays))


def test_any_value_is_refused_or_harmless(trained):
    model, X = trained
    state = model.to_state()
    for name, array in state.arrays.items():
        if array.dtype == bool:
            continue
        limits = np.finfo(array.dtype) if array.dtype.kind == "f" else np.iinfo(array.dtype)
        for value in (limits.min, -1, 0, 1, 10**9, limits.max):
            for place in (0, 1 % array.size, -1, slice(None)):
                changed = array.copy()
                changed.flat[place] = value
                try:
                    other = load(state, **{name: changed})
                except InvalidModelError:
                    continue
                is_index = name.endswith(("starts", "columns", "pool.centres"))
                assert not is_index or value in (0, 1), (name, value)
                names = range(model.n_classes)
                assert np.isfinite(other.predict(X).probabilities).all(), (name, value)
                assert np.isfinite(other.transform(X)).all(), (name, value)
                assert other.transform(X, 0).shape[1] == len(other.feature_names(names, 0))
                json.dumps(other.details([], names), allow_nan=False)


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("labels.counts", 2, 0),
        ("labels.counts", 0, -1),
        ("labels.gammas", 1, 1.0),
        ("labels.slope", 0, -1),
        ("labels.thresholds", 0, 1.5),
    ],
)
def test_facts_that_cannot_be_true_are_refused(trained, name, place, value):
    state = trained[0].to_state()
    changed = state.arrays[name].copy()
    changed.flat[place] = value
    with pytest.raises(InvalidModelError):
        load(state, **{name: changed})
