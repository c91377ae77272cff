"""Features and predictions as bytes, in each format that a caller can ask for."""

import io
import re
from collections.abc import Callable

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from lowfold.algorithm import Prediction
from lowfold.arrays import Array
from lowfold.model import Model
from lowfold_service.serving.cache import Served

JSON = "application/json"
CSV = "text/csv"
NPY = "application/x-npy"
ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
PARQUET = "application/vnd.apache.parquet"
ANSWER_TYPES = (JSON, CSV, NPY, ARROW_STREAM, ARROW_FILE, PARQUET)

_JSON_BLOCK_VALUES = 1 << 16

# Text that a spreadsheet would run. A plain signed number is not a formula.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def write_features(
    served: Served, features: Array, label: int | None, warnings: list[str], media: str
) -> bytes:
    if media == JSON:
        return dump_json({"model_id": served.id, "features": json_array(features), "warnings": warnings})
    if media == NPY:
        return _npy(features)
    return _table(served, served.model.feature_names(label), _columns(features), media)


def write_prediction(served: Served, prediction: Prediction, warnings: list[str], media: str) -> bytes:
    model = served.model
    if media == JSON:
        return dump_json(
            {
                "model_id": served.id,
                "labels": model.labels(prediction),
                "classes": model.classes,
                "probabilities": json_array(prediction.probabilities),
                "warnings": warnings,
            }
        )
    if media == NPY:
        return _npy(prediction.probabilities)
    names = [
        "labels" if model.target.multilabel else "label",
        *(f"probability_{c}" for c in model.class_names),
    ]
    columns = [_label_column(model, prediction, media), *_columns(prediction.probabilities)]
    return _table(served, names, columns, media)


def dump_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def json_array(array: Array) -> Array | orjson.Fragment:
    """For `dump_json`. orjson holds the GIL, so a large array is written in blocks."""
    array = np.ascontiguousarray(array)
    if array.size <= _JSON_BLOCK_VALUES:
        return array
    blocks = np.array_split(array, min(len(array), 1 + array.size // _JSON_BLOCK_VALUES))
    return orjson.Fragment(b"[%b]" % b",".join([dump_json(block)[1:-1] for block in blocks]))


def label_lists_as_text(model: Model, prediction: Prediction) -> list[str]:
    """Each row's labels as a JSON array, for formats without lists. No separator can be mistaken."""
    return [orjson.dumps(row).decode() for row in model.labels(prediction)]


def _label_column(model: Model, prediction: Prediction, media: str) -> pa.Array:
    if not model.target.multilabel:
        classes = [_inert(name) for name in model.class_names] if media == CSV else model.classes
        return pa.array(classes).take(prediction.chosen)
    if media == CSV:
        return pa.array(label_lists_as_text(model, prediction))
    return pa.array(model.labels(prediction), pa.list_(pa.array(model.classes).type))


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _columns(matrix: Array) -> list[pa.Array]:
    return [pa.array(column) for column in np.ascontiguousarray(matrix.T)]


def _npy(matrix: Array) -> bytes:
    sink = io.BytesIO()
    np.save(sink, matrix, allow_pickle=False)
    return sink.getvalue()


def _table(served: Served, names: list[str], columns: list[pa.Array], media: str) -> bytes:
    metadata = {"model_id": served.id, "classes": orjson.dumps(served.model.classes)}
    table = pa.Table.from_arrays(
        columns, [_inert(n) for n in names] if media == CSV else names, metadata=metadata
    )
    sink = pa.BufferOutputStream()
    _TABLE_WRITERS[media](table, sink)
    return sink.getvalue().to_pybytes()


def _ipc(
    open_writer: Callable[..., pa.ipc.RecordBatchStreamWriter],
) -> Callable[[pa.Table, pa.NativeFile], None]:
    def write(table: pa.Table, sink: pa.NativeFile) -> None:
        with open_writer(sink, table.schema) as writer:
            writer.write_table(table)

    return write


_TABLE_WRITERS: dict[str, Callable[[pa.Table, pa.NativeFile], None]] = {
    CSV: pyarrow.csv.write_csv,
    ARROW_STREAM: _ipc(pa.ipc.new_stream),
    ARROW_FILE: _ipc(pa.ipc.new_file),
    PARQUET: lambda table, sink: pyarrow.parquet.write_table(table, sink, use_dictionary=False),
}
