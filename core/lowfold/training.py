"""From a table to a model: choose the columns, fit on a split and score it, then fit on all rows."""

import time
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from lowfold.algorithm import Algorithm, Params, Progress, Shape
from lowfold.arrays import Array, Matrix
from lowfold.catalogue import ALGORITHMS
from lowfold.data import ColumnOptions, Labelled, Schema, Table, label
from lowfold.errors import InputError, LimitError
from lowfold.evaluation import count_distinct, evaluate, held_out_rows, prior_baseline
from lowfold.limits import GIB, Limits
from lowfold.model import Model
from lowfold.record import HeldOutMetrics, TrainingRecord

_VERSIONS = {name: version(name) for name in ("lowfold", "numpy", "scipy", "scikit-learn", "numba")}


class TrainingOptions(ColumnOptions):
    """What a job can say, whatever its algorithm."""

    name: str | None = Field(None, max_length=200, description="Shown in lists and on the card.")
    validation: bool = Field(True, description="Score the model on held-out rows before fitting on all.")
    validation_fraction: float = Field(0.2, gt=0, le=0.5, description="The share of rows held out.")


class TrainingSpec(TrainingOptions):
    algorithm: str
    params: dict[str, Any] = Field(default_factory=dict)


def check(table: Table, spec: TrainingSpec, validation: Table | None, limits: Limits) -> Labelled:
    """Raise every error that can be known without fitting."""
    algorithm, params = _algorithm(spec)
    data = label(table, spec, algorithm.multilabel, limits)
    algorithm.check(params, data.shape)
    if (needed := algorithm.fit_bytes(params, data.shape)) > limits.max_fit_bytes:
        raise LimitError(
            f"The fit would need about {needed / GIB:.3g} GiB, above the limit of "
            f"{limits.max_fit_bytes / GIB:.3g} GiB (LOWFOLD_MAX_FIT_BYTES). Send fewer rows or columns."
        )
    if validation is not None:
        _given_rows(validation, data, Schema.fit(data.features, spec))
    return data


def train(
    table: Table,
    spec: TrainingSpec,
    validation: Table | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda fraction, stage: None,
    n_jobs: int | None = None,
) -> Model:
    progress(0, "preparing")
    data = check(table, spec, None, limits or Limits())
    schema = Schema.fit(data.features, spec)
    X = schema.encode(data.features).X
    run = _Run(*_algorithm(spec), progress, n_jobs)

    metrics, note = None, None
    if validation is None and spec.validation:
        try:
            metrics, note = run.score_on_split(data, X, spec)
        except InputError as error:
            note = f"No held-out metrics: {error}"
    elif validation is None:
        note = "Validation was turned off."

    start = time.perf_counter()
    estimator = run.fit(X, data.y, "fitting", until=0.98 if validation is None else 0.7)
    seconds = time.perf_counter() - start
    if validation is not None:
        held = _given_rows(validation, data, schema)
        metrics = run.score(estimator, X, data.y, held, "validation_data", until=0.98)

    record = TrainingRecord(
        name=spec.name,
        params=run.params.model_dump(mode="json"),
        training_rows=X.shape[0],
        fit_seconds=seconds,
        data_report=data.report | schema.report,
        metrics=metrics,
        metrics_note=note,
        versions=_VERSIONS,
    )
    sample = run.algorithm.plot_sample(estimator, X, data.y)
    return Model(run.algorithm, schema, data.target, estimator.model_, record, sample)


def _algorithm(spec: TrainingSpec) -> tuple[Algorithm, Params]:
    algorithm = ALGORITHMS[spec.algorithm]
    return algorithm, algorithm.params.model_validate(spec.params)


class _HeldOut(NamedTuple):
    X: Matrix
    y: Any
    classes: list[Any]


def _given_rows(table: Table, data: Labelled, schema: Schema) -> _HeldOut:
    try:
        truth = data.target.read(table)
        return _HeldOut(schema.encode(table, "impute").X[truth.rows], truth.y, list(truth.classes))
    except InputError as error:
        raise InputError(f"In the validation data: {error}") from None


@dataclass
class _Run:
    """The fits of one job, which share its parameters and its progress bar."""

    algorithm: Algorithm
    params: Params
    progress: Progress
    n_jobs: int | None
    done: float = field(default=0, init=False)

    def estimator(self, phase: str, until: float) -> Any:
        """A new estimator, whose progress fills the bar from where it stands to `until`."""
        start, self.done = self.done, until
        self.progress(start, phase)

        def report(fraction: float, stage: str) -> None:
            self.progress(start + fraction * (until - start), f"{phase}: {stage}")

        return self.algorithm.estimator(**self.params.model_dump(), n_jobs=self.n_jobs, progress=report)

    def fit(self, X: Matrix, y: Any, phase: str, until: float) -> Any:
        return self.estimator(phase, until).fit(X, y)

    def score_on_split(
        self, data: Labelled, X: Matrix, spec: TrainingSpec
    ) -> tuple[HeldOutMetrics, str | None]:
        seed = self.params.model_dump().get("random_state") or 0
        mask = held_out_rows(X, data.y, data.groups, spec.validation_fraction, seed)
        if mask is None:
            raise InputError(
                "there are too few distinct rows or groups, or too few of a second class, to hold some out."
            )
        train_rows, test_rows = np.flatnonzero(~mask), np.flatnonzero(mask)
        schema, X_train = _fit_and_encode(data.features, train_rows, spec)
        y_train = data.y[train_rows]
        shape = Shape(len(train_rows), schema.n_features, X_train.size, data.shape.classes)
        self.algorithm.check(self.params, shape)
        X_test = schema.encode(data.features.take(test_rows), "impute").X
        held = _HeldOut(X_test, data.y[test_rows], list(data.target.classes))
        estimator = self.fit(X_train, y_train, "validating", until=0.35)
        metrics = self.score(estimator, X_train, y_train, held, "split", until=0.55)
        return metrics, _caveats(metrics, count_distinct(X[test_rows]))

    def score(
        self,
        estimator: Any,
        X: Matrix,
        y: Any,
        held: _HeldOut,
        source: Literal["split", "validation_data"],
        until: float,
    ) -> HeldOutMetrics:
        baselines = self.algorithm.baselines(self.estimator("baselines", until), X, y, held.X)
        baselines |= prior_baseline(y, held.X.shape[0])
        return HeldOutMetrics(
            **dict(evaluate(held.y, estimator.model_.predict(held.X), held.classes)),
            source=source,
            training_rows=X.shape[0],
            baselines={
                name: evaluate(held.y, guess, held.classes).scores for name, guess in baselines.items()
            },
        )


def _caveats(metrics: HeldOutMetrics, distinct_rows: int) -> str | None:
    notes = []
    if unscored := sum(not item.support for item in metrics.per_class):
        notes.append(
            f"{unscored} classes or labels are too rare to have a held-out row, and were not scored."
        )
    if distinct_rows < metrics.rows / 2:
        notes.append(
            f"Only {distinct_rows:,} of the held-out rows are distinct, and none is among the training rows. "
            "The scores are for new combinations of values; repeats of training rows will score higher."
        )
    return " ".join(notes) or None


def _fit_and_encode(features: Table, rows: Array, options: ColumnOptions) -> tuple[Schema, Matrix]:
    part = features.take(rows)
    schema = Schema.fit(part, options)
    return schema, schema.encode(part).X
