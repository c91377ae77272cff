"""Writing answers to a file piece by piece. The file appears whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import orjson

from lowfold_service.client.errors import InvalidInputError
from lowfold_service.client.rows import ARROW, CSV, NPY, is_file

Write = Callable[[Any], object]

_CSV_ROW = rb'(?:[^"\n]++|"[^"]*+")*+\n'
_JSON_BATCH_VALUES = 1 << 16


@contextmanager
def open_output(output: str | os.PathLike[str] | IO[bytes]) -> Iterator[IO[bytes]]:
    """A path is written under another name, and takes its own only if the block succeeds."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    given = Path(output).expanduser()
    if given.exists() and not given.is_file():  # A pipe or a device. A folder fails here.
        with given.open("wb") as file:
            yield file
        return
    path = given.resolve()
    draft = path.with_name(f".lowfold-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename, error.filename2 = os.fspath(output), None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def refuse_same_file(X: Any, output: Any) -> None:
    def status(file: Any) -> os.stat_result:
        return (
            Path(file).expanduser().stat() if isinstance(file, str | os.PathLike) else os.fstat(file.fileno())
        )

    with suppress(OSError, AttributeError):
        if is_file(X) and status(X).st_size and os.path.samestat(status(X), status(output)):
            raise InvalidInputError("The output is the input file. Choose another.")


class _CsvRows:
    """The server's CSV, which is passed on as it is."""

    def __init__(self, text: bytes, header: bytes | None = None) -> None:
        end = _after_rows(text, 1) if header is None else 0
        self.header, self.text = header or text[:end], text[end:]

    @cached_property
    def _count(self) -> int:
        return sum(outside.count(b"\n") for outside in self.text.split(b'"')[::2])

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice) -> "_CsvRows":
        return _CsvRows(self.text[_after_rows(self.text, rows.start) :], self.header)


def _after_rows(text: bytes, count: int) -> int:
    match = re.match(rb"(?:%s){%d}" % (_CSV_ROW, count), text)
    assert match is not None
    return match.end()


@contextmanager
def _csv(file: IO[bytes]) -> Iterator[Write]:
    started = False

    def write(rows: _CsvRows) -> None:
        nonlocal started
        file.writelines([rows.text] if started else [rows.header, rows.text])
        started = True

    yield write


@contextmanager
def _json(opening: bytes, between: bytes, closing: bytes, file: IO[bytes]) -> Iterator[Write]:
    """An object for each row."""
    before = opening

    def write(table: Any) -> None:
        nonlocal before
        for batch in filter(len, table.to_batches(max(1, _JSON_BATCH_VALUES // max(1, table.num_columns)))):
            file.write(before + between.join(map(orjson.dumps, batch.to_pylist())))
            before = between

    yield write
    file.write(closing)


@contextmanager
def _arrow(parquet: bool, file: IO[bytes]) -> Iterator[Write]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    open_writer = partial(pq.ParquetWriter, use_dictionary=False) if parquet else pa.ipc.new_file
    writer = None
    with ExitStack() as cleanup:

        def write(table: pa.Table) -> None:
            nonlocal writer
            writer = writer or cleanup.enter_context(open_writer(file, table.schema))
            writer.write_table(table)

        yield write


@contextmanager
def _npy(file: IO[bytes]) -> Iterator[Write]:
    from lowfold_service.client.arrays import npy_header

    if not file.seekable():
        raise InvalidInputError("npy cannot go to a pipe, since it starts with the number of rows.")
    start, count = file.tell(), 0

    def write(matrix: Any) -> None:
        nonlocal count
        count += len(matrix)
        file.seek(start)
        file.write(npy_header(matrix.dtype, (count, matrix.shape[1])))
        file.seek(0, os.SEEK_END)
        file.write(matrix.tobytes())

    yield write


def _decode(media_type: str, body: bytes) -> Any:
    if media_type == CSV:
        return _CsvRows(body)
    from lowfold_service.client import answers

    return answers.read_npy(body) if media_type == NPY else answers.read_arrow(body)


class Format(NamedTuple):
    accept: str
    writer: Callable[[IO[bytes]], AbstractContextManager[Write]]

    def decode(self, body: bytes) -> Any:
        return _decode(self.accept, body)


FORMATS = {
    "csv": Format(CSV, _csv),
    "jsonl": Format(ARROW, partial(_json, b"", b"\n", b"\n")),
    "json": Format(ARROW, partial(_json, b"[\n", b",\n", b"\n]\n")),
    "parquet": Format(ARROW, partial(_arrow, True)),
    "arrow": Format(ARROW, partial(_arrow, False)),
    "feather": Format(ARROW, partial(_arrow, False)),
    "npy": Format(NPY, _npy),
}


def choose_format(output: Any, name: str | None) -> Format:
    """The one named, or else the one that the path ends in, or else CSV."""
    suffix = Path(output).suffix[1:] if isinstance(output, str | os.PathLike) else ""
    if (chosen := (name or suffix or "csv").lower()) not in FORMATS:
        raise InvalidInputError(
            f"lowfold does not write {chosen!r:.40}. The formats are {', '.join(FORMATS)}."
        )
    return FORMATS[chosen]
