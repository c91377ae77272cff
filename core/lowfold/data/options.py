"""What a job can say about its columns."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Missing: TypeAlias = Literal["error", "impute"]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Patterns = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]


class ColumnOptions(BaseModel):
    """Columns are named exactly, in another letter case, or by a glob such as `Class*`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    target: Patterns | None = Field(
        None,
        description="The column of classes or tags, or the 0/1 label columns. "
        "By default, the target that the data declares.",
    )
    ignore: Patterns = Field([], description="Columns to leave out.")
    features: Patterns | None = Field(
        None, description="Use only these columns, even if they look like IDs. `*` keeps every column."
    )
    categorical: Patterns = Field([], description="Columns whose values are codes, whatever they look like.")
    label_separator: str | None = Field(
        None, min_length=1, max_length=8, description="What separates the tags in a cell of the target."
    )
    group: str | None = Field(
        None, description="Rows that share this column's value stay on one side of the held-out split."
    )
    missing: Missing = Field(
        "error", description="At serving, what to do with a gap in a column that had none in training."
    )
