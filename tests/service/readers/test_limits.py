"""Input past a limit is refused before it is unpacked, and input of real size is taken."""

import bz2
import gzip
import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from lowfold.algorithm import Shape
from lowfold.catalogue import ALGORITHMS
from lowfold.errors import InputError, LimitError
from lowfold.limits import Limits
from lowfold.training import TrainingSpec, check
from lowfold_service.readers import Source, read_job, read_table
from tests.service.readers import support
from tests.service.readers.support import NAMED_FORMATS, arrow, fit, mixed_table, parquet, saved

MB = 2**20
SMALL = Limits(max_unpacked_bytes=MB, max_inference_bytes=MB)


@pytest.mark.parametrize("name", NAMED_FORMATS)
def test_rows_and_columns(name):
    body = NAMED_FORMATS[name](mixed_table(0))
    assert len(fit(body, target="class", limits=Limits(max_rows=40)).y) == 40
    with pytest.raises(LimitError, match="LOWFOLD_MAX_ROWS"):
        read_table(Source(body), Limits(max_rows=39))
    with pytest.raises(LimitError, match="LOWFOLD_MAX_ROWS"):
        fit(body, target="class").serve(body, Limits(max_rows=39))
    with pytest.raises(LimitError, match="COLUMNS"):
        read_table(Source(body), Limits(max_columns=6, max_sparse_columns=6))


def test_classes_and_labels():
    body = json.dumps({"X": [[0.5]] * 8, "y": list("abcdabcd")})
    with pytest.raises(LimitError, match="LOWFOLD_MAX_CLASSES"):
        fit(body, limits=Limits(max_classes=3))
    with pytest.raises(LimitError, match="LOWFOLD_MAX_LABELS"):
        fit(body, True, limits=Limits(max_labels=3))


@pytest.mark.parametrize("depth", [20, 200_000])
@pytest.mark.parametrize("form", ['{"X": %s}', '{"X": [{"x0": 1, "extra": %s}]}', '{"x0": 1}\n{"x0": %s}'])
def test_json_depth(form, depth):
    body = (form % ("[" * depth + "]" * depth)).encode()
    with pytest.raises(LimitError, match="MAX_JSON_DEPTH"):
        read_job(Source(body), SMALL)
    with pytest.raises(LimitError, match="MAX_JSON_DEPTH"):
        fit('{"X": [[1], [2]], "y": [0, 1]}').serve(body)


def test_brackets_in_text_are_not_nesting():
    assert fit(json.dumps({"X": [[1], [2]], "y": ['\\"' + "[" * 50, "\\"]})).y[1] == "\\"


def _repeated(value, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [value])


def _npy(shape):
    return saved(
        np.lib.format.write_array_header_1_0, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )


def _sparse(rows, columns):
    return json.dumps({"X": {"shape": [rows, columns], "indptr": [0, 0], "indices": [], "data": []}}).encode()


def _shared_views(rows=1000):
    view, data = pa.array(["x" * 50_000], pa.string_view()).buffers()[1:]
    return pa.Array.from_buffers(pa.string_view(), rows, [None, pa.py_buffer(bytes(view)[:16] * rows), data])


ZEROS = np.zeros(4 * MB)
BOMBS = {
    "gzip": lambda: gzip.compress(b"0,0\n" * (MB // 4)) * 200,
    "bz2": lambda: bz2.compress(bytes(MB)) * 200,
    "gzip twice": lambda: gzip.compress(gzip.compress(bytes(MB)) * 200),
    "npz": lambda: saved(np.savez_compressed, X=ZEROS[:, None]),
    "npy shape": lambda: _npy((10**6, 10**4)) + bytes(64),
    "npy without columns": lambda: _npy((10**15, 0)),
    "sparse rows": lambda: _sparse(10**12, 1),
    "sparse columns": lambda: _sparse(1, 10**12),
    "sparse npz": lambda: saved(sparse.save_npz, sparse.csr_array((1, 10**11))),
    "svmlight index": lambda: b"1 2000000000:1\n",
    "sparse arff index": lambda: b"@relation r\n@attribute a real\n@data\n{999999999 1}",
    "records with their own keys": lambda: json.dumps([{f"k{i}": 1} for i in range(5000)]).encode(),
    "parquet runs": lambda: parquet(pa.table({"x0": ZEROS})),
    "parquet list": lambda: parquet(pa.table({"x0": pa.ListArray.from_arrays([0, len(ZEROS)], ZEROS)})),
    "parquet string": lambda: parquet(pa.table({"x0": ["x" * 32 * MB]}), compression="zstd"),
    "parquet fixed strings": lambda: parquet(
        pa.table({"x0": pa.array([bytes(9999)] * 3000, pa.binary(9999))})
    ),
    "arrow zstd": lambda: arrow(pa.table({"x0": ZEROS}), compression="zstd"),
    "arrow nulls": lambda: arrow(pa.table({"x0": pa.nulls(9_000_000)})),
    "arrow views": lambda: arrow(pa.table({"x0": _shared_views()})),
}


@pytest.fixture
def allocated():
    """Gives the most bytes that Python and NumPy held, plus all that Arrow took."""
    pool = pa.default_memory_pool()

    def measure(action):
        before = pool.total_bytes_allocated()
        tracemalloc.start()
        try:
            action()
            return tracemalloc.get_traced_memory()[1] + pool.total_bytes_allocated() - before
        finally:
            tracemalloc.stop()

    return measure


@pytest.mark.parametrize("name", BOMBS)
def test_small_files_that_declare_much_are_refused_in_little_memory(name, allocated):
    body, fitted = BOMBS[name](), fit("1 1:1\n2 1:3\n")
    assert len(body) < MB
    message = "limit is|declares the shape|has no values|outside the 1 columns|lacks 1"

    def refuse():
        with pytest.raises(InputError, match=message):
            read_table(Source(body), SMALL)
        with pytest.raises(InputError, match=message):
            fitted.serve(body, Limits(max_inference_bytes=MB))

    assert allocated(refuse) < 25 * MB


@pytest.mark.parametrize("value", ["x" * 50_000, b"x" * 50_000], ids=["text", "bytes"])
@pytest.mark.parametrize("listed", [False, True])
def test_a_string_that_parquet_repeats_is_held_once(value, listed, allocated):
    column = _repeated(value, 2000)
    column = pa.ListArray.from_arrays(np.arange(2001), column) if listed else column
    body = parquet(pa.table({"a": column}), store_schema=False)
    assert allocated(lambda: read_table(Source(body), SMALL)) < 25 * MB


def test_a_wide_sparse_table_stays_sparse(allocated):
    body = "".join(f"{i % 2} {i + 1}:1 100000:2\n" for i in range(1000)).encode()
    fit("1 1:1\n2 1:3\n")
    assert allocated(lambda: support.prepare(body)) < 100 * MB  # 800 MB if dense
    with pytest.raises(LimitError, match="MAX_COLUMNS"):
        support.prepare(body, categorical="*")


def test_empty_records_do_not_become_a_wide_table():
    first = {f"x{i}": 0.5 for i in range(1000)}
    fitted = fit(json.dumps({"X": [[0.5] * 1000] * 2, "y": [0, 1]}))
    with pytest.raises(LimitError, match="too few keys in common"):
        fitted.serve(json.dumps({"X": [first] + [{}] * 50_000}))


@pytest.mark.parametrize(
    ("algorithm", "shape"),
    [
        *((name, Shape(1_000_000, 64, 64_000_000, 10)) for name in ALGORITHMS),
        *((name, Shape(100_000, 1_536, 153_600_000, 10)) for name in ALGORITHMS),
        *((name, Shape(100_000, 100_000, 10_000_000, 10)) for name in ALGORITHMS),
        ("lift", Shape(100_000, 500, 50_000_000, 1_000)),
    ],
)
def test_the_defaults_are_above_real_use(algorithm, shape):
    limits, entry = Limits(), ALGORITHMS[algorithm]
    limits.require_shape(shape.rows, shape.columns, sparse=shape.columns == 100_000)
    limits.require("max_labels", shape.classes, "labels")
    assert entry.fit_bytes(entry.params(), shape) < limits.max_fit_bytes


def test_the_memory_of_a_fit():
    table = read_table(Source(parquet(mixed_table(0))), SMALL)
    with pytest.raises(LimitError, match="LOWFOLD_MAX_FIT_BYTES"):
        check(table, TrainingSpec(algorithm="mmi", target="class"), None, Limits(max_fit_bytes=1000))
