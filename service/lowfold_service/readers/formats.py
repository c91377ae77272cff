"""Telling formats apart. The content decides, since curl's Content-Type and file names are often wrong."""

import re
from typing import Literal, TypeAlias

from lowfold.errors import InputError, UnsupportedFormatError
from lowfold_service.readers.source import Source

Format: TypeAlias = Literal["CSV", "JSON", "JSON Lines", "Parquet", "Arrow", "npy", "npz", "ARFF", "svmlight"]

_BY_MEDIA_TYPE: dict[str, Format] = {
    "application/json": "JSON",
    "application/x-ndjson": "JSON Lines",
    "application/jsonl": "JSON Lines",
    "text/csv": "CSV",
    "text/tab-separated-values": "CSV",
    "application/x-npy": "npy",
    "application/x-npz": "npz",
    "application/vnd.apache.arrow.stream": "Arrow",
    "application/vnd.apache.arrow.file": "Arrow",
    "application/vnd.apache.parquet": "Parquet",
    "text/x-arff": "ARFF",
    "text/x-svmlight": "svmlight",
}
MEDIA_TYPES = tuple(_BY_MEDIA_TYPE)

_BY_SUFFIX: dict[str, Format] = {
    ".csv": "CSV",
    ".tsv": "CSV",
    ".json": "JSON",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".parquet": "Parquet",
    ".arrow": "Arrow",
    ".feather": "Arrow",
    ".npy": "npy",
    ".npz": "npz",
    ".arff": "ARFF",
    ".svm": "svmlight",
    ".libsvm": "svmlight",
    ".svmlight": "svmlight",
}
_BY_MAGIC: dict[bytes, Format] = {
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"PAR1\x15": "Parquet",
    b"ARROW1\0\0": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
}
_BINARY = frozenset(_BY_MAGIC.values())

_ARFF = re.compile(rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@relation\s")
_SVMLIGHT = re.compile(
    rb"(?:\s*+#[^\n]*+|\s*+[-+\d.,]++[ \t\r]*+(?=\n))*+\s*+(?:[-+\d.,eE]++[ \t]++)?(?:qid:\d++[ \t]++)?"
    rb"\d++:[-+\d.eE]++(?:[ \t]++\d++:[-+\d.eE]++)*+[ \t]*+(?:[#\r\n]|\Z)"
)
_JSON = re.compile(rb'\s*+(?:\{\s*+["}]|\[\s*+[\[\]{])')
_COMMENTED_JSON = re.compile(rb"(?:\s*+(?://|#)[^\n]*+)++" + _JSON.pattern)
_FLAT_LIST = re.compile(rb"\s*+\[[^\]]*+\]\s*+")
_SECOND_DOCUMENT = re.compile(rb"[\]}][ \t\r]*+\n\s*+[\[{]")
_ONE_LINE = re.compile(rb"\{[^\n]*+\n\s*+")
_ROW_LINE = re.compile(rb"\s*+\[[^\n]*\][ \t\r]*+\n\s*+\[")


def declared_format(source: Source) -> Format | None:
    name = (source.filename or "").lower().removesuffix(".gz").removesuffix(".bz2")
    media_type = (source.media_type or "").partition(";")[0].strip().lower()
    return _BY_SUFFIX.get(name[name.rfind(".") :]) or _BY_MEDIA_TYPE.get(media_type)


def binary_format(head: bytes) -> Format | None:
    return next((found for magic, found in _BY_MAGIC.items() if head.startswith(magic)), None)


def text_format(head: bytes, declared: Format | None) -> Format:
    if b"\0" in head:
        raise UnsupportedFormatError(
            "The data holds a zero byte, so it is not text, and is in no format that lowfold reads. "
            "Send CSV, JSON, JSON Lines, ARFF or svmlight as UTF-8, or Parquet, Arrow, npy or npz."
        )
    if _ARFF.match(head):
        return "ARFF"
    if _JSON.match(head) or _ROW_LINE.match(head) or _FLAT_LIST.fullmatch(head):
        first_line_end = head.find(b"\n", len(head) - len(head.lstrip()))
        second = _SECOND_DOCUMENT.search(head)
        several = second is not None and second.start() < first_line_end
        lone_record = not declared and _ONE_LINE.fullmatch(head) and b'"X"' not in head
        return "JSON Lines" if several or lone_record or declared == "JSON Lines" else "JSON"
    if _SVMLIGHT.match(head):
        return "svmlight"
    if declared in _BINARY:
        raise UnsupportedFormatError(
            f"The data is sent as {declared}, but does not start as {declared} does."
        )
    if re.match(rb"(?i)\s*+<(\?xml|!doctype|html)", head):
        raise UnsupportedFormatError("The data is XML or HTML. Send CSV, JSON, Parquet or another table.")
    if head.lstrip().startswith(b"```"):
        raise UnsupportedFormatError("The data is inside a Markdown fence. Remove the lines with ```.")
    if _COMMENTED_JSON.match(head):
        raise InputError("The JSON starts with a comment, and JSON has none. Remove it.")
    return declared or ("JSON" if head.lstrip().startswith(b"{") else "CSV")
