"""What a training run leaves on the model card."""

from typing import Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from lowfold.evaluation import Evaluation, Scores


class HeldOutMetrics(Evaluation):
    source: Literal["split", "validation_data"] = Field(description="Where the scored rows came from.")
    training_rows: NonNegativeInt = Field(description="Rows that the scored model was fitted on.")
    baselines: dict[str, Scores] = Field(description="Simpler methods, on the same rows.")


class TrainingRecord(BaseModel):
    name: str | None = Field(description="The name given with the job.")
    params: dict[str, Any] = Field(description="Every parameter, defaults included.")
    training_rows: NonNegativeInt
    fit_seconds: FiniteFloat = Field(description="The final fit, without validation.")
    data_report: dict[str, Any] = Field(description="Rows without a target, dropped columns and filled gaps.")
    metrics: HeldOutMetrics | None
    metrics_note: str | None = Field(description="Why there are no metrics, or what they leave out.")
    versions: dict[str, str] = Field(description="The libraries that trained it.")
