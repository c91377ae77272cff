"""Choosing the target and the features."""

import numpy as np
import pyarrow as pa
import pytest

from lowfold.data import ColumnOptions, Table, label
from lowfold.data.notes import Notes, Style
from lowfold.errors import InputError
from lowfold.limits import Limits

ROWS = 60
RANDOM = np.random.default_rng(0)
BASE = {"size": RANDOM.normal(size=ROWS), "class": ["a", "b"] * (ROWS // 2)}
SHUFFLED = RANDOM.permutation(ROWS)


def labelled(columns, multilabel=False, text=True, **options):
    """Short columns are repeated. With `text`, strings are read as the cells of a CSV file are."""
    filled = {name: (list(values) * ROWS)[:ROWS] for name, values in (BASE | columns).items()}
    table = Table.of_columns(pa.table(filled), Notes(text=text, style=Style(decimal=".")))
    return label(table, ColumnOptions(**{"target": "class"} | options), multilabel, Limits())


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("code", [f"AB-{i}" for i in SHUFFLED]),
        ("code", [f"{i:04}" for i in SHUFFLED]),
        ("n", range(5, 5 + 3 * ROWS, 3)),
        ("n", np.arange(ROWS, 0.0, -1)),
        ("id", SHUFFLED),
        ("customerID", SHUFFLED),
        ("CUSTOMERID", SHUFFLED),
        ("PassengerNo", SHUFFLED),
        ("Order No.", SHUFFLED),
    ],
)
def test_ids_are_left_out_and_named_unless_asked_for(name, values):
    data = labelled({name: values})
    assert data.features.names == ["size"]
    assert [(c["name"], "ID" in c["reason"]) for c in data.report["dropped_columns"]] == [(name, True)]
    assert labelled({name: values}, features=["size", name]).features.names == ["size", name]


@pytest.mark.parametrize(
    ("name", "values"),
    [("income", SHUFFLED), ("humid", SHUFFLED), ("time", np.arange(ROWS) + 0.5), ("shop_id", [1, 2, 3])],
)
def test_what_only_resembles_an_id_is_kept(name, values):
    assert labelled({name: values}).features.names == ["size", name]


def test_a_matrix_loses_its_ids_too():
    table = Table.of(np.column_stack([np.arange(ROWS), BASE["size"], np.arange(ROWS) % 2]))
    assert label(table, ColumnOptions(target="x2"), False, Limits()).features.names == ["x1"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1.5", "2", "?", "two"], "Row 4, column 'odd': 'two' is not a number"),
        (["unknown"] * 45 + [str(i) for i in range(15)], "Row 1, column 'odd': 'unknown' is not a number"),
        (["12%", "7%"], "Row 1, column 'odd'"),
        ([f"{i}.5kg" for i in SHUFFLED], "Row 1, column 'odd'"),
        ([f"{i % 30} km/h" for i in SHUFFLED], "Row 1, column 'odd'"),
        ([1.0, 1e101], "Row 2, column 'odd'.*beyond"),
        ([[1.0, 2.0], [3.0, 4.0], [5.0]], "Row 3, column 'odd': the list has 1 numbers"),
        (["2024-01-31", "2024-02-01T10:00"], "'odd' holds dates"),
        (["31.1.24", "3 March 2024", "Jan-24", "2024-03"], "'odd' holds dates"),
        ([f"A remark, number {i}" for i in SHUFFLED], "'odd' holds free text"),
    ],
)
def test_unreadable_columns_are_named_and_can_be_ignored(values, message):
    with pytest.raises(InputError, match=message):
        labelled({"odd": values})
    assert labelled({"odd": values}, ignore="OD*").features.names == ["size"]


@pytest.mark.parametrize(
    "values", [["4G", "5G"], ["Market 10", "Deck 22"], ["March", "May"], ["1-5", "6-10"]]
)
def test_codes_with_digits_are_categories(values):
    assert labelled({"code": values}).shape.columns == 3


@pytest.mark.parametrize(
    ("cells", "classes", "without"),
    [
        (["NA", "EU", "?", None], ["EU", "NA"], 30),
        (["007", "7", "NA"], ["007", "7", "NA"], 0),
        (["None", "mild", "NULL"], ["None", "mild"], 20),
        (["1", "2.0", "NA"], [1, 2], 20),
        (["1.1", "1.10"], ["1.1", "1.10"], 0),
        (["TRUE", "False", "true"], [False, True], 0),
        (["yes", "no", "Yes", "NA"], ["no", "yes"], 15),
        (["a", "A"], ["A", "a"], 0),
    ],
)
def test_classes_in_text(cells, classes, without):
    data = labelled({"class": cells})
    assert list(map(repr, data.target.classes)) == list(map(repr, classes))
    assert (data.report["rows_without_target"], len(data.y)) == (without, ROWS - without)


def test_typed_classes_keep_their_type():
    assert labelled({"class": ["1", "?", "true"]}, text=False).target.classes == ["1", "?", "true"]


@pytest.mark.parametrize("other", ["CAFÉ NOIR", "cafe\u0301 noir", " café\u00a0noir", "café noir."])
def test_spellings_of_a_word_are_merged_and_reported(other):
    words = {
        "class": ["café noir", "café noir", other, "tea"],
        "drink": ["café noir", "café noir", other, "tea"],
    }
    data = labelled(words)
    assert (data.target.classes, data.y[:4].tolist(), data.shape.columns) == (
        ["café noir", "tea"],
        [0, 0, 0, 1],
        3,
    )
    assert data.report["merged_spellings"] == [
        {"column": name, "value": other, "read_as": "café noir"} for name in words
    ]
    exact = labelled(words, categorical=list(words))
    assert (len(exact.target.classes), exact.shape.columns) == (3, 4)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"class": BASE["size"]}, {}, "'class' looks continuous.*`categorical`"),
        ({"class": SHUFFLED}, {}, "looks continuous or like an ID"),
        ({"class": ["a"]}, {}, "one class"),
        ({"class": ["?"]}, {}, "No row has a target"),
        ({}, {"target": "Label*"}, r"`target` has 'Label\*', which matches no column.*'size', 'class'"),
        ({}, {"target": None}, "Name the column to predict"),
        ({}, {"ignore": "size"}, "No column is left"),
        ({"b": [0, 1]}, {"target": ["b", "class"]}, 'Use "lift"'),
        ({"class": ["a|b", "a"]}, {"multilabel": True}, "`label_separator`"),
        ({"class": ["a;b", "a"]}, {"multilabel": True, "label_separator": "|"}, "`label_separator` to ';'"),
        (
            {"L1": [0, 1], "L2": [1, None, 0]},
            {"multilabel": True, "target": "L*"},
            "Row 2, column 'L2'.*missing",
        ),
        (
            {"L1": [0, 1], "L2": ["no", "NA"]},
            {"multilabel": True, "target": "L*"},
            "Row 2, column 'L2'.*missing",
        ),
        ({"L1": [0, 1], "L2": ["no", "x"]}, {"multilabel": True, "target": "L*"}, "Row 2, column 'L2': 'x'"),
    ],
)
def test_targets_that_are_refused(columns, options, message):
    with pytest.raises(InputError, match=message):
        labelled(columns, **options)


@pytest.mark.parametrize("cell", ["['a', 'b']", '["a","b"]', "{a,b}", "b | a|a|"])
def test_tags_as_programs_print_them(cell):
    assert labelled({"class": [cell]}, True, label_separator="|").target.classes == ["a", "b"]


def test_one_padded_number_does_not_make_codes():
    assert labelled({"age": ["05", *map(str, range(5, 40))]}).shape.columns == 2
    assert labelled({"zip": [f"{i:05}" for i in range(9985, 10_015)]}).shape.columns == 31


def test_no_labels_differs_from_unlabelled():
    tags = labelled({"class": ["a; b", None, "?"]}, True, label_separator=";")
    lists = labelled({"class": [["a", "b"], [], None]}, True, text=False)
    columns = labelled({"a": [1, 0, None], "b": [1, 0, None]}, True, target=["a", "b"])
    for data in (tags, lists, columns):
        assert data.y[:2].toarray().tolist() == [[1, 1], [0, 0]]
        assert (data.target.classes, data.report["rows_without_target"]) == (["a", "b"], 20)


def test_labels_as_words_in_a_table_without_a_decimal_mark():
    table = Table.of([{"x": 0.5, "a": "yes", "b": "0"}, {"x": 1.5, "a": "N", "b": "1"}])
    assert label(table, ColumnOptions(target=["a", "b"]), True, Limits()).y.toarray().tolist() == [
        [1, 0],
        [0, 1],
    ]


def test_a_group_is_no_feature_and_a_gap_is_a_group_of_its_own():
    data = labelled({"patient": ["Ann", "q", "ann ", None, None]}, group="patient")
    assert data.features.names == ["size"]
    assert data.groups[:5].tolist() == [0, 1, 0, 2, 3]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([f"{i}kg" for i in range(10, 40)], True),
        ([str(i) for i in range(18, 48)], False),
        (["Tue Jan 5 10:00:00 2024", "Wed Jan 6 10:00:00 2024"], True),
        (["3:45pm", "11:00am"], True),
    ],
)
def test_amounts_and_times_in_disguise_do_not_become_categories(values, text):
    with pytest.raises(InputError, match="categorical"):
        labelled({"odd": values}, text=text)
    assert "odd" in labelled({"odd": values}, text=text, categorical=["odd"]).features.names


def test_seats_are_categories():
    assert "seat" in labelled({"seat": [f"{i}{'AC'[i % 2]}" for i in range(1, 31)]}).features.names


def test_thinly_spread_whole_numbers_are_classes_only_if_numbered_from_the_start():
    assert labelled({"class": range(30)}).shape.classes == 30
    with pytest.raises(InputError, match="continuous"):
        labelled({"class": range(18, 48)})
