"""Encoding rows by what training learned."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lowfold.data import ColumnOptions, Schema, Table, label
from lowfold.data.columns import MAX_CATEGORIES
from lowfold.errors import InputError, InvalidModelError
from lowfold.limits import Limits
from lowfold.state import State

TRAINING = [
    {"age": 30, "pay": 1.5, "city": "Oslo", "zip": 10, "member": True, "v": [1, 2], "tags": ["a"], "y": 0},
    {"age": 20, "pay": None, "city": "Rome", "zip": 20, "member": False, "v": [3, 4], "tags": [], "y": 1},
    {"age": 70, "pay": 4.5, "city": "Rome", "zip": 20, "member": True, "v": [5, 9], "tags": ["b"], "y": 0},
]
ROW = {"age": 5, "pay": 6.5, "city": "Oslo", "zip": 20, "member": False, "v": [7, 8], "tags": ["b", "a"]}
ENCODED = [5, 6.5, 1, 0, 0, 1, 0, 7, 8, 1, 1]


def fit(rows, **options):
    options = ColumnOptions(target="y", **options)
    schema = Schema.fit(label(Table.of(rows), options, False, Limits()).features, options)
    return Schema.from_state(schema.to_state())


@pytest.fixture(params=[True, False], ids=["with tags", "without"])
def encode(request):
    """Without tags, records take the quick way."""
    schema = fit(TRAINING, categorical="zip", ignore=[] if request.param else "tags")

    def run(row, missing=None):
        X, warnings = schema.encode(Table.of([row]), missing)
        return X[0, :9].tolist(), warnings

    return run


def test_features_are_named_and_described():
    schema = fit(TRAINING, categorical="zip")
    assert " ".join(schema.feature_names) == (
        "age pay city=Oslo city=Rome zip=10 zip=20 member v[0] v[1] tags=a tags=b"
    )
    types = [column["type"] for column in schema.describe()]
    assert types == ["number", "number", "category", "category", "boolean", "embedding", "tags"]
    assert schema.report["filled_columns"] == [{"name": "pay", "gaps": 1}]
    assert schema.encode(Table.of([schema.example_row()])).warnings == []


@pytest.mark.parametrize(
    "rows",
    [
        [ROW],
        [list(ROW.values())],
        [{"extra": {"a": []}} | dict(reversed(ROW.items()))],
        [{f" {name.upper()}": value for name, value in ROW.items()}],
        [ROW | {"city": "OSLO", "zip": "20", "member": "no"}],
        pd.DataFrame([ROW], index=[9]),
        pa.Table.from_pylist([ROW]),
    ],
)
def test_columns_are_matched_by_name_or_by_order(rows):
    X, warnings = fit(TRAINING, categorical="zip").encode(Table.of(rows))
    assert (X.tolist(), warnings) == ([ENCODED], [])


def test_an_absent_column_is_an_error_even_when_imputing(encode):
    with pytest.raises(InputError, match="lacks 1 of the model's columns: 'pay'"):
        encode({name: value for name, value in ROW.items() if name != "pay"}, "impute")


def test_a_gap_is_filled_if_training_had_one(encode):
    assert encode(ROW | {"pay": None}) == (
        [5, 3, *ENCODED[2:9]],
        ["Gaps were filled from training in 'pay'."],
    )


@pytest.mark.parametrize(("name", "usual"), [("age", 30), ("city", "Rome"), ("member", True), ("v", [3, 4])])
def test_a_new_gap_needs_impute(encode, name, usual):
    with pytest.raises(InputError, match=f"Row 1, column '{name}'.*impute"):
        encode(ROW | {name: None})
    assert encode(ROW | {name: None}, "impute")[0] == encode(ROW | {name: usual})[0]


def test_the_request_outranks_the_job_on_gaps():
    schema, rows = fit(TRAINING, features="age", missing="impute"), np.array([[np.nan]])
    assert schema.encode(Table.of(rows)).X.tolist() == [[30]]
    assert np.isnan(rows).all()
    with pytest.raises(InputError, match="missing"):
        schema.encode(Table.of(rows), "error")


def test_unseen_categories_are_reported(encode):
    X, [warning] = encode(ROW | {"city": "Bern"})
    assert (X[2:4], warning) == ([0, 0], "The column 'city' has unseen categories, ignored: 'Bern'.")


@pytest.mark.parametrize(
    "odd", [{"age": "5"}, {"age": True}, {"age": 1e300}, {"member": 2}, {"v": [1]}, {"v": 1}]
)
def test_a_value_of_the_wrong_type_is_an_error(encode, odd):
    with pytest.raises(InputError, match=f"column '{next(iter(odd))}'"):
        encode(ROW | odd)


def test_rare_categories_share_one_feature():
    words = [f"w{i}" for i in range(MAX_CATEGORIES)] * 3 + ["rare", "rarer"]
    schema = fit([{"word": word, "y": i % 2} for i, word in enumerate(words)])
    assert schema.report["capped_categories"] == [{"name": "word", "seen": 52, "kept": 50}]
    X = schema.encode(Table.of([["w0"], ["rare"], ["new"]])).X
    assert (X.argmax(axis=1).tolist(), X.sum()) == ([0, 50, 50], 3)


@pytest.mark.parametrize(
    "damage",
    [{"names": ["age"]}, {"special": [[99, {"type": "boolean"}]]}, {"missing": "?"}, {"special": []}],
)
def test_a_damaged_schema_is_refused(damage):
    state = fit(TRAINING).to_state()
    with pytest.raises(InvalidModelError):
        Schema.from_state(State(state.meta | damage, state.arrays))
