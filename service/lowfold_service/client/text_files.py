"""Cutting a text file between its rows, without parsing them.

The server tells the header, separator and decimal mark from a file's first lines. So every request starts
with those same lines, the lead, and is read as the whole file would be. The lead goes first on its own, which
tells how many rows to drop from each later answer.
"""

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import orjson

from lowfold_service.client.rows import CSV, Rows, keys_of
from lowfold_service.readers.source import HEAD_BYTES, Content

_CSV_LEAD_LINES = 256  # More than the server samples.
_LEAST_LEAD_LINES = 3
_LONGEST_CELL = 1 << 24  # Past this, a quote counts as never closed, and the server says where.
_MEDIA_TYPES = {
    "CSV": CSV,
    "JSON Lines": "application/jsonl",
    "ARFF": "text/x-arff",
    "svmlight": "text/x-svmlight",
}
_ARFF_DATA = re.compile(rb"(?i)[ \t]*@data\b")
_NO_ROW = re.compile(rb"[\s,;|]*(?:$|[#%])")
# A quote opens only at the start of a cell. Elsewhere, as in 5" disk, it is a character like any other.
_OPENING = rb'(?:[^"]*[,;|\t\r\n]|\A) *+"'
_CLOSED_QUOTES = re.compile(rb'(?:%s[^"]*+(?:""[^"]*+)*+"|(?!%s)[^"]*+")*+[^"]*+' % (_OPENING, _OPENING))


class _Layout(NamedTuple):
    media_type: str
    newline: bytes
    lead: bytes = b""


class _Lines(Rows):
    def __init__(self, layout: _Layout, text: bytes, lines_left_out: int) -> None:
        self._layout, self._text, self.lines_left_out = layout, text, lines_left_out
        self.media_type, self.size, self.repeated_bytes = layout.media_type, len(text), len(layout.lead)

    def encode(self) -> bytes:
        return self._layout.lead + self._text

    def split(self, size: int) -> Iterator[Rows]:
        if self.repeated_bytes:
            file, size = io.BytesIO(self._text), max(1, min(size, self.size // 2))
            parts = list(_cut(file, self._layout, size, self.lines_left_out))
            yield from parts if len(parts) > 1 else ()


def pieces(content: Content, found: str, size: int) -> Iterator[Rows]:
    layout = _Layout(
        _MEDIA_TYPES[found], b"\n" if b"\n" in content.head or b"\r" not in content.head else b"\r"
    )
    with content.open() as file:
        lead = _read_lead(file, layout, found == "ARFF")
        if found == "JSON Lines":
            lead = _with_every_key(lead, content)
        yield _Lines(layout, lead, 0)
        yield from _cut(file, layout._replace(lead=lead), max(size, 2 * len(lead)), 0)


def _read_lead(file: IO[bytes], layout: _Layout, in_header: bool) -> bytes:
    lines: list[bytes] = []
    count = size = 0
    wanted = _CSV_LEAD_LINES if layout.media_type == CSV else 0
    while count < _LEAST_LEAD_LINES or (count < wanted and size < HEAD_BYTES):
        if not (line := _read_rows(file, layout, 1)):
            break
        lines.append(line)
        size += len(line)
        if in_header:
            in_header = not _ARFF_DATA.match(line)
        elif not _NO_ROW.match(line):
            count += 1
    return b"".join(lines)


def _with_every_key(lead: bytes, content: Content) -> bytes:
    first = lead.lstrip().partition(b"\n")[0]
    if not isinstance(record := _parsed(first), dict):
        return lead
    with content.open() as file:
        return lead.replace(first, orjson.dumps(keys_of(map(_parsed, file)) | record), 1)


def _parsed(line: bytes) -> object:
    """None for a broken line, which the server will report."""
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return None


def _cut(file: IO[bytes], layout: _Layout, size: int, lines_left_out: int) -> Iterator[Rows]:
    while text := _read_rows(file, layout, size):
        yield _Lines(layout, text, lines_left_out)
        lines_left_out += text.count(layout.newline)


def _read_rows(file: IO[bytes], layout: _Layout, size: int) -> bytes:
    """At least `size` bytes, up to the end of a row."""
    text = file.read(size - 1) + _read_line(file, layout.newline)
    if layout.media_type != CSV or b'"' not in text:
        return text
    closed = _end_of_closed_quotes(text)
    parts, cell = [text], bytearray(text[closed:])
    while cell and len(cell) < _LONGEST_CELL and (line := _read_line(file, layout.newline)):
        parts.append(line)
        cell += line
        if b'"' in line.replace(b'""', b""):
            del cell[: _end_of_closed_quotes(bytes(cell))]
    return b"".join(parts)


def _end_of_closed_quotes(text: bytes) -> int:
    """Where the quote that is still open starts, or else the end."""
    match = _CLOSED_QUOTES.match(text)
    assert match is not None
    return match.end()


def _read_line(file: IO[bytes], newline: bytes) -> bytes:
    if newline == b"\n":
        return file.readline()
    line = bytearray()
    while not line.endswith(newline) and (byte := file.read(1)):
        line += byte
    return bytes(line)
