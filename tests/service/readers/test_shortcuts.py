"""The quick ways to read a request take no more than the full readers do, and give the same rows."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest

from lowfold.errors import InputError
from lowfold_service.readers import Source, json_matrix, json_numbers, shortcuts
from tests.service.readers.support import LIMITS, arrow, fit, saved
from tests.service.readers.test_mutations import mutate

NAMES = ["a", "b", "c"]
X = np.random.default_rng(0).normal(size=(60, 3)) * [1, 1e-8, 1e12]
FITTED = fit("a,b,c,y\n1.5,2,3,u\n2,1,0,v\n", target="y")


def _records(X, **extra):
    return json.dumps({"X": [dict(zip(NAMES, row, strict=True)) | extra for row in X.tolist()]}).encode()


BODIES = {
    "one row": json.dumps({"X": X[:1].tolist()}).encode(),
    "rows": json.dumps({"X": X.tolist()}, indent=1).encode(),
    "one record": _records(X[:1]),
    "records": _records(X),
    "records with more": _records(X, note="x"),
    "csv": saved(np.savetxt, X, delimiter=",", header="a,b,c", comments="", newline="\r\n"),
    "quoted header": saved(np.savetxt, X[:3], delimiter=",", header='"a","b","c"', comments=""),
    "lines": "\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in X[:9].tolist()).encode(),
    "csv row": b"1,2.5,-3e2\n",
    "npy": saved(np.save, X),
    "arrow": arrow(pa.table(dict(zip(NAMES, X.T, strict=True)))),
}


def _outcome(body):
    try:
        return FITTED.serve(body).tolist()
    except InputError:
        return "refused"


@pytest.fixture(autouse=True)
def _many_pieces(monkeypatch):
    monkeypatch.setattr(json_matrix, "_PIECE_BYTES", 500)


@pytest.mark.parametrize("name", BODIES)
def test_shortcuts_agree_with_the_full_readers(name):
    chance, taken = random.Random(name), []
    for body in [BODIES[name], *(mutate(BODIES[name], chance) for _ in range(400))]:
        table = shortcuts.read(body, Source(body), FITTED.schema, LIMITS)
        if table is not None and table.block is not None and (abs(table.block) < 1e100).all():
            taken.append(body)
    assert taken[0] == BODIES[name]
    for body in taken[:40]:
        # A content encoding keeps a body from the shortcuts.
        assert _outcome(body) == _outcome(Source(body, content_encoding="identity"))


@pytest.mark.parametrize("rows", [0, 300])
@pytest.mark.parametrize(
    "odd",
    [
        *("[1,2],[3,4,5,6]", "[1,2,[3]]", "[1,[2,3],[]]", "[[1,2,3]]", "1,2,3", "[]", "[1,2,3],", "[1,2,3]]"),
        *(
            '[1,2,"3"]',
            "[1,2,true]",
            "[1,2,null]",
            "[1,2,NaN]",
            "[1,2,1e999]",
            "[1,2,03]",
            "[1,2,{}]",
            "null",
        ),
    ],
)
def test_no_malformed_matrix_is_taken(odd, rows):
    good = ["[1,2,3]"] * (rows + 1)
    for matrix in (f"[{','.join([*good, odd])}]", f"[{','.join([*good, odd, *good])}]"):
        with pytest.raises(InputError):
            FITTED.serve(f'{{"X":{matrix}}}')
        with pytest.raises(InputError):
            json_numbers(matrix.encode())


@pytest.mark.parametrize("odd", ["[1]", "true", '"1"', "null", "", "1]"])
def test_a_flat_list_holds_only_numbers(odd):
    numbers = json.dumps(X.ravel().tolist())
    np.testing.assert_array_equal(json_numbers(numbers.encode()), X.ravel())
    with pytest.raises(InputError):
        json_numbers(f"{numbers[:-1]},{odd}]".encode())


@pytest.mark.parametrize("value", ["true", '"3"', "null", "[3]", "1e999"])
def test_records_hold_only_numbers(value):
    with pytest.raises(InputError):
        FITTED.serve(f'{{"X": [{{"a": 1, "b": 2, "c": {value}}}]}}')


def test_text_that_looks_like_the_end_of_a_record():
    np.testing.assert_array_equal(FITTED.serve(_records(X, note='},{"a":1,"b":1,"c":1},')), X)


@pytest.mark.parametrize("of", [pa.float64(), pa.float32(), pa.int64(), pa.int8()])
def test_arrow_columns_are_matched_by_name(of):
    table = pa.table({"a": [1, 4], "b": [2, 5], "c": [3, 6]}, pa.schema([(name, of) for name in NAMES]))
    for sent in (arrow(table), arrow(table, rows=1), arrow(table.select([2, 0, 1]))):
        assert FITTED.serve(sent).tolist() == [[1, 2, 3], [4, 5, 6]]
    with pytest.raises(InputError, match="Row 2, column 'b': the value is missing"):
        FITTED.serve(arrow(table.set_column(1, "b", pa.array([2, None], of))))
