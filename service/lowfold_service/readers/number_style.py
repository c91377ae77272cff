"""Which of point and comma marks decimals in a delimited file, and whether the other marks thousands.

1.234 may be either. It is read as 1234 only on good evidence; without, its column is refused if it is used.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from lowfold.data import Schema, Table, spelling
from lowfold.data.names import cell_error, quote
from lowfold.errors import InputError

_STYLES = {mark: re.compile(pattern) for mark, pattern in spelling.NUMBER.items()}
_OTHER = {".": ",", ",": "."}
_JUDGED_VALUES = 2_000  # of a column
_STRAY_SHARE = 0.2  # Fewer fractions than this, for each value such as 1.234, may be slips.


class _Marks:
    """What the cells of one column show, counted by the mark."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.decimal: Counter[str] = Counter()  # 1.5, and 1,234,567
        self.thousands: Counter[str] = Counter()  # 1,234.5 and 1,234,567
        self.either: Counter[str] = Counter()  # 1.234
        self.numbers = self.words = 0
        for cell in cells:
            if cell in spelling.NUMBER_GAPS:
                continue
            fits = [mark for mark, style in _STYLES.items() if style.match(cell)]
            self.numbers += bool(fits)
            self.words += not fits
            if len(fits) == 1:
                self.decimal[fits[0]] += 1
                self.thousands[_OTHER[fits[0]]] += _OTHER[fits[0]] in cell
            elif fits:
                self.either.update(mark for mark in _STYLES if mark in cell)


def _custom(delimiter: str | None) -> str:
    """Those who part cells by semicolons write decimal commas, and the others points."""
    return "," if delimiter == ";" else "."


def find_decimal(columns: Iterable[Sequence[str]], delimiter: str, trained: str | None) -> str | None:
    """The mark that columns of numbers show. None if nothing settles it."""
    if delimiter == ",":  # A comma in a cell is in quotes, and rare.
        columns = list(columns)
        if not any("," in "".join(cells) for cells in columns):
            return "."
    marks = [_Marks(cells) for cells in columns if re.search("[.,]", "".join(cells))]
    # A column with a stray word has a say only if no other has, so that the error names that word.
    decimal = _vote([column for column in marks if not column.words], delimiter, trained) or _vote(
        [column for column in marks if column.words < column.numbers], delimiter, trained
    )
    return decimal or ("." if delimiter == "," else None)


def _vote(columns: list[_Marks], delimiter: str, trained: str | None) -> str | None:
    sure = {mark: sum(column.decimal[mark] for column in columns) for mark in _STYLES}
    either = {mark: sum(column.either[mark] for column in columns) for mark in _STYLES}
    custom = _custom(delimiter)
    other = _OTHER[custom]
    if delimiter == "," and (sure["."] or either["."]):  # Then "1,2" is more likely a list than a number.
        return "."
    if any(sure.values()):
        return max(custom, other, key=lambda mark: sure[mark] and sure[mark] + either[mark])
    return custom if either[custom] and not either[other] and trained != other else None


def text_values(table: pa.Table) -> Iterator[list[str]]:
    """For each column of text, the first values that are more than digits."""
    return (_values(column) for column in table.itercolumns() if column.type == pa.string())


def _values(text: pa.ChunkedArray) -> list[str]:
    values = text.drop_null().unique()
    return list(values.filter(pc.invert(pc.utf8_is_digit(values)))[:_JUDGED_VALUES].to_pylist())


def has_byte(text: pa.ChunkedArray, wanted: bytes) -> bool:
    buffers = (chunk.buffers()[2] for chunk in text.chunks)
    return any(data is not None and any(map(data.to_pybytes().__contains__, wanted)) for data in buffers)


def judge_thousands(table: Table, sample: list[list[str]], schema: Schema | None) -> Table:
    """Note whether the table has thousands marks, and a fault for each column where they are in doubt."""
    style = table.notes.style
    if style.decimal is None:
        return table
    mark = _OTHER[style.decimal]
    grouped = {
        position: column
        for position, column in enumerate(table.arrow.itercolumns())
        if column.type == pa.string()
        and has_byte(column, mark.encode())
        and pc.any(pc.match_substring_regex(column, rf"^\S?[1-9]\d?\d?[{mark}]\d\d\d(?:\D|$)")).as_py()
    }
    if not grouped:
        return table
    if schema is None:
        numeric = {i: marks for i, text in grouped.items() if not (marks := _Marks(_values(text))).words}
        doubted = _doubted(numeric, table, sample, style.decimal)
        thousands = len(doubted) < len(numeric)
        why = "and the file does not settle which"
    else:
        thousands = schema.layout.style.thousands and schema.layout.style.decimal == style.decimal
        doubted = set() if thousands else set(grouped).intersection(_number_positions(table, schema))
        why = "and training had no such thousands marks"
    faults = {}
    for position in sorted(doubted):
        patterns = f"[{mark}]", *spelling.NUMBER.values()
        either = (pc.match_substring_regex(grouped[position], pattern) for pattern in patterns)
        if (row := pc.index(reduce(pc.and_, either), True).as_py()) >= 0:
            name, value = table.names[position], grouped[position][row].as_py()
            message = (
                f"the mark in {quote(value)} may be for decimals or thousands, {why}. Other numbers have "
                f"{style.decimal!r} as the decimal mark. Use one decimal mark, and no thousands marks."
            )
            faults[name] = str(cell_error(row, name, message))
    return table.noting(style=structs.replace(style, thousands=thousands), faults=faults)


def _doubted(numeric: dict[int, _Marks], table: Table, sample: list[list[str]], decimal: str) -> set[int]:
    """The columns with too little evidence. Other columns give some only for the separator's custom."""
    mark, delimiter = _OTHER[decimal], table.notes.style.delimiter
    doubted = {
        position
        for position, own in numeric.items()
        if not own.thousands[mark] and own.decimal[decimal] < max(2, _STRAY_SHARE * own.either[mark])
    }
    if not doubted or decimal != _custom(delimiter):
        return doubted
    if delimiter == ",":  # as spreadsheets write "1,234"
        return set()
    others = (
        _Marks(_values(column) if column.type == pa.string() else {row[position] for row in sample})
        for position, column in enumerate(table.arrow.itercolumns())
        if position not in doubted
    )
    shown = any(not other.words and (other.thousands[mark] or other.decimal[decimal] > 1) for other in others)
    return set() if shown else doubted


def _number_positions(table: Table, schema: Schema) -> Iterable[int]:
    try:
        return [at for i, at in enumerate(schema.layout.positions(table)) if i not in schema.layout.special]
    except InputError:  # Flattened embeddings, or a fault that is reported later.
        return range(table.n_columns)
