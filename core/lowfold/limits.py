"""Upper bounds on input. Each is above real use, and each is a setting of the service."""

from pydantic import BaseModel, Field, PositiveInt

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
