"""CSV as people save it."""

import numpy as np
import pytest

from lowfold.errors import InputError
from lowfold_service.readers import Source, read_rows
from tests.service.readers.support import LIMITS, fit

CLEAN = "width,height,class\n1.5,2000.25,café\n-3.5,4,tea\n0.25,16,café\n7,0.5,tea\n"
X = [[1.5, 2000.25], [-3.5, 4], [0.25, 16], [7, 0.5]]
Y = ["café", "tea", "café", "tea"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()
HEADLESS = CLEAN.partition("\n")[2]

SAVED = {
    "semicolons and decimal commas": GERMAN,
    "points for thousands": GERMAN.replace("2000", "2.000"),
    "spaces for thousands": GERMAN.replace("2000", "2\u202f000"),
    "commas for thousands": CLEAN.replace("2000.25", '"2,000.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "spaces before quotes": CLEAN.replace(",tea", ', "tea"'),
    "empty rows": "\n\n" + CLEAN.replace("\n7", "\n\n,,\n   \n7") + ",,\n\n",
    "title": "Teas of 2024\n\n" + CLEAN,
    "title with a comma": "Teas, by size\nExported 1.2.2024\n" + CLEAN,
    "padded title": "Teas;;\n;;\n" + GERMAN,
    "metadata": "Source,shop,\nYear,2024,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "comments": "# made by hand, today, quickly\n" + CLEAN + "# end\n",
    "numpy header": "# " + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": LINES[0] + "\n" + HEADLESS.replace("\n", ",\n"),
    "pandas index": "\n".join(f"{i - 1 if i else ''},{line}" for i, line in enumerate(LINES)),
    "pandas index saved twice": "\n".join(f"{i or 'Unnamed: 0'},{line}" for i, line in enumerate(LINES)),
    "R row names": "\n".join(f'"r{i}",{line}' if i else line for i, line in enumerate(LINES)),
    "names in capitals": LINES[0].upper() + "\n" + HEADLESS,
    "invisible characters in names": "\ufeff\ufeff" + CLEAN.replace("height", "height\u200b"),
    "exponents and minus signs": CLEAN.replace("0.25,16", "2.5E-01,16").replace("-3", "\u22123"),
}


@pytest.mark.parametrize("body", SAVED.values(), ids=SAVED)
def test_saved_forms_read_as_the_clean_file(body):
    fitted = fit(body, target="class")
    assert (fitted.X.tolist(), fitted.y) == (X, Y)
    assert fit(CLEAN, target="class").serve(body).tolist() == X
    assert fitted.serve(CLEAN).tolist() == X


@pytest.mark.parametrize(
    "body", [HEADLESS, "Teas\n" + HEADLESS, "Teas,,\n,,\n" + HEADLESS, HEADLESS.replace("\n", ",\n")]
)
def test_no_header(body):
    fitted = fit(body, target="x2")
    assert (fitted.X.tolist(), fitted.y, fitted.schema.columns) == (X, Y, ["x0", "x1"])
    assert fit(HEADLESS, target="x2").serve(body).tolist() == X
    assert fitted.serve("7,0.5").tolist() == [[7, 0.5]]


def test_a_first_row_with_gaps_is_neither_title_nor_header():
    assert fit("?,,tea\n" + HEADLESS, target="x2").y == ["tea", *Y]
    assert fit("3,,\n" + HEADLESS, target="x2").report["rows_without_target"] == 1


def test_tables_of_words():
    assert fit("red,class\n" + "red,a\nblue,b\n" * 3, target="class").y == ["a", "b"] * 3
    assert fit("red,a\nblue,b\n" * 3, target="x1").y == ["a", "b"] * 3
    assert fit("1,2,a|b\n2,1,a|c\n", True, target="x2", label_separator="|").y == [["a", "b"], ["a", "c"]]


def test_a_wide_file_keeps_its_classes():
    X = np.random.default_rng(0).normal(size=(4, 200))
    for classes, expected in (["0.0", "1.0"], [0, 1]), (["1.1", "1.10"], ["1.1", "1.10"]):
        lines = (",".join([*map(str, row), name]) for row, name in zip(X, classes * 2, strict=True))
        fitted = fit("\n".join(lines), target="x200")
        assert (fitted.X.tolist(), repr(fitted.target.classes)) == (X.tolist(), repr(expected))


def test_names_that_are_numbers():
    assert fit("2023,2024,class\n" + HEADLESS, target="class").serve("2024,2023\n1,2").tolist() == [[2, 1]]
    unnamed = fit('{"X": [[1, 2, 3, 4], [4, 3, 2, 1]], "y": [0, 1]}')
    assert unnamed.serve("0,1,2,3\n0.5,1,1,1").tolist() == [[0.5, 1, 1, 1]]
    assert unnamed.serve("0,1,2,3").tolist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize("text", ["½", "°C", "µg/m³", "名前", "“x”"])
def test_utf8_is_never_taken_for_another_encoding(text):
    assert fit(f"a,b\n1,{text}\n2,other\n", target="b").y == [text, "other"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (CLEAN.replace("0.25,16", "n.d.,16"), r"Row 3, column 'width': 'n.d.' is not a number.*ignore"),
        (CLEAN.replace("0.25,16", "inf,16"), r"Row 3, column 'width'"),
        (CLEAN.replace("-3.5", "3.5-").replace("1.5", "1.5-").replace("7,", "7-,"), r"Row 1, column 'width'"),
        (CLEAN.replace("0.25,16", "0,25,16"), "Line 4 has 4 cells; expected 3"),
        (CLEAN.replace("0.25,16", "16"), "Line 4 has 2 cells; expected 3"),
        (CLEAN.replace("4,tea", '4,"tea'), "quote.*never closed"),
        (CLEAN + "5.25,2020.75,Total\n", "Row 5.*totals"),
        (CLEAN.replace("height", "width"), "2 columns are named 'width'"),
        ("a;class\n1.234;x\n5.678;y\n", "may be for decimals or thousands"),
        ("a\tclass\n1,234\tx\n5,678\ty\n", "may be for decimals or thousands"),
        ("a;class\n1,5;x\n2,5;y\n0.5;y\n", "Row 3, column 'a'.*decimal mark"),
        (LINES[0], "no rows"),
        ("", "empty"),
        ("```csv\n" + CLEAN + "```", "Markdown"),
        ("<!DOCTYPE html><html>", "HTML"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0", "no format"),
    ],
)
def test_faults_are_named(body, message):
    with pytest.raises(InputError, match=message):
        fit(body, target="class")


def test_decimal_commas_in_quotes():
    body = "\n".join('"' + line.replace(";", '","') + '"' for line in GERMAN.split())
    assert fit(body, target="class").X.tolist() == X


def test_a_list_of_numbers_does_not_make_points_into_thousands():
    fitted = fit('a,tags\n1.234,"1,2"\n5.678,"2,3"\n', True, target="tags", label_separator=",")
    assert (fitted.X.tolist(), fitted.y) == ([[1.234], [5.678]], [[1, 2], [2, 3]])


def test_serving_keeps_the_number_style_of_training():
    german, english = fit(GERMAN, target="class"), fit(CLEAN.replace(",", ";"), target="class")
    assert german.serve("width;height\n1.234;1,234").tolist() == [[1234, 1.234]]
    assert english.serve("width;height\n1.234;1,234").tolist() == [[1.234, 1234]]
    with pytest.raises(InputError, match="decimals or thousands"):
        german.serve("width\theight\n1.234\t1")
    assert fit("a;class\n1,5;x\n2,5;y\n", target="class").serve("a\n3,5\n").tolist() == [[3.5]]


@pytest.mark.parametrize("last", ["1,2\n", '1, "2"\n  \n'])
def test_no_row_leaves_the_answer_unnoticed(last):
    fitted, body = fit(CLEAN, target="class"), "width,height\n3,4\n,\n" + last
    assert fitted.serve(body, missing="impute").tolist() == [[3, 4], [0.875, 10], [1, 2]]
    X, [warning] = fitted.schema.encode(read_rows(Source(body.encode()), fitted.schema, LIMITS))
    assert (X.tolist(), warning[:29]) == ([[3, 4], [1, 2]], "Empty rows have no answer: 2 ")
    with pytest.raises(InputError, match="Row 4, column 'width': the value is missing"):
        fitted.serve(body + "NA,NA\n")


def test_a_file_whose_line_ends_curl_dropped():
    with pytest.raises(InputError, match="--data-binary"):
        fit(CLEAN, target="class").serve(CLEAN.replace("\n", ""))


@pytest.fixture(scope="module")
def large():
    """Past the size at which numbers are parsed in bulk."""
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    return X, ["a,b,c,class\n", *(f"{a},{b},{c},{i % 2}\n" for i, (a, b, c) in enumerate(X.tolist()))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_large_file_is_exact_to_its_last_row(large, encoding, tmp_path):
    X, lines = large
    (path := tmp_path / "file").write_text("".join([*lines, "1,2,NA,007\n,,,\n1,2,3,é\n"]), encoding)
    fitted = fit(Source(path), target="class")
    np.testing.assert_array_equal(fitted.X[:-2], X)
    assert (fitted.target.classes, fitted.report["filled_gaps"]) == (["0", "007", "1", "é"], 1)


def test_a_stray_word_late_in_a_large_file(large):
    body = "".join([*large[1], "1,oops,3,1\n"])
    with pytest.raises(InputError, match="Row 20001, column 'b': 'oops'"):
        fit(body, target="class")
    np.testing.assert_array_equal(fit(body, target="class", ignore="b").X[:-1], large[0][:, [0, 2]])
