"""Training and serving without a fit or a server, and one table written in every format."""

import bz2
import gzip
import io
import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lowfold.arrays import dense
from lowfold.data import ColumnOptions, Schema, Table, Target, label
from lowfold.limits import Limits
from lowfold_service.readers import Source, read_rows, read_table

LIMITS = Limits()


def source(body):
    return body if isinstance(body, Source) else Source(body.encode() if isinstance(body, str) else body)


class Fitted(NamedTuple):
    X: np.ndarray
    y: list
    schema: Schema
    target: Target
    report: dict

    def serve(self, body, limits=LIMITS, missing=None):
        return dense(self.schema.encode(read_rows(source(body), self.schema, limits), missing).X)


def prepare(body, multilabel=False, labels_xml=None, limits=LIMITS, **options):
    """The table and the schema both pass through their stored forms."""
    table = Table.from_arrow(read_table(source(body), limits, labels_xml).to_arrow())
    table.describe()
    data = label(table, ColumnOptions(**options), multilabel, limits)
    schema = Schema.from_state(Schema.fit(data.features, ColumnOptions(**options)).to_state())
    return data, schema, schema.encode(data.features).X


def fit(body, multilabel=False, labels_xml=None, **options):
    data, schema, X = prepare(body, multilabel, labels_xml, **options)
    classes = data.target.classes
    if multilabel:
        y = [[classes[i] for i in np.flatnonzero(row)] for row in data.y.toarray()]
    else:
        y = [classes[i] for i in data.y]
    return Fitted(dense(X), y, schema, data.target, data.report | schema.report)


def saved(save, *args, **kwargs):
    file = io.BytesIO()
    save(file, *args, **kwargs)
    return file.getvalue()


def parquet(table, **options):
    return saved(lambda file: pq.write_table(table, file, **options))


def arrow(table, new=pa.ipc.new_stream, compression=None, rows=None):
    sink = pa.BufferOutputStream()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, rows)
    return sink.getvalue().to_pybytes()


def arff(table, sparse=False):
    def cell(value):
        return "?" if value is None else repr(value) if isinstance(value, str) else str(value)

    lines = ["% a comment", "@RELATION sample"]
    for name, column in table.to_pydict().items():
        words = sorted({cell(value) for value in column if isinstance(value, str | bool)})
        lines.append(f"@attribute {name!r} " + (f"{{{','.join(words)}}}" if words else "numeric"))
    lines.append("@data")
    for row in table.to_pylist():
        pairs = [f"{i} {cell(v)}" for i, v in enumerate(row.values()) if v != 0 or isinstance(v, bool)]
        lines.append(f"{{{','.join(pairs)}}}" if sparse else ",".join(map(cell, row.values())))
    return "\n".join(lines).encode()


def csv(table, encoding="utf-8", **options):
    return pd.DataFrame(table.to_pydict()).to_csv(**{"index": False} | options).encode(encoding)


def json_rows(table):
    rows = [list(row.values()) for row in table.to_pylist()]
    return json.dumps({"X": rows, "columns": table.column_names}).encode()


NAMED_FORMATS = {
    "csv": csv,
    "csv with an index": lambda table: csv(table, index=True),
    "csv from Excel": lambda table: csv(table, "cp1252", sep=";", decimal=",", lineterminator="\r\n"),
    "csv in quotes": lambda table: csv(table, "utf-8-sig", quoting=1, na_rep="NA"),
    "tsv in utf-16": lambda table: csv(table, "utf-16", sep="\t", na_rep="?"),
    "csv.gz": lambda table: gzip.compress(csv(table), mtime=0),
    "json rows": json_rows,
    "json records": lambda table: json.dumps({"X": table.to_pylist()}).encode(),
    "json list": lambda table: json.dumps(table.to_pylist(), indent=1).encode(),
    "jsonl.bz2": lambda table: bz2.compress("\n".join(map(json.dumps, table.to_pylist())).encode() + b"\n"),
    "parquet": lambda table: parquet(table, row_group_size=17),
    "arrow stream": lambda table: arrow(table, rows=13),
    "arrow file": lambda table: arrow(table, pa.ipc.new_file, "zstd"),
    "arff": arff,
    "sparse arff": lambda table: arff(table, sparse=True),
}


def mixed_table(seed, rows=40):
    """Numbers of every size, gaps, categories, truth values and a class."""
    random = np.random.default_rng(seed)

    def gapped(values):
        return pa.array(values.tolist(), mask=(random.random(rows) < 0.1) & (np.arange(rows) > 3))

    return pa.table(
        {
            "größe": random.normal(size=rows) * 10.0 ** random.integers(-9, 9, rows),
            "unit price": gapped(random.uniform(0, 3000, rows).round(2)),
            "count": random.integers(-3, 4, rows),
            "city": gapped(random.choice(["Köln", "São Paulo", "Paris, Texas", "A;B"], rows)),
            "member": random.random(rows) < 0.5,
            "insured": random.choice(["yes", "no"], rows),
            "class": random.permutation(np.resize(["007", "NA", "café"], rows)),
        }
    )


def svmlight(X, y=None, base=1):
    labels = [",".join(map(str, np.atleast_1d(row))) for row in y] if y is not None else ["0"] * len(X)
    pairs = (" ".join(f"{i + base}:{value!r}" for i, value in enumerate(row) if value) for row in X.tolist())
    return "".join(f"{label} {row}\n" for label, row in zip(labels, pairs, strict=True)).encode()


def sparse_json(X):
    rows, indices = X.nonzero()
    indptr = np.searchsorted(rows, np.arange(len(X) + 1)).tolist()
    return {
        "shape": X.shape,
        "indptr": indptr,
        "indices": indices.tolist(),
        "data": X[rows, indices].tolist(),
    }
