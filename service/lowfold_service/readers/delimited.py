"""CSV and TSV. A cell becomes a number here only if its spelling cannot matter, so 007 and NA stay text."""

import io
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lowfold.data import Table, spelling
from lowfold.data.names import default_names
from lowfold.data.notes import Notes, Style
from lowfold.errors import InputError
from lowfold_service.readers.dialect import Dialect, find_decimal, find_dialect, split_rows
from lowfold_service.readers.source import HEAD_BYTES, Content, Context

_MEASUREMENTS = 20  # More distinct fractions than this in the first rows are no classes.
_BATCH_CELLS = 2**17
_END = "\0end"


def read(content: Content, context: Context) -> Table:
    head = content.head
    if content.size > HEAD_BYTES:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
    context.limits.require("max_columns", _least_width(head), "columns")
    dialect = find_dialect(head.decode(), context.schema)
    if dialect is None:
        raise InputError("The data has no rows.")
    _require_size(content, dialect, context)
    decimal = _stored_decimal(dialect, context) or find_decimal(chain(*dialect.sample), dialect.delimiter)
    # Arrow takes a quote after a space as part of the cell.
    regular = dialect.delimiter != " " and f'{dialect.delimiter} "'.encode() not in head
    columns = _read_regular(content, dialect, decimal) if regular else None
    if columns is None:
        columns = _read_irregular(content, dialect, context)
    columns = _tidy(columns, dialect)
    decimal = decimal or find_decimal(_marked_cells(columns), dialect.delimiter)
    return Table.of_columns(columns, Notes(dialect.named, text=True, style=Style(dialect.delimiter, decimal)))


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


def _stored_decimal(dialect: Dialect, context: Context) -> str | None:
    """A file with another separator than in training comes from another program, with its own style."""
    style = context.schema.layout.style if context.schema else Style()
    return style.decimal if style.delimiter == dialect.delimiter else None


def _is_measurement(cells: tuple[str, ...], decimal: str) -> bool:
    fractions = {cell for cell in cells if decimal in cell}
    digits = (cell.replace(decimal, "", 1).lstrip("-").lower().partition("e")[0] for cell in fractions)
    return len(fractions) > _MEASUREMENTS and all(map(str.isdigit, digits))


def _read_regular(content: Content, dialect: Dialect, decimal: str | None) -> pa.Table | None:
    """Arrow's reader. None if the file needs the more patient one."""
    keys = default_names(len(dialect.names))
    floats = []
    if decimal and content.size > HEAD_BYTES:
        sampled = zip(keys, zip(*dialect.sample, strict=True), strict=False)
        floats = [key for key, cells in sampled if _is_measurement(cells, decimal)]
    while True:
        try:
            columns = _parse(
                content,
                dialect,
                dict.fromkeys(keys, pa.string()) | dict.fromkeys(floats, pa.float64()),
                decimal,
            )
            break
        except pa.ArrowInvalid as error:
            if not floats or "conversion error" not in str(error):
                return None
            floats = []  # A stray word: as text, it can be named with its row, or ignored with its column.
    for column in columns.columns:
        # A cell of several lines may be a quote that was never closed.
        if column.type == pa.string() and any(_has_byte(chunk, b"\n\r") for chunk in column.chunks):
            return None
    return columns


def _parse(
    content: Content, dialect: Dialect, types: dict[str, pa.DataType], decimal: str | None
) -> pa.Table:
    skipped = sum(map(len, content.head.splitlines(keepends=True)[: dialect.skipped_lines]))
    # Each block of each column has a cost of its own, so wide files get larger blocks.
    block_size = min(max(4 * HEAD_BYTES, 2**15 * len(types)), 2**25)
    with content.open_native() as file:
        file.seek(skipped)
        return csv.read_csv(
            file,
            csv.ReadOptions(
                column_names=list(types), block_size=block_size, use_threads=content.size > HEAD_BYTES
            ),
            csv.ParseOptions(delimiter=dialect.delimiter),
            csv.ConvertOptions(
                column_types=types, null_values=spelling.NUMBER_GAPS, decimal_point=decimal or "."
            ),
        )


def _has_byte(text: pa.Array, wanted: bytes) -> bool:
    data = text.buffers()[2]
    return data is not None and len((held := data.to_pybytes()).translate(None, wanted)) < len(held)


def _read_irregular(content: Content, dialect: Dialect, context: Context) -> pa.Table:
    """Python's reader, which allows lines of spaces and spaces before quotes, and counts lines."""
    width, batches, count = len(dialect.names), [], 0
    rows = _even_rows(content, dialect)
    while batch := list(islice(rows, max(100, _BATCH_CELLS // width))):
        columns = [pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)]
        batches.append(pa.record_batch(columns, names=default_names(width)))
        context.limits.require_shape(count := count + len(batch), width)
    if not batches:
        raise InputError("The data has a header, but no rows.")
    return pa.Table.from_batches(batches)


def _even_rows(content: Content, dialect: Dialect) -> Iterator[list[str]]:
    width = len(dialect.names)
    line = dialect.skipped_lines  # the last one read
    with io.TextIOWrapper(content.open(), "utf-8", newline="") as file:
        lines = chain(islice(file, dialect.skipped_lines, None), [_END])
        for cells, end in split_rows(lines, dialect.delimiter):
            if cells == [_END]:
                return
            if cells[-1].endswith(_END):
                raise InputError(f"A quote that opens after line {line} is never closed.")
            line = dialect.skipped_lines + end
            if len(cells) < width and cells[0].startswith("#"):
                continue
            if len(cells) < width or any(cells[width:]):
                raise InputError(
                    f"Line {line} has {len(cells)} cells; expected {width}. Remove notes and totals, "
                    f"and put quotes around cells that contain {dialect.delimiter!r}."
                )
            yield cells[:width]


def _tidy(columns: pa.Table, dialect: Dialect) -> pa.Table:
    """Name the columns, and leave out empty rows and the empty columns that trailing separators make."""
    tidy = [_narrow(column) if column.type == pa.string() else column for column in columns.columns]
    names = dialect.names
    while len(tidy) > 1 and tidy[-1].null_count == len(tidy[-1]) and names[-1].startswith("Unnamed: "):
        tidy, names = tidy[:-1], names[:-1]
    table = pa.table(tidy, names=names)
    if all(column.null_count for column in tidy):
        table = table.filter(np.logical_or.reduce([column.is_valid().to_numpy() for column in tidy]))
    return table


def _narrow(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim cells. Blanks become null, and the column whole numbers if that changes no spelling."""
    text = pc.utf8_trim_whitespace(text)
    if pc.any(blank := pc.equal(text, "")).as_py():
        text = pc.if_else(blank, None, text)
    try:
        whole = text.cast(pa.int64())
    except pa.ArrowInvalid:
        return text
    return whole if whole.cast(pa.string()).equals(text) else text


def _marked_cells(columns: pa.Table) -> Iterator[str]:
    for column in columns.columns:
        if column.type == pa.string():
            yield from column.filter(pc.match_substring_regex(column, r"^[^a-zA-Z]*\d[.,]\d"))[
                :1_000
            ].to_pylist()
