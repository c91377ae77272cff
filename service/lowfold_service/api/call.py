"""One request as the routes see it, and the parts of the service that it can reach."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Path, Request
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from lowfold.compute import thread_count
from lowfold.errors import LimitError
from lowfold_service.api.access import Role
from lowfold_service.jobs import JobService
from lowfold_service.serving.cache import ModelCache
from lowfold_service.settings import Settings
from lowfold_store import Store

SCOPE_KEY = "lowfold.call"


@dataclass
class Services:
    settings: Settings
    store: Store
    jobs: JobService
    cache: ModelCache
    batch_threads: ThreadPoolExecutor = field(
        default_factory=lambda: ThreadPoolExecutor(thread_count(None) + 1)
    )
    """Large inference calls have threads of their own, so that they never hold up storage look-ups."""
    small_threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))
    """So have small ones, which would otherwise queue behind the large."""
    parsing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    """Bounds how many uploads are unpacked in memory at once."""


@dataclass(slots=True)
class Call:
    services: Services
    scope: Scope
    receive: Receive
    headers: dict[bytes, bytes]
    role: Role

    def header(self, name: bytes) -> str | None:
        value = self.headers.get(name)
        return None if value is None else value.decode("latin-1")

    def location(self, path: str) -> str:
        return self.services.settings.root_path + path

    async def chunks(self, limit: str) -> AsyncIterator[bytes]:
        """The body as it arrives, refused once it passes the setting named `limit`."""
        self._check_size(int(self.headers.get(b"content-length", 0)), limit)
        received, more = 0, True
        while more:
            message = await self.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            received += len(message["body"])
            self._check_size(received, limit)
            more = message.get("more_body", False)
            yield message["body"]

    async def body(self, limit: str) -> bytes:
        return b"".join([chunk async for chunk in self.chunks(limit)])

    def _check_size(self, size: int, limit: str) -> None:
        if size > (most := getattr(self.services.settings, limit)):
            raise LimitError(
                f"The body is larger than the limit of {most:,} bytes (LOWFOLD_{limit.upper()})."
            )


async def _current(request: Request) -> Call:
    return request.scope[SCOPE_KEY]


CurrentCall = Annotated[Call, Depends(_current)]
ModelName = Annotated[str, Path(description="A model's ID, or an alias.")]
