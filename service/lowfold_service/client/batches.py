"""One transform or predict call, in as many requests as its size needs."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import httpx
import orjson

from lowfold_service.client.errors import InvalidInputError, TooLargeError
from lowfold_service.client.flow import Document, Flow, Session, blocking, call, model_path, not_lowfold
from lowfold_service.client.rows import File, Rows, as_rows, is_file, is_frame

_SMALL_BYTES = 1 << 20  # Less than this is handled faster than a thread could be asked to.
_SMALL_ROWS = 1000
_MAX_WARNINGS = 20
_PLACE = re.compile(r"""(?i)([^'"]*?\b(row|line) )(\d+(?:,\d{3})*)""")


class Batches:
    """Sends rows in order, all to the model that answers first, and hands on each answer.

    `decode` turns an answer's body into something that has a length in rows and can be sliced.
    """

    def __init__(
        self,
        session: Session,
        model: str | Document,
        operation: str,
        query: dict[str, Any],
        accept: str,
        decode: Callable[[bytes], Any],
        deliver: Callable[[Any], object],
    ) -> None:
        self._session, self._path, self._operation = session, model_path(model), operation
        self._query, self._accept, self._decode, self._deliver = query, accept, decode, deliver
        self._most_bytes = session.request_bytes
        self._first_rows = 0
        self.model_id, self.rows = "", 0
        self.warnings: list[str] = []

    def run(self, X: Any) -> Flow[None]:
        with ExitStack() as cleanup:
            quick = not (is_file(X) or is_frame(X)) and count_rows(X) <= _SMALL_ROWS
            rows = as_rows(X, cleanup) if quick else (yield from blocking(as_rows, X, cleanup))
            yield from self._send(rows)

    def _send(self, rows: Rows) -> Flow[None]:
        if rows.size > max(self._most_bytes, 4 * rows.repeated_bytes) and (
            yield from self._send_pieces(rows)
        ):
            return
        try:
            response = yield from self._post(rows)
        except TooLargeError:
            if not isinstance(rows, File):  # Whose size may be that of packed data.
                self._most_bytes = min(self._most_bytes, rows.size // 2)
            if not (yield from self._send_pieces(rows)):
                raise
        except InvalidInputError as error:
            raise self._renumbered(error, rows) from None
        else:
            if len(response.content) <= _SMALL_BYTES:
                self._receive(rows, response)
            else:
                yield from blocking(self._receive, rows, response)

    def _send_pieces(self, rows: Rows) -> Flow[bool]:
        """False if the rows cannot be cut."""
        pieces, any_sent = rows.split(max(1, self._most_bytes // 2)), False
        while piece := (yield from blocking(next, pieces, None)):
            yield from self._send(piece)
            any_sent = True
        return any_sent

    def _post(self, rows: Rows) -> Flow[httpx.Response]:
        headers = {"accept": self._accept}
        with ExitStack() as cleanup:
            body: dict[str, Any]
            if isinstance(rows, File):
                body = {"files": {"file": rows.part(cleanup)}}
            else:
                headers["content-type"] = rows.media_type
                small = rows.size <= _SMALL_BYTES
                body = {"content": rows.encode() if small else (yield from blocking(rows.encode))}
            path = f"{self._path}/{self._operation}"
            return (yield from call(self._session, "POST", path, self._query, headers=headers, **body))

    def _receive(self, rows: Rows, response: httpx.Response) -> None:
        if not (model_id := response.headers.get("lowfold-model-id")):
            raise not_lowfold(self._session)
        answer = self._decode(response.content)
        if not self.model_id:
            self.model_id, self._path, self._first_rows = model_id, model_path(model_id), len(answer)
        elif rows.repeated_bytes:
            answer = answer[self._first_rows :]
        self.rows += len(answer)
        if warnings := response.headers.get("lowfold-warnings"):
            self.warnings = list(dict.fromkeys([*self.warnings, *orjson.loads(warnings)]))[:_MAX_WARNINGS]
        self._deliver(answer)

    def _renumbered(self, error: InvalidInputError, rows: Rows) -> InvalidInputError:
        """The server counts rows and lines in the request. The caller counts them in the input."""
        place = _PLACE.match(error.detail)
        if place is None or not self.rows:
            return error
        repeated = self._first_rows if rows.repeated_bytes else 0
        shift = self.rows - repeated if place[2].lower() == "row" else rows.lines_left_out
        detail = f"{place[1]}{int(place[3].replace(',', '')) + shift}{error.detail[place.end() :]}"
        return InvalidInputError(detail, error.status, error.request_id)


def count_rows(X: Any) -> float:
    """Infinite if it cannot be told at a glance."""
    if isinstance(X, list | tuple):
        return len(X)
    return (getattr(X, "shape", None) or [float("inf")])[0]
