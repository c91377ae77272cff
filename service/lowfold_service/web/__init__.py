"""The files of the dashboard and the API reference, and the headers that they are served with."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# With no trusted types allowed, the browser refuses to make markup or script out of any string.
_POLICY = (
    "default-src 'none'; script-src {scripts}; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


class File(NamedTuple):
    content: bytes
    headers: dict[str, str]


@cache
def files() -> dict[str, File]:
    """By path under /static."""
    paths = (path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_FOLDER).as_posix(): _read(path) for path in paths}


def _read(path: Path) -> File:
    content = path.read_bytes()
    inline = re.findall(rb"<script>(.+?)</script>", content) if path.suffix == ".html" else []
    hashes = [f"'sha256-{b64encode(sha256(script).digest()).decode()}'" for script in inline]
    headers = {
        "Content-Type": f"{_MEDIA_TYPES[path.suffix]}; charset=utf-8",
        "Content-Security-Policy": _POLICY.format(scripts=" ".join(["'self'", *hashes])),
        "Cache-Control": "no-cache",
    }
    return File(content, headers)
