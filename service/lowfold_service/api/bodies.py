"""Describes, for OpenAPI, the bodies that routes read and write as raw bytes."""

from typing import Any

import msgspec
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, create_model

from lowfold.algorithm import Label
from lowfold.catalogue import ALGORITHMS
from lowfold.evaluation import Evaluation
from lowfold_service.api.submission import REQUEST_MODELS
from lowfold_service.readers import MEDIA_TYPES
from lowfold_service.serving.answers import ANSWER_TYPES, JSON
from lowfold_service.serving.open_inference import InferRequest

REFERENCE = "#/components/schemas/{}"
_BINARY = {"type": "string", "format": "binary"}
_MODEL_HEADERS = {
    "Lowfold-Model-Id": {"description": "The model that answered.", "schema": {"type": "string"}},
    "Lowfold-Warnings": {
        "description": "The warnings as a JSON array, if any.",
        "schema": {"type": "string"},
    },
}

Cell = float | str | bool | list[float] | list[str] | None


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SparseRows(_Closed):
    """A compressed sparse row matrix, as SciPy lays it out."""

    shape: tuple[NonNegativeInt, NonNegativeInt]
    indptr: list[NonNegativeInt]
    indices: list[NonNegativeInt]
    data: list[float]


AnyRows = list[list[Cell]] | list[dict[str, Cell]] | SparseRows


class Rows(_Closed):
    X: AnyRows = Field(
        description="Objects matched by column name, or arrays in the order of the card's `columns`."
    )


class LabelledRows(Rows):
    y: list[Label | list[Label] | None] | None = Field(
        None, description="A class, or a list of labels, for each row. Null is a row without a target."
    )
    Y: list[list[int]] | SparseRows | None = Field(
        None, description="Labels as a 0/1 matrix, instead of `y`."
    )
    label_names: list[Label] | None = Field(None, description="Names for the columns of `Y`.")
    columns: list[str] | None = Field(
        None, description="Names for the columns of `X`, if its rows are arrays."
    )


class _Answer(BaseModel):
    model_id: str
    warnings: list[str] = Field(description="Such as categories not seen in training.")


class Features(_Answer):
    features: list[list[float]]


class Predictions(_Answer):
    labels: list[Label] | list[list[Label]] = Field(description="A class, or a list of labels, for each row.")
    classes: list[Label]
    probabilities: list[list[float]] = Field(description="Rows by `classes`.")


class Evaluated(Evaluation, _Answer):
    pass


_JOB_BODIES = {
    name: create_model(
        f"{name.upper()}Job",
        __base__=(request, LabelledRows),
        X=(AnyRows | None, Field(None, description="The training rows: arrays, objects or a sparse matrix.")),
        validation=(
            bool | LabelledRows,
            Field(True, description="Score on a split, on these rows, or not at all."),
        ),
    )
    for name, request in REQUEST_MODELS.items()
}
_EXAMPLE_ROWS = [
    [1.0, 2.1, 0.3],
    [1.2, 1.9, 0.1],
    [0.9, 2.2, 0.2],
    [3.1, 0.2, 1.9],
    [2.9, 0.4, 2.2],
    [3.3, 0.1, 2.0],
]
_EXAMPLE_CLASSES = ["cotton"] * 3 + ["soil"] * 3
_EXAMPLE_LABELS = [["calm"], ["calm", "sad"], ["calm"], ["loud"], ["loud", "sad"], []]

described: list[type[BaseModel]] = []
"""The models that the functions below have referred to, which FastAPI does not know of."""


def reference(model: type[BaseModel]) -> dict[str, str]:
    if model not in described:
        described.append(model)
    return {"$ref": REFERENCE.format(model.__name__)}


def protocol_schemas() -> dict[str, Any]:
    return msgspec.json.schema_components([InferRequest], ref_template=REFERENCE.format("{name}"))[1]


def _request(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def _files(*media_types: str) -> dict[str, Any]:
    return {media: {"schema": _BINARY} for media in media_types if media != JSON}


def _form(required: str, **fields: Any) -> dict[str, Any]:
    schema = {"type": "object", "required": [required], "properties": {"file": _BINARY, **fields}}
    return {"multipart/form-data": {"schema": schema}}


def _table(rows: type[Rows], example: dict[str, Any], **fields: Any) -> dict[str, Any]:
    as_json = {JSON: {"schema": reference(rows), "example": example}}
    return _request(as_json | _files(*MEDIA_TYPES) | _form("file", **fields))


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    return _request({JSON: {"schema": reference(model)}})


def binary(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": _files(*media_types)}}


def events(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    data = {
        "type": "string",
        "contentMediaType": JSON,
        "contentSchema": {"$ref": REFERENCE.format(model.__name__)},
    }
    event = {"type": "object", "properties": {"data": data}}
    return {200: {"content": {"text/event-stream": {"schema": event}}}}


def model_file() -> dict[str, Any]:
    return _request(_files("application/octet-stream") | _form("file"))


def dataset() -> dict[str, Any]:
    labels = _BINARY | {"description": "Mulan's XML, naming the labels of an ARFF file."}
    return _table(LabelledRows, {"X": _EXAMPLE_ROWS, "y": _EXAMPLE_CLASSES}, labels=labels)


def job() -> dict[str, Any]:
    from_json = {
        "schema": {"oneOf": [reference(model) for model in _JOB_BODIES.values()]},
        "examples": {name: {"value": _job_example(name)} for name in _JOB_BODIES},
    }
    options = next(iter(REQUEST_MODELS.values())).model_fields
    fields = {
        name: {"type": "string", "description": field.description or ""} for name, field in options.items()
    }
    fields["algorithm"]["description"] = f"One of {', '.join(REQUEST_MODELS)}."
    fields["params"]["description"] = "The algorithm's parameters, as a JSON object."
    fields["validation"]["description"] = "true, false, or a file of validation rows."
    fields["labels"] = _BINARY | {"description": "Mulan's XML, naming the labels of an ARFF file."}
    return _request({JSON: from_json} | _form("algorithm", **fields))


def _job_example(name: str) -> dict[str, Any]:
    y = _EXAMPLE_LABELS if ALGORITHMS[name].multilabel else _EXAMPLE_CLASSES
    return {"algorithm": name, "params": {"random_state": 0}, "X": _EXAMPLE_ROWS, "y": y}


def _answering(answer: type[BaseModel], request: dict[str, Any], *other_types: str) -> dict[str, Any]:
    """Keyword arguments for the decorator of a route that answers with a model."""
    responses = {200: {"headers": _MODEL_HEADERS, "content": _files(*other_types)}}
    return {"response_model": answer, "responses": responses, "openapi_extra": request}


def inference(answer: type[BaseModel]) -> dict[str, Any]:
    return _answering(answer, _table(Rows, {"X": _EXAMPLE_ROWS[:1]}), *ANSWER_TYPES)


def evaluation() -> dict[str, Any]:
    return _answering(Evaluated, _table(LabelledRows, {"X": _EXAMPLE_ROWS, "y": _EXAMPLE_CLASSES}))


def open_inference(answer: type[BaseModel]) -> dict[str, Any]:
    example = {"inputs": [{"name": "X", "datatype": "FP64", "shape": [1, 3], "data": _EXAMPLE_ROWS[0]}]}
    as_json = {JSON: {"schema": {"$ref": REFERENCE.format(InferRequest.__name__)}, "example": example}}
    return _answering(
        answer, _request(as_json | _files("application/octet-stream")), "application/octet-stream"
    )
