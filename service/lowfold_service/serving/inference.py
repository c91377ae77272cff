"""One inference call, from a table of rows to the bytes of the answer."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from lowfold.data import Table
from lowfold.errors import LimitError
from lowfold.limits import Limits
from lowfold.model import Missing, Model
from lowfold_service.serving.answers import write_features, write_prediction
from lowfold_service.serving.cache import Served


class RowOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    missing: Missing | None = Field(
        None,
        description="`impute` also fills gaps in columns that had none in training. Default: the job's.",
    )


class TransformOptions(RowOptions):
    label: str | None = Field(None, description="Multi-label models: give this label's features alone.")


class PredictOptions(RowOptions):
    top_k: int | None = Field(
        None, ge=1, description="Multi-label models: give exactly this many labels a row."
    )


class Answer(NamedTuple):
    body: bytes
    warnings: list[str]


def transform(served: Served, rows: Table, options: TransformOptions, media: str, limits: Limits) -> Answer:
    model = served.model
    label = model.label_index(options.label)
    check_features_size(model, rows, label, limits)
    X, warnings = model.schema.encode(rows, options.missing)
    return Answer(write_features(served, model.features(X, label), label, warnings, media), warnings)


def predict(served: Served, rows: Table, options: PredictOptions, media: str, limits: Limits) -> Answer:
    model = served.model
    check_prediction_size(model, rows, limits)
    X, warnings = model.schema.encode(rows, options.missing)
    return Answer(write_prediction(served, model.prediction(X, options.top_k), warnings, media), warnings)


def check_features_size(model: Model, rows: Table, label: int | None, limits: Limits) -> None:
    narrower = (
        ", or ask for one label's features with ?label=" if model.target.multilabel and label is None else ""
    )
    _check_size(rows.n_rows, len(model.feature_names(label)), limits, narrower)


def check_prediction_size(model: Model, rows: Table, limits: Limits) -> None:
    _check_size(rows.n_rows, len(model.classes), limits)


def _check_size(rows: int, columns: int, limits: Limits, remedy: str = "") -> None:
    if rows * columns > limits.max_answer_values:
        raise LimitError(
            f"The answer would hold {rows:,} rows of {columns:,} values, above the limit of "
            f"{limits.max_answer_values:,} values (LOWFOLD_MAX_ANSWER_VALUES). "
            f"Send at most {limits.max_answer_values // columns:,} rows a call{remedy}."
        )
