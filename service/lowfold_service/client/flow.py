"""Each operation is a flow: a generator that yields steps, and leaves taking them to the client that runs it.

So the blocking client and the asynchronous one share all their logic.
"""

import random
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar
from urllib.parse import quote

import httpx
import orjson

from lowfold_service.client.errors import NotFoundError, ServerError, UnreachableError, error_for

T = TypeVar("T")
Document: TypeAlias = dict[str, Any]
"""A JSON answer, as the HTTP API gives it."""
Step: TypeAlias = httpx.Request | Callable[[], object] | float
"""A request to send, work that may block, or seconds to sleep. The flow is sent the result."""
Flow: TypeAlias = Generator[Step, Any, T]

_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 30.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_BROKEN = (httpx.NetworkError, httpx.RemoteProtocolError)
_PASSING_STATUSES = (502, 503, 504)
_CHUNK_BYTES = 1 << 19
_NO_STREAM = httpx.ByteStream(b"")


class Session(NamedTuple):
    """What flows know of their client."""

    url: str
    """Without credentials, so that messages can show it."""
    address: Callable[[str], httpx.URL]
    headers: dict[str, str]
    extensions: dict[str, Any]
    retries: int
    request_bytes: int


class _Chunks(httpx.SyncByteStream, httpx.AsyncByteStream):
    """httpx copies what is left of a chunk after each write, which is quadratic in the chunk's size."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __iter__(self) -> Iterator[bytes]:
        return (self._content[at : at + _CHUNK_BYTES] for at in range(0, len(self._content), _CHUNK_BYTES))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self:
            yield chunk


def blocking(function: Callable[..., T], *args: Any) -> Flow[T]:
    """Do work that must not hold up an event loop."""
    return (yield partial(function, *args))


def call(
    session: Session,
    method: str,
    path: str,
    query: Mapping[str, Any] | None = None,
    *,
    repeatable: bool = True,
    headers: Mapping[str, str] | None = None,
    **body: Any,
) -> Flow[httpx.Response]:
    """Send a request until it succeeds. One that is not `repeatable` goes again only if it had no effect."""
    request = httpx.Request(
        method,
        session.address(path),
        params={name: value for name, value in (query or {}).items() if value is not None} or None,
        headers={**session.headers, **(headers or {})},
        extensions=session.extensions,
        **body,
    )
    if len(content := body.get("content", b"")) > _CHUNK_BYTES:
        request.stream = _Chunks(content)
    attempt = 0
    while True:
        last = attempt >= session.retries
        pause = _FIRST_PAUSE_SECONDS * 2 ** min(attempt, 10) * random.uniform(0.5, 1)
        try:
            response: httpx.Response = yield request
        except httpx.RequestError as error:
            if last or not (isinstance(error, _NEVER_SENT) or (repeatable and isinstance(error, _BROKEN))):
                raise _unreachable(session.url, error) from error
        else:
            response.stream = _NO_STREAM  # Breaks a cycle that would keep both bodies until a collection.
            status = response.status_code
            if response.is_success:
                return response
            if last or not (status == 429 or (repeatable and status in _PASSING_STATUSES)):
                raise error_for(response)
            asked = response.headers.get("retry-after", "")
            pause = float(asked) if asked.isdecimal() else pause
        yield min(pause, _LONGEST_PAUSE_SECONDS)
        attempt += 1


def _unreachable(url: str, error: httpx.RequestError) -> UnreachableError:
    what = "No server answers at" if isinstance(error, _NEVER_SENT) else "No complete answer came from"
    return UnreachableError(f"{what} {url} ({str(error) or type(error).__name__}).")


def not_lowfold(session: Session) -> ServerError:
    return ServerError(f"The server at {session.url} does not answer as lowfold does. Check the address.")


def document(session: Session, method: str, path: str, *args: Any, **kwargs: Any) -> Flow[Document]:
    response = yield from call(session, method, path, *args, **kwargs)
    if not response.headers.get("content-type", "").startswith("application/json"):
        raise not_lowfold(session)
    return orjson.loads(response.content)


def segment(name: str | Document, key: str = "id") -> str:
    """A name, or a document that holds one under `key` or "id", as one step of a path."""
    text = name.get(key, name.get("id")) if isinstance(name, dict) else name
    if not isinstance(text, str) or not text.strip(".") or "/" in text:
        raise NotFoundError(f"{text!r:.80} is not an ID or an alias.")
    return quote(text, safe="", errors="replace")


def model_path(model: str | Document) -> str:
    """`model` is an ID, an alias, a card, or a job that has succeeded."""
    return f"/models/{segment(model, 'model_id')}"
