"""What every request passes through: its ID, the key check, metrics and the log.

Inference routes are then called directly, since FastAPI's routing and dependency layers cost more than a
one-row answer does. Everything else goes on to FastAPI.
"""

import itertools
import logging
import re
import secrets
from contextlib import suppress
from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lowfold_service import metrics
from lowfold_service.api import problems
from lowfold_service.api.access import Access, needed_role
from lowfold_service.api.call import SCOPE_KEY, Call, Services
from lowfold_service.api.routes import inference, v2
from lowfold_service.logs import request_id

_DIRECT = inference.DIRECT_ROUTES | v2.DIRECT_ROUTES
_DIRECT_PATH = re.compile(r"((?:/v2)?/models/)([^/]+)(/[a-z]+)")
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = frozenset(method.value for method in HTTPMethod)
_BROWSER_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]

_log = logging.getLogger(__name__)


class Front:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services
        self._access = Access(services.settings)
        self._ids = map((secrets.token_hex(6).encode() + b"-%x").__mod__, itertools.count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start = perf_counter()
        headers = dict(scope["headers"])
        given = headers.get(b"x-request-id")
        identity = given if given and _REQUEST_ID.fullmatch(given) else next(self._ids)
        request_id.set(identity.decode())
        method, path = scope["method"], scope["path"].removeprefix(scope["root_path"])
        match = _DIRECT_PATH.fullmatch(path) if method == "POST" else None
        route = f"{match[1]}{{model}}{match[3]}" if match else ""
        direct = _DIRECT.get(route)
        try:
            role = self._access.admit(scope, headers, needed_role(method, path))
            call = Call(self._services, scope, receive, headers, role)
            if not (match and direct):
                await self._pass_on(call, send, identity, start)
                return
            response = await direct(call, match[2])
        except Exception as error:
            response = problems.respond(error, path)
        response.raw_headers.append((b"x-request-id", identity))
        await send(
            {"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers}
        )
        await send({"type": "http.response.body", "body": response.body})
        _record(method, route if direct else "other", response.status_code, start, quiet=True)

    async def _pass_on(self, call: Call, send: Send, identity: bytes, start: float) -> None:
        scope, status = call.scope, 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identity), *_BROWSER_HEADERS]
            await send(message)

        scope[SCOPE_KEY] = call
        with suppress(Exception):  # Starlette raises again what `problems.respond` has logged and answered.
            await self._app(scope, call.receive, send_with_headers)
        route = getattr(scope.get("route"), "path", "other")
        _record(scope["method"], route, status, start, quiet="/health/" in route or route == "/metrics")


def _record(method: str, route: str, status: int, start: float, quiet: bool) -> None:
    """Count the request and log it. The log names the route and never the URL, which is the caller's text."""
    seconds = perf_counter() - start
    requests, latency = metrics.request_series(method if method in _METHODS else "other", route, status)
    requests.inc()
    latency.observe(seconds)
    level = logging.DEBUG if quiet and status < 400 else logging.INFO
    if _log.isEnabledFor(level):
        _log.log(
            level, "request", extra={"method": method, "route": route, "status": status, "seconds": seconds}
        )
