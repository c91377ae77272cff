"""From the body of POST /jobs to an accepted job."""

import json
import re
from typing import Any, Literal

from pydantic import Field, ValidationError, create_model

from lowfold.algorithm import Algorithm
from lowfold.catalogue import ALGORITHMS
from lowfold.data import Table
from lowfold.errors import InputError
from lowfold.limits import Limits
from lowfold.training import TrainingOptions, TrainingSpec, check
from lowfold_service.api import problems
from lowfold_service.api.call import Services
from lowfold_service.api.uploads import Upload
from lowfold_service.jobs import Job
from lowfold_service.readers import read_job, read_table

_JSON_FIELDS = {"params", "validation", "validation_fraction"}
_LIST_FIELDS = {"target", "ignore", "features", "categorical"}
_JSON_LIST = re.compile(r'\[\s*("|]$)')
_DATA_KEYS = ("X", "y", "Y", "label_names", "columns")


class JobRequest(TrainingOptions):
    dataset_id: str | None = Field(
        None, description="Train on this stored data set instead of on data sent here."
    )
    validation_dataset_id: str | None = Field(
        None, description="Score on this data set instead of on a split."
    )


def _request_model(algorithm: Algorithm) -> type[JobRequest]:
    its_name: Any = Literal[algorithm.name]
    return create_model(
        f"{algorithm.name.upper()}JobRequest",
        __base__=JobRequest,
        algorithm=its_name,
        params=(algorithm.params, Field(default_factory=algorithm.params)),
    )


REQUEST_MODELS = {name: _request_model(algorithm) for name, algorithm in ALGORITHMS.items()}


def submit(services: Services, upload: Upload, is_form: bool, idempotency_key: str | None) -> Job:
    """Check all that can be known now, then store the job."""
    idempotency = (idempotency_key, upload.digest()) if idempotency_key else None
    if idempotency and (earlier := services.jobs.replay(idempotency)):
        return earlier
    settings = services.settings
    fields, sent, sent_validation = _read_form(upload, settings) if is_form else _read_json(upload, settings)
    request = _validate(fields)
    spec = TrainingSpec.model_validate(request.model_dump(exclude={"dataset_id", "validation_dataset_id"}))

    data = _one_of(sent, request.dataset_id, "dataset_id")
    validation = _one_of(sent_validation, request.validation_dataset_id, "validation_dataset_id")
    if data is None:
        raise InputError("The job has no data. Send `X` with `y`, a multipart `file`, or a `dataset_id`.")
    if validation is not None and not spec.validation:
        raise InputError("Validation is turned off, but validation data is given.")

    def table(source: Table | str) -> Table:
        return services.store.datasets.load(source) if isinstance(source, str) else source

    labelled = check(table(data), spec, None if validation is None else table(validation), settings)
    dropped = labelled.report["dropped_columns"]
    return services.jobs.submit(spec, data, validation, dropped_columns=dropped, idempotency=idempotency)


def _one_of(sent: Table | None, dataset_id: str | None, key: str) -> Table | str | None:
    if sent is not None and dataset_id is not None:
        raise InputError(f"Send the data or a `{key}`, not both.")
    return dataset_id if sent is None else sent


def _validate(fields: dict[str, Any]) -> JobRequest:
    name = fields.get("algorithm")
    if not isinstance(name, str) or name not in ALGORITHMS:
        raise InputError(f"algorithm: Must be one of {', '.join(ALGORITHMS)}.")
    model = REQUEST_MODELS[name]
    try:
        return model.model_validate_json(json.dumps(fields), strict=True)
    except ValidationError as error:
        allowed = {
            "": [*model.model_fields, *_DATA_KEYS],
            "params": list(ALGORITHMS[name].params.model_fields),
        }
        raise InputError(problems.describe(error.errors(), allowed)) from None


def _read_json(upload: Upload, limits: Limits) -> tuple[dict[str, Any], Table | None, Table | None]:
    try:
        return read_job(upload.file(), limits)
    except InputError as error:
        if "(byte 0)" not in str(error):
            raise
        raise InputError(
            "A job is JSON, or a form such as curl -F algorithm=mmi -F target=class -F file=@data.csv."
        ) from None


def _read_form(upload: Upload, limits: Limits) -> tuple[dict[str, Any], Table | None, Table | None]:
    labels_xml = upload.take_bytes("labels")
    if "params" in upload.files:
        upload.fields["params"] = [(upload.take_bytes("params") or b"").decode(errors="replace")]
    if upload.fields.get("label_separator") == [""]:
        raise InputError("`label_separator` is empty. curl -F drops a semicolon; use --form-string.")
    if "file" in upload.fields:
        raise InputError("`file` came as text. Send the file itself, such as with curl -F file=@data.csv.")
    if unknown := sorted(upload.files.keys() - {"file", "validation"}):
        raise InputError(f"Unknown file {unknown[0][:80]!r}; the files are file, validation and labels.")
    fields = {name: _form_value(name, texts) for name, texts in upload.fields.items()}
    _validate(fields)  # Before the files are read, which can take long.
    tables = {name: read_table(source, limits, labels_xml) for name, source in upload.files.items()}
    return fields, tables.get("file"), tables.get("validation")


def _form_value(name: str, texts: list[str]) -> Any:
    """A list is a repeated field or a JSON array."""
    if len(texts) > 1:
        return texts
    if name == "validation" and texts[0].lower() in ("true", "false"):
        return texts[0].lower() == "true"
    if name in _JSON_FIELDS or (name in _LIST_FIELDS and _JSON_LIST.match(texts[0])):
        try:
            return json.loads(texts[0])
        except (ValueError, RecursionError):
            raise InputError(f"The form field `{name}` is not valid JSON.") from None
    return texts if name in _LIST_FIELDS else texts[0]
