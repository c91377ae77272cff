"""How a delimited file is laid out, told from its first rows: separator, titles and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from lowfold.data import Schema, spelling
from lowfold.data.names import default_names, fold
from lowfold.data.notes import Style

_DELIMITERS = "\t;|, "  # The earlier wins a tie: 1,5;2,5 has two cells.
_SAMPLE_ROWS = 200
_SERVING_SAMPLE_ROWS = 20  # under a header that the model knows
_SAMPLE_CELLS = 20_000
_NUMBER = re.compile(spelling.NUMBER_LIKE)
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_YEAR = re.compile(r"(19|20)\d\d")
_WHOLE = re.compile(r"[-+]?\d+")
_UNLIKELY_COUNT = 5  # A row of data seldom counts so far from 0.
_COMMENT = ("#", "//", "%")


class Row(NamedTuple):
    cells: list[str]
    end: int  # the lines up to and including it


class Dialect(NamedTuple):
    delimiter: str
    skipped_lines: int  # above the first row of data
    names: list[str]
    named: bool
    sample: list[list[str]]  # the first rows of data


def split_rows(lines: Iterable[str], delimiter: str, blank_width: int = 0) -> Iterator[Row]:
    """The rows without stray spaces. Empty ones are left out, unless they have `blank_width` cells."""
    if delimiter == " ":
        lines = (line.rstrip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]) or 0 < blank_width == len(cells):
            yield Row(cells, reader.line_num)


def holds_rows(cells: list[str], delimiter: str, width: int) -> bool:
    """Whether a stray quote joined rows: each line has the table's width, and numbers like the first."""
    if not any(map(_has_lines, cells)):
        return False
    text = delimiter.join(cell if _has_lines(cell) else cell.replace(delimiter, "_") for cell in cells)
    lines = (line[0].split(delimiter) for line in LINE.finditer(text) if line[0].strip())
    first = next(lines)
    numeric = [i for i, cell in enumerate(first) if _NUMBER.match(cell.strip())]
    alike = not numeric
    for row in lines:
        if len(row) != width or len(first) != width:
            return False
        alike = alike or any(_NUMBER.match(row[i].strip()) for i in numeric)
    return alike


def _has_lines(cell: str) -> bool:
    return "\n" in cell or "\r" in cell


def find_dialect(head: str, schema: Schema | None) -> Dialect | None:
    """None if there are no rows."""
    delimiter, rows = (schema and _known_start(head, schema)) or _find_delimiter(head, schema)
    if not rows:
        return None
    width = _usual_width(rows)
    header = _header_by_schema(rows, schema) if schema else None
    if header is None:
        first = _skip_titles(rows, width)
        if _is_header(rows[first].cells, [row.cells for row in rows[first + 1 :]], schema):
            header = first
        elif first and len(rows[first - 1].cells) > 1 and not rows[first - 1].cells[0].startswith(_COMMENT):
            # A header that is a cell short, or else a ragged row: either way not to be passed over.
            above = rows[first - 1].cells
            header = first - 1 if abs(len(above) - width) == 1 and not _count_numbers(above) else None
    if header is None:
        data = [row.cells for row in rows[first:] if len(row.cells) == width]
        return Dialect(delimiter, rows[first - 1].end if first else 0, default_names(width), False, data)
    width = _usual_width(rows[header + 1 :] or rows[header:])
    data = [row.cells for row in rows[header + 1 :] if len(row.cells) == width]
    if schema and not schema.layout.given_names and is_counting(rows[header].cells):
        return Dialect(delimiter, rows[header].end, default_names(width), False, data)
    names = _names(rows[header].cells, width, data)
    return Dialect(delimiter, rows[header].end, names, True, [row for row in data if len(row) == len(names)])


def _known_start(head: str, schema: Schema) -> tuple[str, list[Row]] | None:
    """A first line that has all of the model's names tells the separator."""
    first = LINE.match(head)
    if first and 1 < schema.layout.n_columns <= len(first[0]):
        for delimiter in _DELIMITERS.strip(" "):
            if delimiter in first[0] and set(first[0].rstrip().split(delimiter)).issuperset(schema.columns):
                return delimiter, _sample(head, delimiter, _SERVING_SAMPLE_ROWS)
    return None


def _sample(head: str, delimiter: str, most: int = _SAMPLE_ROWS) -> list[Row]:
    rows, cells = [], 0
    lines = (line[0] for line in LINE.finditer(head))
    for row in islice(split_rows(lines, delimiter), most):
        rows.append(row)
        cells += len(row.cells)
        if cells > _SAMPLE_CELLS and len(rows) > 20:
            break
    return rows


def _usual_width(rows: list[Row]) -> int:
    """Titles and comments, which have one cell, may outnumber the rows of a short table."""
    counts = Counter(
        len(row.cells) for row in rows if not row.cells[0].startswith(_COMMENT) or row is rows[-1]
    )
    return max(counts, key=lambda width: (width > 1, counts[width], width))


def _find_delimiter(head: str, schema: Schema | None) -> tuple[str, list[Row]]:
    """The one that splits the most rows evenly, then into the most numbers. Spaces part only numbers."""
    best: tuple[tuple[bool, int, int], str, list[Row]] | None = None
    for delimiter in _DELIMITERS:
        if delimiter not in head or (delimiter == " " and best and best[0][0]):
            continue
        try:
            rows = _sample(head, delimiter)
        except csv.Error:  # Another separator makes whole lines into cells, which may be too long.
            continue
        width = _usual_width(rows) if rows else 0
        even = [row for row in rows if len(row.cells) == width]
        if not any(sum(map(bool, row.cells)) > 1 for row in even):
            continue
        if delimiter == " " and 2 * _count_numbers(even[-1].cells) < width:
            continue
        score = 2 * len(even) >= len(rows), len(even), _count_numbers(even[-1].cells)
        if best is None or score > best[0]:
            best = score, delimiter, rows
    style = schema.layout.style if schema and schema.layout.n_columns == 1 else Style()
    if style.delimiter and (best is None or best[1] == "," == style.decimal):  # 1,5 is one cell.
        return style.delimiter, _sample(head, style.delimiter)
    return best[1:] if best else (",", _sample(head, ","))


def _count_numbers(cells: Iterable[str]) -> int:
    return sum(_NUMBER.match(cell) is not None for cell in cells)


def _skip_titles(rows: list[Row], width: int) -> int:
    """The first row of the table. A title is narrower, or padded with empty cells by a spreadsheet."""
    for i, (cells, _) in enumerate(rows[:-1]):
        filled, numbers = sum(map(bool, cells)), _count_numbers(cells)
        if len(cells) != width:
            if numbers > filled / 2 and (filled > 1 or width == 2):
                return i  # A ragged row of data, which must be reported.
        elif width == 1 or not (
            _is_wide_title(cells, [row.cells for row in rows[i + 1 : i + 10]])
            or _is_set_apart(rows[i : i + 10])
        ):
            return i
    return len(rows) - 1


def _is_set_apart(rows: list[Row]) -> bool:
    """Whether the first row is words, which an empty line parts from a header above numbers."""
    title, *table = (row for row in rows if len(row.cells) == len(rows[0].cells))
    if len(table) < 2 or 2 * _count_numbers(title.cells) > len(title.cells):
        return False
    header, data = table[:2]
    names = header.cells[header.cells[0] == "" :]
    return (
        header.end - title.end > data.end - header.end
        and len(set(names).difference(spelling.NUMBER_GAPS)) == len(names)
        and _count_numbers(names) == 0 < _count_numbers(data.cells)
    )


def _is_wide_title(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row as wide as the table is a comment, or a few words that a spreadsheet padded."""
    filled, numbers = sum(map(bool, cells)), _count_numbers(cells)
    header_follows = any(all(row[1:]) and not _count_numbers(row) for row in below)
    if cells[0].startswith(("# ", "//")):
        return header_follows and any(map(_count_numbers, below))
    if cells[-1] or filled > 2 or numbers == filled:
        return False
    above_numbers = _NUMBER.match(below[-1][0]) is not None and bool(below[-1][-1])
    return header_follows or (above_numbers and filled == 1 and cells[0] not in spelling.NUMBER_GAPS)


def is_counting(cells: list[str]) -> bool:
    """pandas calls columns without names 0, 1, 2 and so on."""
    return all(cell.strip() == str(i) for i, cell in enumerate(cells))


def _is_counting_header(first: list[str], below: list[list[str]]) -> bool:
    """Above whole numbers, a short 0, 1, 2 may well be data."""
    if len(first) < 2 or not below or not is_counting(first):
        return False
    return len(first) >= _UNLIKELY_COUNT or not _are_whole(below)


def _are_whole(rows: Iterable[list[str]]) -> bool:
    return all(_WHOLE.fullmatch(cell) or cell in spelling.NUMBER_GAPS for row in rows for cell in row)


def _header_by_schema(rows: list[Row], schema: Schema) -> int | None:
    """The first row that has the names of most of the model's columns."""
    if schema.layout.given_names is None and schema.layout.n_columns > _SAMPLE_CELLS:
        return None
    names = set(map(fold, schema.columns))
    if all(name.isdigit() and len(name) < 3 for name in names):
        # Rows of data hold such names by chance, so it takes all of them, above any other row of numbers.
        first = _skip_titles(rows, _usual_width(rows))
        found = [cell for cell in rows[first].cells if cell in names]
        no_chance = len(names) >= _UNLIKELY_COUNT or not _are_whole(row.cells for row in rows[first + 1 :])
        reordered = no_chance and sorted(found) == sorted(names)
        has_words = _count_numbers(rows[first].cells) < sum(map(bool, rows[first].cells))
        return first if found == schema.columns or reordered or (has_words and set(found) == names) else None
    matching = (
        i for i, row in enumerate(rows[:30]) if 2 * len(names.intersection(map(fold, row.cells))) > len(names)
    )
    return next(matching, None)


def _is_header(first: list[str], below: list[list[str]], schema: Schema | None) -> bool:
    below = [row for row in below if len(row) == len(first)]
    numbers = [cell for cell in first if _NUMBER.match(cell)]
    if _is_counting_header(first, below):
        return True
    if schema is not None:
        # Without the model's names, only words where it takes numbers make a header.
        words = [cell for cell in first if cell not in spelling.NUMBER_GAPS]
        plain = len(schema.layout.special) < schema.layout.n_columns
        return plain and not numbers and len(words) == len(first) - (first[0] == "") > 0
    word_above_numbers = False
    lone_words = repeated_words = 0
    for cell, *column in zip(first, *below, strict=True):
        column = [value for value in column if value not in spelling.NUMBER_GAPS]
        if cell in spelling.NUMBER_GAPS or _NUMBER.match(cell):
            continue
        if 2 * _count_numbers(column[:20]) > len(column[:20]):
            word_above_numbers = True
        elif cell in column:
            repeated_words += 1
        elif 2 * len(set(column)) <= len(column):
            lone_words += 1
    if not numbers:
        return word_above_numbers or lone_words >= repeated_words
    # Names can be numbers: pandas counts from 0, and years and wavelengths rise.
    if first[0] == "" and _is_counting_header(first[1:], below):  # beside pandas' index
        return True
    if is_counting(numbers) and (word_above_numbers or lone_words or len(numbers) > 3):
        return True
    rising = all((len(a), a) < (len(b), b) for a, b in pairwise(number.split(".")[0] for number in numbers))
    mostly_words = 2 * len(numbers) <= len(first)
    series = rising and (len(numbers) > 4 or all(map(_YEAR.fullmatch, numbers)))
    return not repeated_words and (
        (word_above_numbers and (rising or mostly_words)) or (lone_words > 0 and series)
    )


def _names(header: list[str], width: int, data: list[list[str]]) -> list[str]:
    header = [header[0].removeprefix("# "), *header[1:]]  # as numpy.savetxt writes it
    if len(header) == width - 1:
        # Rows end with a separator that the header lacks, or start with R's row names.
        if not any(row[-1] for row in data):
            header = [*header, ""]
        elif len({row[0] for row in data}) == len(data) > 2:
            header = ["", *header]
    while len(header) > width and not header[-1]:
        header = header[:-1]
    return [name or f"Unnamed: {i}" for i, name in enumerate(header)]
