"""Completes FastAPI's OpenAPI document with raw bodies, errors and keys."""

import json
from functools import cache
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from lowfold_service.api import bodies, problems
from lowfold_service.api.access import Role, needed_role

_KEY = {
    "type": "http",
    "scheme": "bearer",
    "description": "Needed when the server has keys. A predict-only key reaches only inference.",
}


def install(app: FastAPI) -> None:
    generated = app.openapi
    app.openapi = cache(lambda: _complete(generated()))  # type: ignore[method-assign]


def as_text(app: FastAPI) -> str:
    """The contents of openapi/openapi.json."""
    return json.dumps(app.openapi(), indent=1) + "\n"


def _complete(document: dict[str, Any]) -> dict[str, Any]:
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"].pop("422", None)
            for status, response in operation["responses"].items():
                response["description"] = HTTPStatus(int(status)).phrase
            operation["responses"] |= _errors(path)
            if needed_role(method.upper(), path) is not Role.PUBLIC:
                operation["security"] = [{"key": []}]
    _, extra = models_json_schema(
        [(model, "validation") for model in bodies.described], ref_template=bodies.REFERENCE.format("{model}")
    )
    schemas = document["components"]["schemas"] | extra["$defs"] | bodies.protocol_schemas()
    unused = "HTTPValidationError", "ValidationError"
    document["components"] = {
        "schemas": {name: schemas[name] for name in sorted(schemas) if name not in unused},
        "securitySchemes": {"key": _KEY},
    }
    return document


def _errors(path: str) -> dict[str, Any]:
    media, model = problems.form_for(path)
    content = {media: {"schema": bodies.reference(model)}}
    return {
        "4XX": {"description": "A mistake in the request.", "content": content},
        "5XX": {"description": "A fault of the server or its storage.", "content": content},
    }
