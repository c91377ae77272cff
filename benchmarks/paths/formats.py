"""Made-up data in each input format, and the quickest unchecked way to read it back."""

import gzip
import io
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
import simdjson
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, make_classification

from lowfold.arrays import Array

COLUMNS = [f"x{i}" for i in range(48)]


def make(rows: int, multilabel: bool, seed: int = 0) -> tuple[Array, Array]:
    """Eight classes, or the three bits of the class as labels."""
    X, y = make_classification(rows, len(COLUMNS), n_informative=12, n_classes=8, random_state=seed)
    return X.round(6), y[:, None] >> np.arange(3) & 1 if multilabel else y


def table(X: Array, y: Array | None) -> pa.Table:
    targets = {} if y is None else {f"target{i}": column for i, column in enumerate(np.atleast_2d(y.T))}
    return pa.table(dict(zip(COLUMNS, X.T, strict=True)) | targets)


def _arrays(X: Array, y: Array | None) -> dict[str, Array]:
    return {"X": X} if y is None else {"X": X, "Y" if y.ndim == 2 else "y": y}


def _written(write: Callable[[io.BytesIO], object]) -> bytes:
    write(sink := io.BytesIO())
    return sink.getvalue()


def _json(X: Array, y: Array | None) -> bytes:
    return json.dumps({name: array.tolist() for name, array in _arrays(X, y).items()}).encode()


def _numpy(X: Array, y: Array | None) -> bytes:
    arrays: dict[str, Any] = _arrays(X, y)
    return _written(lambda sink: np.save(sink, X) if y is None else np.savez(sink, **arrays))


def _csv(X: Array, y: Array | None) -> bytes:
    return _written(lambda sink: pyarrow.csv.write_csv(table(X, y), sink))


def _arrow(X: Array, y: Array | None) -> bytes:
    rows, sink = table(X, y), io.BytesIO()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return sink.getvalue()


def _arff(X: Array, y: Array | None) -> bytes:
    classes = "" if y is None else "{" + ",".join(map(str, np.unique(y))) + "}"
    names = table(X, y).column_names
    header = "".join(f"@attribute {name} {'numeric' if name in COLUMNS else classes}\n" for name in names)
    return f"@relation made\n{header}@data\n".encode() + _csv(X, y).partition(b"\n")[2]


def _svmlight(X: Array, y: Array | None) -> bytes:
    labels = np.zeros(len(X)) if y is None else y
    return _written(lambda sink: dump_svmlight_file(X, labels, sink, multilabel=labels.ndim == 2))


def _matrix(rows: pa.Table) -> Array:
    return np.column_stack([column.to_numpy() for column in rows.columns])


def _read_csv(body: bytes, **options: Any) -> Array:
    return _matrix(pyarrow.csv.read_csv(pa.BufferReader(body), pyarrow.csv.ReadOptions(**options)))


def _read_json(body: bytes) -> Array:
    document: Any = simdjson.Parser().parse(body)
    return np.frombuffer(document["X"].as_buffer(of_type="d"))


class Format(NamedTuple):
    media: str
    write: Callable[[Array, Array | None], bytes]
    read: Callable[[bytes], object]
    has_target_columns: bool = True


FORMATS = {
    "JSON": Format("application/json", _json, _read_json, False),
    "JSON records": Format(
        "application/json",
        lambda X, y: json.dumps({"X": table(X, y).to_pylist()}).encode(),
        lambda body: np.array([list(row.values()) for row in orjson.loads(body)["X"]]),
    ),
    "JSON Lines": Format(
        "application/x-ndjson",
        lambda X, y: "\n".join(map(json.dumps, table(X, y).to_pylist())).encode(),
        lambda body: _matrix(pyarrow.json.read_json(pa.BufferReader(body))),
    ),
    "CSV": Format("text/csv", _csv, _read_csv),
    "CSV, gzip": Format(
        "application/gzip",
        lambda X, y: gzip.compress(_csv(X, y), 1),
        lambda body: _read_csv(gzip.decompress(body)),
    ),
    "Parquet": Format(
        "application/vnd.apache.parquet",
        lambda X, y: _written(lambda sink: pyarrow.parquet.write_table(table(X, y), sink)),
        lambda body: _matrix(pyarrow.parquet.read_table(pa.BufferReader(body))),
    ),
    "Arrow": Format(
        "application/vnd.apache.arrow.stream",
        _arrow,
        lambda body: _matrix(pa.ipc.open_stream(body).read_all()),
    ),
    "npy, npz": Format(
        "application/octet-stream",
        _numpy,
        lambda body: rows if isinstance(rows := np.load(io.BytesIO(body)), np.ndarray) else dict(rows),
        False,
    ),
    "ARFF": Format(
        "text/plain",
        _arff,
        lambda body: _read_csv(body.partition(b"@data\n")[2], autogenerate_column_names=True),
    ),
    "svmlight": Format(
        "text/plain", _svmlight, lambda body: load_svmlight_file(io.BytesIO(body), multilabel=True), False
    ),
}
