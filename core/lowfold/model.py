"""A trained model, from rows as users have them to features and labels."""

import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import ValidationError

from lowfold.algorithm import Algorithm, Fitted, Label, Prediction
from lowfold.arrays import Array, Matrix
from lowfold.catalogue import ALGORITHMS
from lowfold.data import Schema, Table, Target
from lowfold.data.gaps import is_clean
from lowfold.errors import InputError, InvalidModelError
from lowfold.evaluation import Evaluation, evaluate
from lowfold.lift import top_labels
from lowfold.record import TrainingRecord
from lowfold.state import State

Missing: TypeAlias = Literal["error", "impute"]


def label_text(label: Label) -> str:
    """A label as it is spelled in a URL or a column name."""
    return label if isinstance(label, str) else json.dumps(label)


@dataclass(frozen=True, eq=False)
class Model:
    """X may be an array, a sparse matrix, a data frame, or a list of rows or of records."""

    algorithm: Algorithm
    schema: Schema
    target: Target
    fitted: Fitted
    record: TrainingRecord
    sample: dict[str, Array]
    """What the plots draw. Empty in an exported model."""

    def transform(self, X: Any, label: Label | None = None, missing: Missing | None = None) -> Array:
        """The learned features: for a multi-label model, those of all labels or of one."""
        return self.features(self._encode(X, missing), self.label_index(label))

    def predict(self, X: Any, top_k: int | None = None, missing: Missing | None = None) -> list[Any]:
        """A class for each row, or a list of labels."""
        return self.labels(self.prediction(self._encode(X, missing), top_k))

    def predict_proba(self, X: Any, missing: Missing | None = None) -> Array:
        """Rows by `classes`."""
        return self.prediction(self._encode(X, missing)).probabilities

    def _encode(self, X: Any, missing: Missing | None) -> Matrix:
        encoded = self.schema.encode(Table.of(X), missing)
        for message in encoded.warnings:
            warnings.warn(message, stacklevel=3)
        return encoded.X

    # The steps below take encoded rows. The server calls them directly.

    def features(self, X: Matrix, label: int | None = None) -> Array:
        return _finite(self.fitted.transform(X, label))

    def prediction(self, X: Matrix, top_k: int | None = None) -> Prediction:
        if top_k is not None:
            self._need_labels("top_k")
            if not 1 <= top_k <= len(self.classes):
                raise InputError(f"top_k must be from 1 to {len(self.classes)}, the number of labels.")
        prediction = self.fitted.predict(X)
        probabilities = _finite(prediction.probabilities)
        return prediction if top_k is None else Prediction(probabilities, top_labels(probabilities, top_k))

    def labels(self, prediction: Prediction) -> list[Any]:
        if not self.target.multilabel:
            return self._class_objects[prediction.chosen].tolist()
        rows, columns = prediction.chosen.nonzero()
        flat = self._class_objects[columns].tolist()
        starts = rows.searchsorted(np.arange(len(prediction.chosen) + 1)).tolist()
        return [flat[start:end] for start, end in pairwise(starts)]

    def evaluate(self, table: Table, missing: Missing | None = None) -> tuple[Evaluation, list[str]]:
        """Score the rows of a table that have a target. Also returns warnings about them."""
        truth = self.target.read(table)
        # All rows are encoded, so that an error gives a row's number in the caller's table.
        encoded = self.schema.encode(table, missing)
        notes = list(encoded.warnings)
        if skipped := table.n_rows - len(truth.rows):
            notes.append(f"{skipped} rows have no target and were not scored.")
        if unseen := len(truth.classes) - len(self.classes):
            notes.append(f"{unseen} classes or labels were not in training; they count as errors.")
        return evaluate(truth.y, self.prediction(encoded.X[truth.rows]), truth.classes), notes

    def label_index(self, label: Label | None) -> int | None:
        if label is None:
            return None
        self._need_labels("label")
        text = label_text(label)
        if text not in self.class_names:
            raise InputError(f"The model has no label {text[:80]!r}. Its card lists them under `classes`.")
        return self.class_names.index(text)

    def _need_labels(self, option: str) -> None:
        if not self.target.multilabel:
            raise InputError(f"{option} applies to multi-label models; this one is {self.algorithm.name}.")

    def feature_names(self, label: int | None = None) -> list[str]:
        return self._feature_names if label is None else self.fitted.feature_names(self.classes, label)

    @cached_property
    def _feature_names(self) -> list[str]:
        return self.fitted.feature_names(self.classes)

    @cached_property
    def classes(self) -> list[Label]:
        return list(self.target.classes)

    @cached_property
    def class_names(self) -> list[str]:
        return [label_text(label) for label in self.classes]

    @cached_property
    def _class_objects(self) -> Array:
        return np.array(self.classes, dtype=object)

    @property
    def interface(self) -> dict[str, Any]:
        """What callers rely on. Two models that differ here cannot stand in for each other."""
        special = self.schema.layout.special
        kinds = {self.schema.columns[i]: type(column).__name__.lower() for i, column in special.items()}
        # Label-specific features differ in number from fit to fit, so there the labels stand for them.
        outputs = sorted(self.class_names) if self.target.multilabel else len(self.feature_names())
        return {
            "algorithm": self.algorithm.name,
            "columns": list(self.schema.columns),
            "column_types": kinds,
            "output_width": outputs,
            "number_of_classes": len(self.classes),
        }

    @property
    def summary(self) -> dict[str, Any]:
        """The few facts that a list of models shows."""
        return {
            "algorithm": self.algorithm.name,
            "name": self.record.name,
            "multilabel": self.target.multilabel,
            "training_rows": self.record.training_rows,
            "n_columns": len(self.schema.columns),
            "n_classes": len(self.classes),
            "n_outputs": len(self.feature_names()),
            "scores": self.record.metrics.scores if self.record.metrics else None,
        }

    @cached_property
    def card(self) -> dict[str, Any]:
        return {
            **self.summary,
            "columns": list(self.schema.columns),
            "target": list(self.target.names),
            "classes": self.classes,
            "feature_names": self.feature_names(),
            "encoding": self.schema.describe(),
            "example_row": self.schema.example_row(),
            **self.record.model_dump(mode="json"),
            "details": self.fitted.details(self.schema.feature_names, self.classes),
        }

    @cached_property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        state = self.to_state()
        bytes_per_character = 8  # Python objects are several times their JSON.
        return sum(a.nbytes for a in state.arrays.values()) + bytes_per_character * len(
            json.dumps(state.meta)
        )

    def to_state(self, sample: bool = True) -> State:
        return State.join(
            about=State({"algorithm": self.algorithm.name}),
            record=State(self.record.model_dump(mode="json")),
            schema=self.schema.to_state(),
            target=self.target.to_state(),
            fitted=self.fitted.to_state(),
            sample=State(arrays=self.sample if sample else {}),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check every part, and that the parts fit each other."""
        algorithm = ALGORITHMS.get(str(state.part("about").meta.get("algorithm")))
        if algorithm is None:
            raise InvalidModelError(f"Its algorithm is none of {', '.join(ALGORITHMS)}.")
        try:
            record = TrainingRecord.model_validate(state.part("record").meta)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidModelError(
                f"Its record is wrong at {str(fault['loc'])[:80]}: {fault['msg']}."
            ) from None
        schema = Schema.from_state(state.part("schema"))
        target = Target.from_state(state.part("target"))
        fitted = algorithm.fitted.from_state(state.part("fitted"))
        if fitted.n_columns != schema.n_features:
            raise InvalidModelError("Its columns do not match its arrays.")
        if fitted.n_classes != len(target.classes) or target.multilabel != algorithm.multilabel:
            raise InvalidModelError("Its classes do not match its arrays.")
        return cls(algorithm, schema, target, fitted, record, state.part("sample").arrays)


def _finite(answer: Array) -> Array:
    if not is_clean(answer) and not (finite := np.isfinite(answer)).all():
        row = int(finite.all(axis=1).argmin())
        raise InputError(f"Row {row + 1} holds values too large to compute with.")
    return answer
