"""Transform and predict, into memory or into a file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from lowfold_service.client import outputs, resources
from lowfold_service.client.batches import Batches, count_rows
from lowfold_service.client.flow import Document, Flow, Session, blocking
from lowfold_service.client.rows import ARROW, JSON, NPY

if TYPE_CHECKING:
    from lowfold.arrays import Array

Output: TypeAlias = str | os.PathLike[str] | IO[bytes]

_JSON_ROWS = 100  # Up to here, a prediction is quicker as JSON than as Arrow.
_USUAL_ROW_VALUES = 50  # A sparse row may hold no more, however many columns there are.


@dataclass(frozen=True, eq=False)
class Features:
    model_id: str
    features: "Array"
    """Rows by the card's `feature_names`."""
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class Predictions:
    model_id: str
    labels: list[Any]
    """A class, or a list of labels, for each row."""
    classes: list[Any]
    probabilities: "Array"
    """Rows by `classes`."""
    warnings: list[str]


@dataclass(frozen=True)
class Written:
    model_id: str
    rows: int
    warnings: list[str]


def transform(
    session: Session, model: str | Document, X: Any, *, label: Any = None, missing: str | None = None
) -> Flow[Features]:
    """The learned features of each row. For a multi-label model, `label` gives one label's alone."""
    from lowfold_service.client import answers

    parts: list[Array] = []
    query = {"label": label, "missing": missing}
    batches = Batches(session, model, "transform", query, NPY, answers.read_npy, parts.append)
    yield from batches.run(X)
    features = answers.stack(parts) if len(parts) == 1 else (yield from blocking(answers.stack, parts))
    return Features(batches.model_id, features, batches.warnings)


def predict(
    session: Session, model: str | Document, X: Any, *, top_k: int | None = None, missing: str | None = None
) -> Flow[Predictions]:
    """Each row's class or labels, with probabilities. `top_k` gives exactly k labels a row."""
    from lowfold_service.client import answers

    parts: list[answers.Predicted] = []
    few = count_rows(X) <= _JSON_ROWS
    accept, decode = (JSON, answers.Predicted.of_json) if few else (ARROW, answers.Predicted.of_arrow)
    query = {"top_k": top_k, "missing": missing}
    batches = Batches(session, model, "predict", query, accept, decode, parts.append)
    yield from batches.run(X)
    whole = parts[0] if len(parts) == 1 else (yield from blocking(answers.Predicted.join, parts))
    return Predictions(batches.model_id, whole.labels, whole.classes, whole.probabilities, batches.warnings)


def transform_to(
    session: Session,
    model: str | Document,
    X: Any,
    output: Output,
    *,
    format: str | None = None,
    label: Any = None,
    missing: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> Flow[Written]:
    """`transform` into a file, a piece at a time. `progress` is called with the number of rows done."""
    query = {"label": label, "missing": missing}
    return _into_file(session, model, "transform", query, X, output, format, progress)


def predict_to(
    session: Session,
    model: str | Document,
    X: Any,
    output: Output,
    *,
    format: str | None = None,
    top_k: int | None = None,
    missing: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> Flow[Written]:
    """`predict` into a file, a piece at a time. `progress` is called with the number of rows done."""
    query = {"top_k": top_k, "missing": missing}
    return _into_file(session, model, "predict", query, X, output, format, progress)


def _into_file(
    session: Session,
    model: str | Document,
    operation: str,
    query: dict[str, Any],
    X: Any,
    output: Output,
    format: str | None,
    progress: Callable[[int], object] | None,
) -> Flow[Written]:
    form = outputs.choose_format(output, format)
    outputs.refuse_same_file(X, output)
    card = yield from resources.model(session, model)
    # The wider the answer, the smaller the requests, so that each answer stays of bounded size too.
    width = card["n_outputs" if operation == "transform" else "n_classes"]
    width /= card["n_classes"] if query.get("label") is not None else 1
    share = min(1, min(card["n_columns"], _USUAL_ROW_VALUES) / max(1, width))
    session = session._replace(request_bytes=int(session.request_bytes * share))
    with outputs.open_output(output) as file, form.writer(file) as write:

        def deliver(answer: Any) -> None:
            write(answer)
            if progress:
                progress(batches.rows)

        batches = Batches(session, card, operation, query, form.accept, form.decode, deliver)
        yield from batches.run(X)
    return Written(batches.model_id, batches.rows, batches.warnings)
