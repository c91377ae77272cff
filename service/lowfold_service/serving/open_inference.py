"""Requests, answers and model metadata of the Open Inference Protocol."""

from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
import pyarrow as pa

from lowfold.arrays import Array
from lowfold.data import Table
from lowfold.data.columns import Embedding, Tags
from lowfold.errors import InputError
from lowfold.limits import Limits
from lowfold.model import Missing, Model
from lowfold_service.readers.reading import checked
from lowfold_service.readers.source import Context
from lowfold_service.serving.answers import dump_json, label_lists_as_text
from lowfold_service.serving.cache import Served
from lowfold_service.serving.inference import check_features_size, check_prediction_size
from lowfold_service.serving.tensors import InputTensor, read_tensors, write_tensor

OutputName = Literal["features", "labels", "probabilities"]


class OutputParameters(msgspec.Struct, forbid_unknown_fields=True):
    binary_data: bool | None = None


class RequestedOutput(msgspec.Struct, forbid_unknown_fields=True):
    name: OutputName
    parameters: OutputParameters | None = None


class InferParameters(msgspec.Struct):
    """Other parameters are ignored, since clients add their own."""

    binary_data_output: bool = False
    top_k: int | None = None
    label: str | int | None = None
    missing: Missing | None = None


class InferRequest(msgspec.Struct, forbid_unknown_fields=True):
    inputs: Annotated[list[InputTensor], msgspec.Meta(min_length=1)]
    outputs: Annotated[list[RequestedOutput], msgspec.Meta(max_length=3)] | None = None
    id: str | None = None
    parameters: InferParameters | None = None
    model_name: str | None = None  # Sent by the kserve client. The URL decides.
    model_version: str | None = None


class InferAnswer(NamedTuple):
    body: bytes
    warnings: list[str]
    json_length: int | None  # Set when binary data follows the JSON.


_decoder = msgspec.json.Decoder(InferRequest)
_ALL_OUTPUTS = [RequestedOutput(name) for name in get_args(OutputName)]


def read_request(
    model: Model, body: bytes, json_length: int | None, limits: Limits
) -> tuple[InferRequest, Table]:
    view = memoryview(body)
    split = len(body) if json_length is None else json_length
    try:
        request = _decoder.decode(view[:split])
        rows = _table(model, read_tensors(request.inputs, view[split:]))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"The inference request is wrong: {error}") from None
    return request, checked(rows, Context(limits, model.schema))


def _table(model: Model, tensors: dict[str, Array]) -> Table:
    """One numeric tensor holds whole rows. Otherwise each tensor is a named column."""
    (name, first), *others = tensors.items()
    if not others and first.dtype != object and name not in model.schema.columns[:1]:
        return Table.of(first.reshape(-1, first.shape[-1]))
    if any(len(values) != len(first) for values in tensors.values()):
        raise InputError("The inputs differ in their number of rows.")
    schema = model.schema
    lists = {
        schema.columns[i] for i, kind in schema.layout.special.items() if isinstance(kind, Embedding | Tags)
    }
    columns = {
        name: _column(values, name in lists or values.size > len(values)) for name, values in tensors.items()
    }
    return Table.of(pa.table(columns))


def _column(values: Array, is_list: bool) -> pa.Array:
    """A column of lists (an embedding, or tags) is a tensor with a row for each list."""
    flat = pa.array(values.ravel())
    return pa.FixedSizeListArray.from_arrays(flat, len(flat) // len(values)) if is_list else flat


def infer(served: Served, name: str, request: InferRequest, rows: Table, limits: Limits) -> InferAnswer:
    model, options = served.model, request.parameters or InferParameters()
    wanted = request.outputs or _ALL_OUTPUTS
    outputs, warnings = _compute(model, rows, {output.name for output in wanted}, options, limits)
    heads, tails = [], []
    for output in wanted:
        chosen = output.parameters.binary_data if output.parameters else None
        binary = options.binary_data_output if chosen is None else chosen
        head, tail = write_tensor(output.name, *outputs[output.name], binary)
        heads.append(head)
        tails.append(tail)
    answer = {"model_name": name, "model_version": served.id, "outputs": heads}
    text = dump_json(answer if request.id is None else answer | {"id": request.id})
    return InferAnswer(b"".join([text, *tails]), warnings, len(text) if any(tails) else None)


def _compute(
    model: Model, rows: Table, names: set[OutputName], options: InferParameters, limits: Limits
) -> tuple[dict[str, tuple[str, Any]], list[str]]:
    """Each output's datatype and values, and the warnings."""
    label = model.label_index(options.label)
    if "features" in names:
        check_features_size(model, rows, label, limits)
    if predicts := names != {"features"}:
        check_prediction_size(model, rows, limits)
    X, warnings = model.schema.encode(rows, options.missing)
    outputs: dict[str, tuple[str, Any]] = {}
    if "features" in names:
        outputs["features"] = "FP64", model.features(X, label)
    if predicts:
        prediction = model.prediction(X, options.top_k)
        labels = (
            label_lists_as_text(model, prediction) if model.target.multilabel else model.labels(prediction)
        )
        outputs["labels"] = _label_datatype(model), labels
        outputs["probabilities"] = "FP64", prediction.probabilities
    return outputs, warnings


def _label_datatype(model: Model) -> str:
    if model.target.multilabel:
        return "BYTES"
    return {str: "BYTES", bool: "BOOL", int: "INT64", float: "FP64"}[type(model.classes[0])]


def metadata(served: Served, name: str) -> dict[str, Any]:
    model = served.model
    return {
        "name": name,
        "platform": f"lowfold_{model.algorithm.name}",
        "inputs": _describe_inputs(model),
        "outputs": [
            {"name": "features", "datatype": "FP64", "shape": [-1, len(model.feature_names())]},
            {"name": "labels", "datatype": _label_datatype(model), "shape": [-1]},
            {"name": "probabilities", "datatype": "FP64", "shape": [-1, len(model.classes)]},
        ],
    }


def _describe_inputs(model: Model) -> list[dict[str, Any]]:
    columns = model.schema.describe()
    if all(column["type"] == "number" for column in columns):
        return [{"name": "X", "datatype": "FP64", "shape": [-1, model.schema.n_features]}]
    return [_describe_column(column) for column in columns]


def _describe_column(column: dict[str, Any]) -> dict[str, Any]:
    datatype = {"category": "BYTES", "tags": "BYTES", "boolean": "BOOL"}.get(column["type"], "FP64")
    shape = [-1, column.get("size", -1)] if column["type"] in ("embedding", "tags") else [-1]
    return {"name": column["name"], "datatype": datatype, "shape": shape}
