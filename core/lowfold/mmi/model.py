"""A fitted projection and its classifier, as the estimator and the server use them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lowfold.algorithm import Label, Prediction
from lowfold.arrays import Array, Matrix
from lowfold.errors import InputError, InvalidModelError
from lowfold.mmi.classifiers.calibrated import Classifier
from lowfold.mmi.mapping import Mapping
from lowfold.mmi.stored import bounded
from lowfold.state import State

Start: TypeAlias = Literal["pca", "lda", "quadratic", "random"]
Scaling: TypeAlias = Literal["raw", "standard", "relevance", "whitened"]

DRIVERS = 10  # Columns listed on the card for each component.


class Summary(BaseModel):
    """What the fit chose."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    criterion: Literal["quadratic", "cauchy_schwarz", "shannon"]
    start: Start
    scaling: Scaling
    sigma: float = Field(gt=0)
    ridge: float = Field(ge=0)
    steps: int = Field(ge=0, le=2**31)
    rows_used: int = Field(ge=0, le=2**31)


@dataclass(frozen=True)
class MMIModel:
    mapping: Mapping
    classifier: Classifier
    influence: Array  # (columns, d) float32: a component's change for a typical change in a column; norm 1
    summary: Summary

    @property
    def n_columns(self) -> int:
        return len(self.mapping.mean)

    @property
    def n_classes(self) -> int:
        return len(self.classifier.priors)

    def transform(self, X: Matrix, label: int | None = None) -> Array:
        _refuse(label)
        return self.mapping.apply(X)

    def predict(self, X: Matrix) -> Prediction:
        return self.classifier.predict(self.mapping.apply(X))

    def feature_names(self, classes: Sequence[Label], label: int | None = None) -> list[str]:
        _refuse(label)
        return [f"mmi{k}" for k in range(self.mapping.n_components)]

    def details(self, columns: Sequence[str], classes: Sequence[Label]) -> dict[str, Any]:
        units, scorer = self.mapping.units, self.classifier.scorer
        return {
            "mapping": "rbf" if units else "linear",
            "units": len(units.centres) if units else 0,
            **self.summary.model_dump(),
            "classifier": scorer.name,
            "classifier_size": scorer.size,
            "components": [
                {"name": name, "columns": _drivers(weights, columns)}
                for name, weights in zip(self.feature_names(classes), self.influence.T, strict=True)
            ],
        }

    def to_state(self) -> State:
        return State.join(
            mapping=self.mapping.to_state(),
            classifier=self.classifier.to_state(),
            summary=State(self.summary.model_dump(), {"influence": self.influence}),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        mapping = Mapping.from_state(state.part("mapping"))
        classifier = Classifier.from_state(state.part("classifier"), mapping.n_components)
        part = state.part("summary")
        try:
            summary = Summary.model_validate(part.meta)
        except ValidationError as error:
            raise InvalidModelError("The summary of the fit is not valid.") from error
        influence = bounded(part, "influence", np.float32, -1, 1, *mapping.weights.shape)
        model = cls(mapping, classifier, influence, summary)
        own = model.to_state()
        if state.meta != own.meta or state.arrays.keys() != own.arrays.keys():
            raise InvalidModelError("It holds arrays or settings that are no part of an MMI model.")
        return model


def _refuse(label: int | None) -> None:
    if label is not None:
        raise InputError(
            "label applies to multi-label models only. This model has one projection for all classes."
        )


def _drivers(weights: Array, columns: Sequence[str]) -> list[dict[str, Any]]:
    strongest = np.argsort(-np.abs(weights), kind="stable")[:DRIVERS]
    return [{"column": columns[j], "weight": round(float(weights[j]), 4)} for j in strongest if weights[j]]
