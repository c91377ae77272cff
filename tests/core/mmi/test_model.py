"""The fitted model as the server uses it: answers, stored state and ONNX."""

import json
from copy import deepcopy

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import softmax

from lowfold.errors import InputError, InvalidModelError
from lowfold.mmi import ALGORITHM
from lowfold.mmi.model import MMIModel
from lowfold.state import State
from tests.core.mmi.samples import rings

X = np.vstack([rings(40, seed=1)[0], 1000 * rings(4)[0]]) + 100


def test_the_transform_follows_its_equation(model):
    mapping, units = model.mapping, model.mapping.units
    expected = (X - mapping.mean) @ mapping.weights
    if units:
        distances = cdist((X - mapping.mean) @ units.basis, units.centres, "sqeuclidean")
        expected += softmax(-distances, axis=1) @ units.weights
    assert_allclose(model.transform(X), expected, atol=1e-8)
    assert_allclose(model.transform(csr_array(X)), expected, atol=1e-8)


def test_a_rows_answer_does_not_depend_on_its_batch(model):
    many = np.tile(X, (400, 1))
    assert_array_equal(model.transform(many)[-1:], model.transform(X[-1:]))
    assert_array_equal(model.predict(many).probabilities[3:4], model.predict(X[3:4]).probabilities)


def test_rows_of_the_wrong_width_never_reach_a_kernel(model):
    with pytest.raises(InputError, match="4 columns"):
        model.predict(X[:, :4])


def test_a_stored_model_gives_the_same_answers(model):
    state = model.to_state()
    stored = MMIModel.from_state(State(json.loads(json.dumps(state.meta)), deepcopy(state.arrays)))
    assert_array_equal(stored.transform(X), model.transform(X))
    assert_array_equal(stored.predict(X).probabilities, model.predict(X).probabilities)
    assert stored.details("abcde", [0, 1]) == model.details("abcde", [0, 1])


def with_arrays(state, **changes):
    arrays = state.arrays | changes
    return State(state.meta, {name: array for name, array in arrays.items() if array is not None})


def test_every_malformed_array_is_refused(model):
    state = model.to_state()
    for name, array in state.arrays.items():
        faults = [None, array[:0], array[None], array.astype(np.float16)]
        if array.dtype.kind == "f":
            faults += [np.full_like(array, np.nan), np.full_like(array, np.inf)]
        else:
            faults += [array - 1, array + 1]
        if name != "classifier.ranks":  # Its length is the number of neighbours.
            faults += [np.concatenate([array, array[:1]]), array[1:]]
        for fault in faults:
            with pytest.raises(InvalidModelError):
                MMIModel.from_state(with_arrays(state, **{name: fault}))
    with pytest.raises(InvalidModelError, match="no part"):
        MMIModel.from_state(with_arrays(state, extra=np.zeros(1)))


def test_every_malformed_setting_is_refused(model):
    state = model.to_state()
    for part, settings in state.meta.items():
        faults = [None, {}, settings | {"extra": 1}]
        faults += [
            settings | {name: value} for name in settings for value in (None, "x", [], -1, float("nan"))
        ]
        for fault in faults:
            with pytest.raises(InvalidModelError):
                MMIModel.from_state(State(state.meta | {part: fault}, state.arrays))


def test_extreme_values_are_refused_or_answered_safely(model):
    state = model.to_state()
    for name, array in state.arrays.items():
        largest = (np.finfo if array.dtype.kind == "f" else np.iinfo)(array.dtype).max
        for fault in (array[::-1], *(np.full_like(array, value) for value in (0, largest, -largest))):
            try:
                stored = MMIModel.from_state(with_arrays(state, **{name: fault}))
                answers = [stored.predict(rows).probabilities for rows in (X, csr_array(X))]
            except (InvalidModelError, InputError):
                continue
            assert_allclose(np.sum(answers, axis=2), 1, err_msg=name)


def test_onnxruntime_gives_the_same_features(model):
    columns = ["a", "b", "größe", 'kind="x"', "e,f"]
    graph = ALGORITHM.to_onnx(model, columns)
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    assert [(given.name, given.type) for given in session.get_inputs()] == [("X", "tensor(double)")]
    assert json.loads(session.get_modelmeta().custom_metadata_map["columns"]) == columns
    for rows in (X, X[:1]):
        assert_allclose(session.run(["features"], {"X": rows})[0], model.transform(rows), atol=1e-9)
