"""Who may call what. Anything not listed here needs a full key."""

import hmac
import ipaddress
import re
from enum import IntEnum
from functools import lru_cache

from starlette.exceptions import HTTPException
from starlette.types import Scope

from lowfold_service.settings import Settings


class Role(IntEnum):
    PUBLIC = 0
    PREDICT = 1
    FULL = 2


_PUBLIC = re.compile(r"(GET|HEAD) (/|/docs|/openapi\.json|/static/.+|(/v2)?/health/(live|ready))")
_PREDICT = re.compile(
    r"POST /models/[^/]+/(transform|predict)|POST /v2/models/[^/]+/infer"
    r"|(GET|HEAD) (/models/[^/]+|/v2|/v2/models/[^/]+(/ready)?)"
)
_HOST = re.compile(rb"(?:\[(?P<v6>[^]]+)]|(?P<name>[^:]+))(?::\d+)?")


def needed_role(method: str, path: str) -> Role:
    line = f"{method} {path}"
    return Role.PREDICT if _PREDICT.fullmatch(line) else Role.PUBLIC if _PUBLIC.fullmatch(line) else Role.FULL


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(64)
def _names_this_machine(host_header: bytes) -> bool:
    match = _HOST.fullmatch(host_header)
    return match is not None and is_loopback((match["v6"] or match["name"]).decode("latin-1"))


class Access:
    def __init__(self, settings: Settings) -> None:
        grants = (settings.predict_key, Role.PREDICT), (settings.api_key, Role.FULL)
        self._keys = [(key.get_secret_value().encode(), role) for keys, role in grants for key in keys]

    def admit(self, scope: Scope, headers: dict[bytes, bytes], needed: Role) -> Role:
        """Return the caller's role, or raise 401 or 403."""
        if not self._keys:
            _require_local_caller(scope, headers)
            return Role.FULL
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        token = token.strip() if scheme.lower() == b"bearer" else b""
        role = Role.PUBLIC
        for key, granted in self._keys:  # Every key is compared, so that timing tells nothing.
            if hmac.compare_digest(token, key):
                role = granted
        if role >= needed:
            return role
        if role is Role.PUBLIC:
            detail = "Send a valid API key in the header `Authorization: Bearer KEY`."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        raise HTTPException(
            403, "This key is predict-only. It can transform, predict and read a reduced card."
        )


def _require_local_caller(scope: Scope, headers: dict[bytes, bytes]) -> None:
    """Without a key, keep out web pages (by DNS rebinding too) and callers whom a gateway passed on."""
    host = headers.get(b"host", b"")
    if not _names_this_machine(host):
        fault = "The Host header must be localhost or a loopback address"
    elif headers.get(b"origin") not in (None, b"http://" + host):
        fault = "Requests from another Origin are refused"
    elif not is_loopback(scope["client"][0]):
        fault = "Requests forwarded for another machine are refused"
    else:
        return
    raise HTTPException(403, f"{fault} while no API key is set. Set LOWFOLD_API_KEY.")
