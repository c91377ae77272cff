"""A plain HTTP client, and a server that only moves bytes, as the floor of a round trip."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

from starlette.types import Receive, Scope, Send

from tests.servers import free_port, wait_until


def exchange(
    connection: HTTPConnection, path: str, body: bytes, headers: dict[str, str], method: str = "POST"
) -> bytes:
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    answer = response.read()
    assert response.status < 300, answer
    return answer


async def echo_size(scope: Scope, receive: Receive, send: Send) -> None:
    """Drops the body, and answers with as many bytes as the path says."""
    while (await receive()).get("more_body"):
        pass
    size = scope["path"][1:]
    await send(
        {"type": "http.response.start", "status": 200, "headers": [(b"content-length", size.encode())]}
    )
    await send({"type": "http.response.body", "body": bytes(int(size))})


@contextmanager
def bare_server() -> Iterator[HTTPConnection]:
    port = free_port()
    options = f"--port {port} --lifespan off --log-level error --timeout-keep-alive 3600".split()
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:echo_size", *options]
    with subprocess.Popen(command) as process, closing(HTTPConnection("127.0.0.1", port)) as connection:

        def connects() -> bool:
            with suppress(ConnectionError):
                connection.connect()
                return True
            return False

        try:
            wait_until(connects)
            yield connection
        finally:
            process.terminate()
