"""What is particular to ARFF, svmlight, JSON, NumPy and Arrow."""

import datetime
import decimal
import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lowfold.errors import InputError, UnsupportedFormatError
from lowfold_service.readers import Source, read_job, read_table
from tests.service.readers.support import LIMITS, arrow, fit, parquet, saved

ATTRIBUTES = "@attribute a {0,1}\n@attribute b {0,1}\n@attribute 'c d' numeric\n@attribute e {0,1}\n"
DENSE = "@data\n1,0,2.5,1\n% a note\n0,1,0,0\n1,1,?,1\n"
SPARSE = "@data\n{0 1,2 2.5,3 1}\n{1 1}\n{0 1, 1 1, 2 ?, 3 1}\n"
XML = (
    b'<labels xmlns="http://mulan.sourceforge.net/labels"><label name="b"><label name="e"/></label></labels>'
)


@pytest.mark.parametrize("rows", [DENSE, SPARSE])
def test_arff_labels_come_from_target_then_xml_then_meka(rows):
    body = "@relation 'x: -C 2'\n" + ATTRIBUTES + rows
    assert fit(body, True).y == [["a"], ["b"], ["a", "b"]]
    assert fit(body, True).X.tolist() == [[2.5, 1], [0, 0], [1.25, 1]]
    assert fit(body, True, XML).y == [["e"], ["b"], ["b", "e"]]
    assert fit(body, True, XML, target=["a", "e"]).y == [["a", "e"], [], ["a", "e"]]
    assert fit(body.replace("-C 2", "-C -1"), True).y == [["e"], [], ["e"]]


def test_a_count_of_labels_from_before_weka_filters_is_not_believed():
    body = "@relation 'x: -C 2-weka.filters.unsupervised.attribute.Reorder'\n" + ATTRIBUTES + SPARSE
    with pytest.raises(InputError, match=r"-C 2, but Weka filters.*XML"):
        fit(body, True)
    assert fit(body, True, XML).target.classes == ["b", "e"]


def test_an_absent_nominal_value_is_the_first_declared():
    header = "@relation r\n@attribute n real\n@attribute class {'no, never',yes}\n@data\n"
    assert fit(header + "{0 2}\n{1 yes}\n{}\n").y == ["no, never", "yes", "no, never"]


@pytest.mark.parametrize(
    ("rows", "xml", "message"),
    [
        (DENSE + "1,?,2,1", None, "Row 4, column 'b': the label is missing"),
        (SPARSE + "{1 ?}", None, "Row 4, column 'b': the label is missing"),
        (DENSE + "1,2,2,1", None, "Row 4, column 'b': '2' is not among its declared values"),
        (SPARSE + "{3 2}", None, "Row 4, column 'e': '2' is not among its declared values"),
        (DENSE + "1,0,x,1", None, "Row 4, column 'c d': 'x' is not a number"),
        (SPARSE + "{2 x}", None, "Row 4, column 'c d': 'x' is not a number"),
        (DENSE + "1,0,1", None, "Row 4 has 3 values"),
        (SPARSE + "{4 1}", None, "Row 4 has the index 4"),
        (SPARSE + "{1 1,1 0}", None, "Row 4 gives the same column twice"),
        ("", None, "no @data"),
        (DENSE, XML.replace(b'"e"', b'"z"'), "lacks: 'z'"),
        (DENSE, XML[:-1], "not valid XML"),
    ],
)
def test_arff_faults(rows, xml, message):
    with pytest.raises(InputError, match=message):
        fit("@relation 'x: -C 2'\n" + ATTRIBUTES + rows, True, xml)


def test_svmlight_keeps_the_index_base_and_width_of_training():
    from_one, from_zero = fit("# note\n+1 1:5 3:7\n-1 qid:2 2:6 # more\n"), fit("1 0:5 2:7\n2 1:6\n")
    assert from_one.X.tolist() == from_zero.X.tolist() == [[5, 0, 7], [0, 6, 0]]
    assert from_one.y == [1, -1]
    assert from_one.serve("0 1:9").tolist() == [[9, 0, 0]]
    assert from_zero.serve("1:9").tolist() == [[0, 9, 0]]
    validation = read_table(Source(b"1 1:9 8:1\n"), LIMITS)
    X, [warning] = from_zero.schema.encode(validation)
    assert (X.tolist(), warning[:15]) == ([[0, 9, 0]], "Indices above 2")
    with pytest.raises(InputError, match="started at 1"):
        from_one.serve("0 0:9")
    with pytest.raises(InputError, match="not trained on svmlight"):
        fit('{"X": [[1, 2], [3, 1]], "y": [0, 1]}').serve("0 1:9")
    with pytest.raises(InputError, match="Line 3 is not svmlight"):
        fit("1 1:1\n2 1:2\n1 1:x\n")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('{"X": [[1, 2], [3]], "y": [0, 1]}', "Row 2 has 1 values; expected 2"),
        ('{"X": [[1], [2], ["3"]], "y": [0, 1, 0]}', "Row 3, column 'x0': '3' is text"),
        ('{"X": [[1], [NaN]], "y": [0, 1]}', "Write null"),
        ('{"X": [[1], [2]], "y": [0]}', "X has 2 rows, but y has 1"),
        ('{"X": [[1], [2]], "y": [[0, 1], [1, 0]]}', "Send a matrix as Y"),
        ('{"X": [[1], [2]], "Y": [[0, 1], [1, null]]}', "Row 2.*label is missing"),
        ('{"X": [[1], [2]], "Y": [[0, 1], [1, 2]]}', "Row 2.*2 is not 0 or 1"),
        ('{"x": [[1], [2]], "y": [0, 1]}', "Unknown keys: 'x'"),
        ('{"X": {"a": 1}, "y": [0]}', "one record is"),
        ('{"X": [{"a": {"b": 1}}, {"a": {"b": 2}}], "y": [0, 1]}', "Row 1, column 'a'.*Flatten"),
        ('{"a": 1}\n{"a": }\n', "Line 2 of the JSON Lines"),
        ('// rows\n{"X": [[1]]}', "comment"),
    ],
)
def test_json_faults(body, message):
    with pytest.raises(InputError, match=message):
        fit(body, True)


def test_embeddings_in_json_lines():
    vectors = [[0.5] * 40, [1, *[0.25] * 39], [2] * 40]
    body = "\r".join(json.dumps({"v": vector, "y": i % 2}) for i, vector in enumerate(vectors))
    fitted = fit(Source(body.encode(), "application/x-ndjson"), target="y")
    assert fitted.X.tolist() == fitted.serve(body.replace("\r", "\n")).tolist() == vectors


def test_a_job_is_split_into_its_keys_and_tables():
    rows = {"X": [[1], [2]], "y": [[], None]}
    body = json.dumps({"algorithm": "lift", **rows, "validation": rows | {"X": [[3], [4]]}})
    keys, table, validation = read_job(Source(gzip.compress(body.encode("utf-8-sig"))), LIMITS)
    assert keys == {"algorithm": "lift"}
    assert (table.y.to_pylist(), validation.block.tolist()) == ([[], None], [[3], [4]])


def test_the_content_outranks_the_declared_type():
    source = Source(b'[{"a": 1}]', "application/x-www-form-urlencoded", "rows.csv")
    assert read_table(source, LIMITS).names == ["a"]
    with pytest.raises(UnsupportedFormatError, match="sent as Parquet"):
        read_table(Source(b"a,b\n1,2\n", filename="rows.PARQUET.gz"), LIMITS)


def _workbook(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("xl/workbook.xml", "")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (saved(np.save, np.array([[{}]])), "pickle"),
        (saved(np.savez, X=np.eye(2), y=np.array(["a", None])), "pickle"),
        (saved(np.savez, np.eye(2)), "Name its arrays X and y"),
        (saved(np.save, np.ones((2, 2, 2))), "rows by columns"),
        (saved(np.save, np.eye(2) * 1j), "real numbers"),
        (saved(_workbook), "Excel"),
    ],
    ids=range(6),
)
def test_numpy_faults(body, message):
    with pytest.raises(InputError, match=message):
        fit(body)


@pytest.mark.parametrize("write", [parquet, arrow])
def test_arrow_types(write):
    table = pa.table(
        {
            "half": pa.array([0.5, 1.5, 0.5], pa.float16()),
            "single": pa.array([0.25, 2, 2], pa.float32()),
            "long": [2**40 + 1, 1, 1],
            "huge": pa.array([2**63, 0, 0], pa.uint64()),
            "money": [decimal.Decimal("1.25"), None, decimal.Decimal("1.25")],
            "view": pa.array(["a", "b", "a"], pa.string_view()),
            "code": pa.array(["7", "9", "7"]).dictionary_encode(),
            "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.large_list(pa.float32())),
            "tags": [["p", "q"], [], ["q"]],
            "when": [datetime.date(2024, 1, 1)] * 3,
            "blob": [b"\xff"] * 3,
            "nested": [{"a": "b"}] * 3,
            "class": [True, False, True],
        }
    )
    fitted = fit(write(table), target="class", ignore=["when", "blob", "nested"])
    assert fitted.X[0].tolist() == [0.5, 0.25, 2**40 + 1, 2**63, 1.25, 1, 0, 1, 0, 1, 2, 1, 1]
    assert fitted.y == [True, False, True]
    np.testing.assert_array_equal(fitted.serve(write(table)), fitted.X)
    with pytest.raises(InputError, match="'when' holds dates"):
        fit(write(table), target="class")


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_strings_in_any_encoding(encoding):
    table = pa.table({"a": [1.5, 2.5], "class": ["tea", "teak"]})
    body = parquet(table, use_dictionary=False, column_encoding={"class": encoding})
    assert fit(body, target="class").y == ["tea", "teak"]


def test_tags_across_row_groups():
    tags = [["a"], ["b", "c"], [], ["c"], ["d", "a"]]
    body = parquet(pa.table({"x": [0.5] * 5, "tags": tags, "same": tags}), row_group_size=2)
    fitted = fit(body, True, target="tags")
    assert fitted.y == list(map(sorted, tags))
    assert fitted.X[:, 1].tolist() == [1, 0, 0, 0, 1]


def test_the_index_of_a_data_frame_is_left_out():
    frame = pd.DataFrame({"a": [1.5, 2.5, 0.5], "class": pd.Categorical([3, 4, 3])}, index=[5, 2, 9])
    fitted = fit(frame.to_parquet(), target="class")
    assert (fitted.schema.columns, fitted.y) == (["a"], [3, 4, 3])
