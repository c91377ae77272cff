"""IDs: a kind, the time in microseconds and a random tail, so that they sort by age."""

import re
import secrets
import time

_ID = re.compile(r"(model|job|data)-[0-9a-f]{24}")
_TIME_DIGITS = 13


def new_id(kind: str) -> str:
    return f"{kind}-{time.time_ns() // 1000:0{_TIME_DIGITS}x}{secrets.randbits(44):011x}"


def id_aged(kind: str, seconds: float) -> str:
    """An ID that sorts where one made so long ago would."""
    return f"{kind}-{max(0, int((time.time() - seconds) * 1e6)):0{_TIME_DIGITS}x}{'f' * 11}"


def is_id(text: str, kind: str = "") -> bool:
    return text.startswith(kind) and _ID.fullmatch(text) is not None


def age_seconds(id: str) -> float:
    return time.time() - int(id.partition("-")[2][:_TIME_DIGITS], 16) / 1e6


def quote(text: str) -> str:
    """A caller's ID or name, cut short for a message."""
    return repr(text[:80])
