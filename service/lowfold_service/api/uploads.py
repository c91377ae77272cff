"""Receiving raw and multipart bodies. Large ones go to disk as they arrive."""

import asyncio
import hashlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from lowfold.errors import InputError
from lowfold_service.api.call import Call
from lowfold_service.readers import Source

_IN_MEMORY_BYTES = 4 << 20
_MAX_FIELD_BYTES = 256 << 10
_MAX_FIELDS = 1000
_MAX_FILES = 4


@dataclass
class Upload:
    """A form's parts. A raw body is its one file, named "file"."""

    files: dict[str, Source] = field(default_factory=dict)
    fields: dict[str, list[str]] = field(default_factory=dict)

    def file(self, *optional: str) -> Source:
        """The part named "file", given that the only others are those in `optional`."""
        if unknown := sorted({*self.files, *self.fields} - {"file", *optional}):
            raise InputError(
                f"Unknown form field {unknown[0][:80]!r}; the fields are {', '.join(['file', *optional])}."
            )
        if "file" not in self.files:
            raise InputError("The form has no file. Send one as `file`, such as with curl -F file=@data.csv.")
        return self.files["file"]

    def take_bytes(self, name: str) -> bytes | None:
        """Remove a small part, whether it came as a file or as text."""
        if name in self.fields:
            return self.fields.pop(name)[-1].encode()
        if name not in self.files:
            return None
        content = self.files.pop(name).content
        if isinstance(content, Path):
            raise InputError(f"The form field {name!r} is larger than {_IN_MEMORY_BYTES:,} bytes.")
        return content

    def digest(self) -> str:
        """Identifies the content, whatever the form's boundary and order."""
        files = {name: _sha256(source.content) for name, source in self.files.items()}
        return _sha256(repr((sorted(self.fields.items()), sorted(files.items()))).encode())


def _sha256(content: bytes | Path) -> str:
    if not isinstance(content, Path):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_form(call: Call) -> bool:
    return call.headers.get(b"content-type", b"")[:19].lower() == b"multipart/form-data"


@asynccontextmanager
async def receive(call: Call, limit: str = "max_body_bytes") -> AsyncIterator[Upload]:
    """Read the whole body. Its temporary files last until the block ends."""
    folder = Path(tempfile.mkdtemp(dir=call.services.store.temporary_folder()))
    try:
        with ExitStack() as opened:
            upload = await (_form if is_form(call) else _raw)(call, limit, folder, opened)
        yield upload
    finally:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


async def _feed(call: Call, limit: str, write: Callable[[bytes], object]) -> bytes:
    """Hand the body to `write` in large pieces, off the event loop, and return the last, short piece."""
    pending, size = [], 0
    async for chunk in call.chunks(limit):
        pending.append(chunk)
        size += len(chunk)
        if size > _IN_MEMORY_BYTES:
            await asyncio.to_thread(write, b"".join(pending))
            pending, size = [], 0
    return b"".join(pending)


async def _raw(call: Call, limit: str, folder: Path, opened: ExitStack) -> Upload:
    path = folder / "body"
    file = opened.enter_context(path.open("wb"))
    rest = await _feed(call, limit, file.write)
    if spilled := file.tell():
        await asyncio.to_thread(file.write, rest)
    return Upload({"file": raw_source(call, path if spilled else rest)})


def raw_source(call: Call, content: bytes | Path) -> Source:
    return Source(content, call.header(b"content-type"), None, call.header(b"content-encoding"))


async def _form(call: Call, limit: str, folder: Path, opened: ExitStack) -> Upload:
    upload, ended = Upload(), []

    def on_field(part: Field) -> None:
        upload.fields.setdefault((part.field_name or b"").decode(), []).append((part.value or b"").decode())

    def on_file(part: File) -> None:
        opened.callback(part.close)
        name = (part.field_name or b"").decode()
        if name in upload.files or len(upload.files) == _MAX_FILES:
            raise InputError(f"The form has too many files: {name[:80]!r} is one too many.")
        part.file_object.seek(0)
        content = (
            part.file_object.read() if part.in_memory else Path(os.fsdecode(part.actual_file_name or b""))
        )
        upload.files[name] = Source(
            content, part.content_type, (part.file_name or b"").decode(errors="replace")
        )

    config = {
        "UPLOAD_DIR": str(folder),
        "UPLOAD_DELETE_TMP": False,
        "MAX_MEMORY_FILE_SIZE": _IN_MEMORY_BYTES,
        "MAX_FIELD_SIZE": _MAX_FIELD_BYTES,
        "MAX_FIELDS": _MAX_FIELDS,
    }
    boundary = parse_options_header(call.header(b"content-type"))[1].get(b"boundary")
    try:
        parser = FormParser(
            "multipart/form-data", on_field, on_file, lambda: ended.append(1), boundary, None, config
        )
        await asyncio.to_thread(parser.write, await _feed(call, limit, parser.write))
    except (FormParserError, UnicodeError) as error:
        raise InputError(f"The multipart body is malformed: {str(error)[:200]}") from None
    if not ended:
        raise InputError("The multipart body ends before its closing boundary.")
    return upload
