"""A fitted transform as an ONNX graph of standard operators, in float64."""

import json
from collections.abc import Sequence

from lowfold.arrays import Array
from lowfold.mmi.model import MMIModel

OPSET = 13  # Old enough for most runtimes.
INPUT_NOTE = (
    "One row per example, with the encoded columns that the metadata entry `columns` lists, in that order. "
    "The caller encodes categorical columns and fills gaps, as the model card's `encoding` describes."
)

Step = tuple[str, list[str], str]  # An operator, its inputs and its output.


def to_onnx(model: MMIModel, columns: Sequence[str]) -> bytes:
    """The graph takes "X" (rows, encoded columns) and gives "features" (rows, components)."""
    from onnx import TensorProto, helper, numpy_helper

    steps, constants = _steps(model)
    names = model.feature_names([])
    graph = helper.make_graph(
        [helper.make_node(operator, inputs, [output]) for operator, inputs, output in steps],
        "mmi_transform",
        [helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["rows", len(columns)], INPUT_NOTE)],
        [helper.make_tensor_value_info("features", TensorProto.DOUBLE, ["rows", len(names)])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    proto = helper.make_model_gen_version(
        graph, producer_name="lowfold", opset_imports=[helper.make_opsetid("", OPSET)]
    )
    helper.set_model_props(proto, {"columns": json.dumps(list(columns)), "features": json.dumps(names)})
    return proto.SerializeToString()


def _steps(model: MMIModel) -> tuple[list[Step], dict[str, Array]]:
    mapping, units = model.mapping, model.mapping.units
    constants = {"mean": mapping.mean, "weights": mapping.weights}
    steps: list[Step] = [
        ("Sub", ["X", "mean"], "centred"),
        ("MatMul", ["centred", "weights"], "linear" if units else "features"),
    ]
    if units is None:
        return steps, constants
    slopes, biases = units.exponents
    constants |= {"basis": units.basis, "slopes": slopes, "biases": biases, "unit_weights": units.weights}
    steps += [
        ("MatMul", ["centred", "basis"], "u"),
        ("MatMul", ["u", "slopes"], "products"),
        ("Add", ["products", "biases"], "exponents"),
        ("Softmax", ["exponents"], "responses"),
        ("MatMul", ["responses", "unit_weights"], "bend"),
        ("Add", ["linear", "bend"], "features"),
    ]
    return steps, constants
