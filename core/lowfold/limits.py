"""Upper bounds on input. Each is above real use, and each is a setting of the service."""

from pydantic import BaseModel, Field, PositiveInt

from lowfold.errors import LimitError

GIB = 2**30


class Limits(BaseModel):
    max_body_bytes: PositiveInt = Field(4 * GIB, description="An upload or a job request, as sent.")
    max_inference_bytes: PositiveInt = Field(
        GIB // 4, description="A transform or predict request, unpacked."
    )
    max_unpacked_bytes: PositiveInt = Field(8 * GIB, description="A file after decompression and decoding.")
    max_json_depth: PositiveInt = Field(16, description="Nesting of JSON arrays and objects.")
    max_rows: PositiveInt = Field(10_000_000, description="Rows in one table.")
    max_columns: PositiveInt = Field(20_000, description="Dense columns in one table.")
    max_sparse_columns: PositiveInt = Field(2_000_000, description="Columns of a sparse table.")
    max_classes: PositiveInt = Field(2_000, description="Classes of a single-label target.")
    max_labels: PositiveInt = Field(5_000, description="Labels of a multi-label target.")
    max_fit_bytes: PositiveInt = Field(16 * GIB, description="Estimated peak memory of one fit.")
    max_answer_values: PositiveInt = Field(50_000_000, description="Rows times columns of one answer.")

    def require(self, limit: str, amount: int, what: str) -> None:
        """Raise LimitError if `amount` of `what` is past the limit of that name."""
        if amount > (allowed := getattr(self, limit)):
            raise LimitError(
                f"Too many {what}: {amount:,}, and the limit is {allowed:,}. "
                f"Send fewer, or raise LOWFOLD_{limit.upper()}."
            )

    def require_shape(self, rows: int, columns: int, *, sparse: bool = False) -> None:
        self.require("max_rows", rows, "rows")
        self.require("max_sparse_columns" if sparse else "max_columns", columns, "columns")
        if not sparse:
            self.require("max_unpacked_bytes", 8 * rows * columns, "bytes as a matrix of numbers")
