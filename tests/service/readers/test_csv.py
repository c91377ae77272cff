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
    "title as wide as the table": "Teas, by size, 2024\n\n" + CLEAN,
    "wide title and a subtitle": "Teas, by size, in cm\nExported today\n,,\n" + CLEAN,
    "empty line below the header": LINES[0] + "\n\n" + HEADLESS,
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


@pytest.mark.parametrize(
    "body",
    [
        "a\tb\ty\n5.854\t4\t1,2\n4.464\t3\t2,3\n",
        "a;b;y\n5,639;1.2;cat\n4,464;1.3;dog\n",
        *(f"a{d}y\n4.464{d}u\n1,5{d}v\n3.125{d}u\n" for d in "\t;"),
        "a;b;y\n4.464;1,5;u\n3.125;2;v\n",
        "a;y\n1,5;u\n2,5;v\n" + "".join(f"4.{i};u\n" for i in range(100, 400)),
        "a;b;y\n" + "4.464;1,2;u\n3.125;1,3;v\n" * 150 + "1.125;x;u\n",
    ],
    ids=range(7),
)
def test_weak_evidence_makes_no_thousands(body):
    with pytest.raises(InputError, match=r"Row \d, column 'a'.*decimals or thousands"):
        fit(body, target="y", categorical="y")


@pytest.mark.parametrize(
    ("body", "a"),
    [
        ("a\tk\ty\n5.854\t1,2\tu\n4.464\tx\tv\n1.125\tz\tv\n", [5.854, 4.464, 1.125]),
        ("a\ty\n5.854\t1,2\n4.464\t2,3\n1.5\t1,3\n", [5.854, 4.464, 1.5]),
        ("a;b;y\n5.854;1,5;u\n12;2,25;v\n", [5854, 12]),
        ("a\ty\n5.854\tu\n1.200,5\tv\n", [5854, 1200.5]),
        ("a\ty\n5.854\tu\n1,5\tv\n2,5\tv\n", [5854, 1.5, 2.5]),
        ('a,y\n"5,854",u\n12,v\n', [5854, 12]),
    ],
)
def test_columns_of_numbers_show_the_style(body, a):
    fitted = fit(body, target="y", categorical="y")
    assert fitted.X[:, 0].tolist() == fitted.serve(body)[:, 0].tolist() == a


def test_a_column_in_doubt_can_be_ignored():
    assert fit("a;b;y\n5,639;1.2;u\n4,464;1.3;v\n", target="y", ignore="a").X.tolist() == [[1.2], [1.3]]


def test_a_stray_word_among_decimal_commas_is_named():
    with pytest.raises(InputError, match="Row 2, column 'a': 'oops'"):
        fit("a;y\n1,5;u\noops;v\n2,5;v\n", target="y")


@pytest.mark.parametrize(
    ("trained", "sent"),
    [
        (CLEAN, "width\theight\n1,5\t2\n3\t1.125"),
        (CLEAN, 'width,height\n1,"1,125"'),
        (GERMAN, "width;height\n1.125;2.375"),
        (GERMAN, "1.125;2.375"),
        (SAVED["commas for thousands"], "width;height\n1,5;1.125"),
        ("a;class\n1;x\n2;y\n", "a\n1.125"),
    ],
)
def test_serving_reads_no_thousands_marks_that_training_lacked(trained, sent):
    with pytest.raises(InputError, match="decimals or thousands"):
        fit(trained, target="class").serve(sent)


def test_a_category_may_look_like_thousands_at_serving():
    fitted = fit("a;k;y\n1,5;1.125;u\n2,5;x;v\n3,5;z;v\n", target="y")
    assert fitted.serve("a;k;more\n1,5;1.125;2.375").tolist() == fitted.X[:1].tolist()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("rows", ['1,2,u,"big\n3,4,u,x\n5,6,v,6"\n', '1,2,"u,x\n\n5,6,v",x\n'])
def test_a_stray_quote_swallows_no_rows(rows, end):
    with pytest.raises(InputError, match="Line 3 opens a quote that closes on line 5"):
        fit(f"a,b,k,n\n\n{rows}".replace("\n", end), target="k")


@pytest.mark.parametrize("cell", ["two\nlines", "Main St\nParis, France", "a, b\nc, d"])
def test_a_cell_may_have_several_lines(cell):
    assert fit(f'a,y\n1,"{cell}"\n2,other\n', target="y").X.tolist() == [[1], [2]]


@pytest.mark.parametrize(("width", "step"), [(2, 0.5), (3, 0.5), (4, 0.5), (5, 1), (9, 1)])
def test_the_header_that_pandas_counts(width, step):
    rows = (np.array([[7], [3]]) + step * np.arange(width)).tolist()
    body = "\n".join(",".join(f"{cell:g}" for cell in row) for row in [range(width), *rows])
    fitted = fit(body, target="0")
    assert (fitted.X.tolist(), fitted.y) == ([row[1:] for row in rows], [7, 3])
    assert fitted.serve(body).tolist() == fitted.X.tolist()
    unnamed = fit(f'{{"X": {rows}, "y": [0, 1]}}')
    assert unnamed.serve(body).tolist() == unnamed.serve(body.replace(",", ", ")).tolist() == rows


def test_rows_that_count_by_chance_are_data():
    assert fit("0,1,2\n-3,1,1\n", target="x2").X.tolist() == [[0, 1], [-3, 1]]
    fitted = fit("0,1,2\n0.5,1.5,7\n2.5,1,3\n", target="2")
    assert fitted.serve("5,6\n0,1\n3,4").tolist() == [[5, 6], [0, 1], [3, 4]]
    assert fitted.serve("1,0\n3,4").tolist() == [[1, 0], [3, 4]]
    wide = fit("0,1,2,3,4,5\n9,8,7,6,5,1\n5,6,7,8,9,0\n", target="5")
    assert wide.serve("4,3,2,1,0\n5,6,7,8,9").tolist() == [[9, 8, 7, 6, 5]]


@pytest.mark.parametrize("body", [b"[1, 2, 3]", b"[\n 1,\n 2\n]\n"])
def test_a_flat_list_is_json(body):
    fitted, messages = fit(CLEAN, target="class"), set()
    for media_type in (None, "application/x-www-form-urlencoded", "application/json"):
        with pytest.raises(InputError) as caught:
            fitted.serve(Source(body, media_type))
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_serving_keeps_the_number_style_of_training():
    german = fit(SAVED["points for thousands"], target="class")
    english = fit(CLEAN.replace(",", ";").replace("2000", "2,000"), target="class")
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
