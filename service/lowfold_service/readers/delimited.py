"""CSV and TSV. A cell becomes a number here only if its spelling cannot matter, so 007 and NA stay text."""

import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count, islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lowfold.arrays import Array
from lowfold.data import Schema, Table, spelling
from lowfold.data.names import default_names
from lowfold.data.notes import Notes, Style
from lowfold.errors import InputError
from lowfold_service.readers.dialect import LINE, Dialect, find_dialect, holds_rows, split_rows
from lowfold_service.readers.number_style import find_decimal, has_byte, judge_thousands, text_values
from lowfold_service.readers.source import HEAD_BYTES, Content, Context

_MEASUREMENTS = 20  # More distinct fractions than this in the first rows are no classes.
_MANY_COLUMNS = 100
_BATCH_CELLS = 2**17
_END = "\0end"
_TEXT, _FLOAT = pa.string(), pa.float64()
_LINE = re.compile(LINE.pattern.encode())
_STRAY_COLUMN = re.compile(r"In CSV column #(\d+)")
_WHOLE = re.compile(r"-?[0-9]+")
_THREADED_ROWS = 50_000
_ATTEMPTS = 3  # at parsing numbers, each without one more column
_Columns: TypeAlias = list[pa.ChunkedArray]


def read(content: Content, context: Context) -> Table:
    head = content.first_lines(HEAD_BYTES)
    context.limits.require("max_columns", _least_width(head), "columns")
    dialect = find_dialect(head.decode(), context.schema)
    if dialect is None:
        raise InputError("The data has no rows.")
    _require_size(content, dialect, context)
    # A file with another separator than in training comes from another program, with its own style.
    trained = context.schema.layout.style if context.schema else Style()
    decimal = trained.decimal if trained.delimiter == dialect.delimiter else None
    decimal = decimal or find_decimal(zip(*dialect.sample, strict=True), dialect.delimiter, trained.decimal)
    # Arrow takes a quote after a space as part of the cell.
    regular = dialect.delimiter != " " and not (b'"' in head and f'{dialect.delimiter} "'.encode() in head)
    floats = _float_columns(content, dialect, decimal, context.schema)
    parsed = _read_regular(content, dialect, decimal, floats) if regular else None
    columns = _tidy(parsed or _read_irregular(content, dialect, context), dialect, context.schema)
    decimal = decimal or find_decimal(text_values(columns), dialect.delimiter, trained.decimal)
    table = Table.of_columns(
        columns, Notes(dialect.named, text=True, style=Style(dialect.delimiter, decimal))
    )
    if (empty := _empty_rows(columns)).any():
        if context.with_target:
            table = Table.of_columns(columns.filter(~empty), table.notes)
        else:
            table = table.noting(blank_rows=tuple(np.flatnonzero(empty).tolist()))
    return judge_thousands(table, dialect.sample, context.schema)


def _least_width(head: bytes) -> int:
    """Of a first line too long to be sampled."""
    return 0 if b"\n" in head or b"\r" in head else max(head.count(mark) for mark in b",;\t|")


def _require_size(content: Content, dialect: Dialect, context: Context) -> None:
    width, limits = len(dialect.names), context.limits
    limits.require("max_columns", width, "columns")
    most_rows = min(limits.max_rows, limits.max_unpacked_bytes // (8 * width))
    if content.size > width * most_rows:
        lines = sum(
            np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) for chunk in content.chunks()
        )
        if lines > 2 * most_rows + 100:  # Some may be empty or inside quotes. The exact count comes later.
            limits.require_shape(int(lines), width)


def _float_columns(
    content: Content, dialect: Dialect, decimal: str | None, schema: Schema | None
) -> set[int]:
    """The columns that Arrow can parse as it reads, which is far quicker than by way of text."""
    if decimal is None:
        return set()
    if schema is not None and dialect.named:
        position = {name: i for i, name in enumerate(dialect.names)}
        numbers = (name for i, name in enumerate(schema.columns) if i not in schema.layout.special)
        return {position[name] for name in numbers if name in position}
    if content.size <= HEAD_BYTES and len(dialect.names) < _MANY_COLUMNS:
        return set()
    return {i for i, cells in enumerate(zip(*dialect.sample, strict=True)) if _is_measurement(cells, decimal)}


def _is_measurement(cells: tuple[str, ...], decimal: str) -> bool:
    """Codes, such as 008.45, or 1.1 beside 1.10, are not. A few short fractions may yet prove to be codes."""
    fractions = {cell for cell in cells if decimal in cell}
    try:
        numbers = {float(cell.replace(decimal, ".")) for cell in fractions}
    except ValueError:
        return False
    if len(numbers) < len(fractions) or any(cell[0] == "0" and cell[1] != decimal for cell in fractions):
        return False
    decimals = {cell.partition(decimal)[2] for cell in fractions}
    return (
        len(numbers) > min(_MEASUREMENTS, len(cells) / 2)
        or decimals == {"0"}
        or any(len(d) > 3 for d in decimals)
    )


def _read_regular(
    content: Content, dialect: Dialect, decimal: str | None, floats: set[int]
) -> _Columns | None:
    """Arrow's reader. None if the file needs the more patient one."""
    for attempt in count(1):
        try:
            columns = _parse(content, dialect, decimal, floats)
        except pa.ArrowInvalid as error:
            # A stray word: as text, it can be named with its row, or ignored with its column.
            if not floats or not (stray := _STRAY_COLUMN.match(str(error))):
                return None
            floats = floats - {int(stray[1])} if attempt < _ATTEMPTS else set()
            continue
        if not floats or not _empty_rows(columns).any():
            break
        floats = set()  # Only as text does a row of NA differ from an empty row.
    for column in columns.columns:
        # A cell of several lines may be a quote that was never closed.
        if column.type == _TEXT and has_byte(column, b"\n\r"):
            return None
    return columns.columns


def _parse(content: Content, dialect: Dialect, decimal: str | None, floats: set[int]) -> pa.Table:
    keys = default_names(len(dialect.names))
    types = {key: _FLOAT if i in floats else _TEXT for i, key in enumerate(keys)}
    skipped = sum(len(line[0]) for line in islice(_LINE.finditer(content.head), dialect.skipped_lines))
    # Each block of each column has a cost of its own, so wide files get larger blocks.
    block_size = min(max(4 * HEAD_BYTES, 2**15 * len(keys)), 2**25)
    with content.open_native() as file:
        file.seek(skipped)
        return csv.read_csv(
            file,
            csv.ReadOptions(column_names=keys, block_size=block_size, use_threads=content.size > block_size),
            csv.ParseOptions(delimiter=dialect.delimiter),
            csv.ConvertOptions(
                column_types=types, null_values=spelling.NUMBER_GAPS, decimal_point=decimal or "."
            ),
        )


def _read_irregular(content: Content, dialect: Dialect, context: Context) -> _Columns:
    """Python's reader, which allows lines of spaces and spaces before quotes, and counts lines."""
    width, batches, total = len(dialect.names), [], 0
    rows = _even_rows(content, dialect)
    while batch := list(islice(rows, max(100, _BATCH_CELLS // width))):
        columns = [pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)]
        batches.append(pa.record_batch(columns, names=default_names(width)))
        context.limits.require_shape(total := total + len(batch), width)
    if not batches:
        raise InputError("The data has a header, but no rows. curl -d drops line ends; use --data-binary.")
    return pa.Table.from_batches(batches).columns


def _even_rows(content: Content, dialect: Dialect) -> Iterator[list[str]]:
    width = len(dialect.names)
    line = dialect.skipped_lines  # the last one read
    with io.TextIOWrapper(content.open(), "utf-8", newline="") as file:
        lines = chain(islice(file, dialect.skipped_lines, None), [_END])
        for cells, end in split_rows(lines, dialect.delimiter, width):
            if cells == [_END]:
                return
            if cells[-1].endswith(_END):
                raise InputError(f"A quote that opens after line {line} is never closed.")
            previous, line = line, dialect.skipped_lines + end
            if line > previous + 1 and holds_rows(cells, dialect.delimiter, width):
                start = line + 1 - len(LINE.findall("-".join(cells)))
                raise InputError(
                    f"Line {start} opens a quote that closes on line {line}, and makes one cell of what look "
                    "like rows. Remove the stray quote, or the line ends in the cell."
                )
            if len(cells) < width and cells[0].startswith("#"):
                continue
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"Line {line} has {len(cells)} cells; expected {width}. Remove notes and totals, "
                    f"and put quotes around cells that contain {dialect.delimiter!r}."
                )
            yield cells[:width]


def _tidy(columns: _Columns, dialect: Dialect, schema: Schema | None) -> pa.Table:
    """Name the columns, and leave out the empty ones that trailing separators make."""
    if len(columns[0]) < _THREADED_ROWS:
        tidy = list(map(_narrow, columns))
    else:  # Each column leaves the list, so that its text is freed once it has become numbers.
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            tidy = list(pool.map(_narrow, (columns.pop(0) for _ in range(len(columns)))))
        pa.default_memory_pool().release_unused()
    names = dialect.names
    # In a row without names, a last blank is a gap if the model has a column for it.
    widths = (schema.layout.n_columns, schema.layout.style.width) if schema else ()
    while len(tidy) > 1 and tidy[-1].null_count == len(tidy[-1]):
        if not (names[-1].startswith("Unnamed: ") if dialect.named else len(tidy) not in widths):
            break
        tidy, names = tidy[:-1], names[:-1]
    return pa.table(tidy, names=names)


def _empty_rows(table: pa.Table) -> Array:
    empty = np.ones(table.num_rows, bool)
    for column in table.itercolumns():
        if column.type == _TEXT:
            empty &= pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()
        else:
            empty &= bool(column.null_count) and column.is_null().to_numpy()
        if not empty.any():
            break
    return empty


def _narrow(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim cells. Blanks become null, and the column whole numbers if that changes no spelling."""
    if text.type != _TEXT:
        return text
    if (whole := _whole_numbers(text)) is None:
        trimmed = pc.utf8_trim_whitespace(text)
        text = pc.if_else(pc.equal(trimmed, ""), None, trimmed)
        whole = _whole_numbers(text)
    return text if whole is None else whole


def _whole_numbers(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if not len(text) or not _WHOLE.fullmatch(text[0].as_py() or "0"):  # A cast that fails is slow.
        return None
    try:
        whole = text.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    padded = pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))
    return None if pc.any(padded).as_py() else whole
