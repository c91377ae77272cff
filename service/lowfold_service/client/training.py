"""The operations that send labelled rows, and waiting for a job."""

import json
import math
import os
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lowfold_service.client import resources
from lowfold_service.client.errors import (
    InvalidInputError,
    JobFailedError,
    LowfoldError,
    UnreachableError,
    WaitTimeoutError,
)
from lowfold_service.client.flow import Document, Flow, Session, blocking, document, model_path, segment
from lowfold_service.client.rows import File, as_rows, is_frame, plain_value

_COLUMN_FIELDS = ("target", "ignore", "features", "categorical")
_LONG_POLL_SECONDS = 20
_PROGRESS_SECONDS = 0.2
_OUTAGE_SECONDS = 60  # Jobs outlive a restart of the server, so waiting for them does too.


def _form_part(
    cleanup: ExitStack, X: Any, y: Any, label_names: Sequence[Any] | None, target: Sequence[str] = ()
) -> Flow[tuple[Any, list[str] | None]]:
    """Rows as a form's file, and the columns of it that hold `y`, if any do."""
    if y is None:
        rows, columns = (yield from blocking(as_rows, X, cleanup)), None
    else:
        from lowfold_service.client.labelled import with_target

        rows, columns = yield from blocking(with_target, X, y, label_names, target)
    if isinstance(rows, File):
        return rows.part(cleanup), columns
    return ("data", (yield from blocking(rows.encode)), rows.media_type), columns


def _labels_part(labels: str | os.PathLike[str] | None) -> dict[str, Any]:
    return {} if labels is None else {"labels": ("labels.xml", Path(labels).read_bytes())}


def _is_multilabel(y: Any, fields: dict[str, Any]) -> bool:
    if y is not None:
        shape = list(getattr(y, "shape", ()))
        if len(shape) == 2:
            return shape[1] > 1
        first = next((value for value in y if value is not None), None)
        return "label_separator" in fields or (hasattr(first, "__len__") and not isinstance(first, str))
    names = fields.get("target", [])
    return "label_separator" in fields or len(names) > 1 or any("*" in name for name in names)


def _column_names(given: Any) -> list[str]:
    """One name or several, as text. A frame's may be numbers."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(map(str, given if several else [given]))


def submit(
    session: Session,
    /,
    X: Any = None,
    y: Any = None,
    *,
    algorithm: str | None = None,
    validation: Any = None,
    label_names: Sequence[Any] | None = None,
    labels: str | os.PathLike[str] | None = None,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Flow[Document]:
    """Start a training job, and return it at once.

    Parameters
    ----------
    X : path, data frame, array, sparse matrix, or list of rows or records
    y : classes, lists of labels, or a 0/1 matrix, optional
        Without it, `target` names the columns of X that hold the target.
    algorithm : str, optional
        By default "lift" if the arguments describe several labels a row, or else "mmi".
    validation : bool, data like X, or a tuple (X, y), optional
    label_names : list, optional
        Names for the columns of a 0/1 matrix.
    labels : path, optional
        Mulan's XML, which names the labels of an ARFF file.
    idempotency_key : str, optional
        By default a new one, which makes this call's own retries safe.
    **fields
        The other fields of POST /jobs, such as `params`, `target`, `ignore`, `name` and `dataset_id`.
    """
    fields = {name: value for name, value in fields.items() if value is not None}
    fields |= {name: _column_names(fields[name]) for name in _COLUMN_FIELDS if name in fields}
    if y is not None and "target" in fields:
        raise InvalidInputError("Give `y` or `target`, not both.")
    fields["algorithm"] = algorithm or ("lift" if labels or _is_multilabel(y, fields) else "mmi")
    with ExitStack() as cleanup:
        files = _labels_part(labels)
        columns = None
        if X is not None:
            files["file"], columns = yield from _form_part(cleanup, X, y, label_names)
        if columns:
            fields["target"] = columns
        if isinstance(validation, bool):
            fields["validation"] = validation
        elif validation is not None:
            held_X, held_y = validation if isinstance(validation, tuple) else (validation, None)
            files["validation"], _ = yield from _form_part(
                cleanup, held_X, held_y, label_names, columns or ()
            )
        # As parts without a file name, so that the body is a form even when it has no file.
        parts = [(name, (None, _field_text(value))) for name, value in fields.items() if value != []]
        headers = {"idempotency-key": idempotency_key or secrets.token_hex(16)}
        return (
            yield from document(session, "POST", "/jobs", headers=headers, files=[*parts, *files.items()])
        )


def _field_text(value: Any) -> bytes:
    """Not by orjson, which would turn an infinite parameter into null."""
    text = value if isinstance(value, str) else json.dumps(value, default=plain_value)
    return text.encode(errors="replace")


def wait(
    session: Session,
    job: str | Document,
    *,
    timeout: float | None = None,
    progress: Callable[[Document], object] | None = None,
) -> Flow[Document]:
    """Wait for a job to succeed, and return its model's card. `progress` is called with the job."""
    path = f"/jobs/{segment(job)}"
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    poll = min(
        _PROGRESS_SECONDS if progress else _LONG_POLL_SECONDS,
        (session.extensions["timeout"]["read"] or math.inf) / 2,
    )
    patient_until = 0.0
    while True:
        seconds = max(0, min(poll, deadline - time.monotonic()))
        try:
            job = yield from document(session, "GET", path, {"wait": f"{seconds:.3f}"})
        except LowfoldError as error:
            passing = isinstance(error, UnreachableError) or error.status in (502, 503, 504)
            if not passing or time.monotonic() > min(patient_until, deadline):
                raise
            yield _PROGRESS_SECONDS
            continue
        patient_until = time.monotonic() + seconds + _OUTAGE_SECONDS
        if progress:
            progress(job)
        if job["status"] == "succeeded":
            return (yield from resources.model(session, job))
        if job["status"] not in ("queued", "running") or time.monotonic() >= deadline:
            raise _without_model(job)


def _without_model(job: Document) -> LowfoldError:
    error: JobFailedError | WaitTimeoutError
    if job["status"] == "failed":
        error = JobFailedError(f"The job {job['id']} failed: {job['error']}")
    elif job["status"] == "cancelled":
        error = JobFailedError(f"The job {job['id']} was cancelled.")
    else:
        error = WaitTimeoutError(f"The job {job['id']} is still {job['status']}.")
    error.job = job
    return error


def train(
    session: Session,
    /,
    X: Any = None,
    y: Any = None,
    *,
    timeout: float | None = None,
    progress: Callable[[Document], object] | None = None,
    **options: Any,
) -> Flow[Document]:
    """`submit`, then `wait`. Returns the model's card."""
    job = yield from submit(session, X, y, **options)
    return (yield from wait(session, job, timeout=timeout, progress=progress))


def upload(
    session: Session,
    X: Any,
    y: Any = None,
    *,
    name: str | None = None,
    label_names: Sequence[Any] | None = None,
    labels: str | os.PathLike[str] | None = None,
) -> Flow[Document]:
    """Store a data set, to train on many times by its `dataset_id`."""
    with ExitStack() as cleanup:
        part, _ = yield from _form_part(cleanup, X, y, label_names)
        files = {"file": part, **_labels_part(labels)}
        return (
            yield from document(session, "POST", "/datasets", {"name": name}, repeatable=False, files=files)
        )


def evaluate(
    session: Session,
    model: str | Document,
    X: Any,
    y: Any = None,
    *,
    label_names: Sequence[Any] | None = None,
    missing: str | None = None,
) -> Flow[Document]:
    """Score a model on rows with a target. They go in one request, since scores such as AUC do not add up."""
    target: list[str] = []
    if y is not None and is_frame(X):  # Then y becomes a column, under the name that the model looks for.
        model = yield from resources.model(session, model)
        target = model.get("target") or ["y"]
    path = f"{model_path(model)}/evaluate"
    with ExitStack() as cleanup:
        part, _ = yield from _form_part(cleanup, X, y, label_names, target)
        return (yield from document(session, "POST", path, {"missing": missing}, files={"file": part}))
