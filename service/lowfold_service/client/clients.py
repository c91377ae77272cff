"""The two clients. They differ only in how they take the steps of a flow."""

import os
import ssl
import time
from collections.abc import Callable, Coroutine
from contextlib import closing
from functools import lru_cache, wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

import httpx

from lowfold_service.client import inference, resources, training
from lowfold_service.client.errors import InvalidInputError
from lowfold_service.client.flow import Flow, Session, Step

P = ParamSpec("P")
T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

DEFAULT_URL = "http://127.0.0.1:8000"
_CONNECT_SECONDS = 5


class _Connected(Generic[Http]):
    _http_type: type[Http]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 600,
        retries: int = 3,
        request_bytes: int = 32 << 20,
        **httpx_options: Any,
    ) -> None:
        """
        Parameters
        ----------
        url : str, optional
            By default LOWFOLD_URL, or else http://127.0.0.1:8000.
        api_key : str, optional
            By default the first key of LOWFOLD_API_KEY, or else of LOWFOLD_PREDICT_KEY.
        timeout : float or None
            The longest silence from the server, in seconds.
        retries : int
            Further attempts at a request that fails for a passing reason.
        request_bytes : int
            Larger inputs to `transform` and `predict` go in pieces.
        **httpx_options
            For the httpx client, such as `verify` or `proxy`.
        """
        base = _parse_url(url or os.environ.get("LOWFOLD_URL") or DEFAULT_URL)
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        defaults: dict[str, Any] = {
            "timeout": httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            # A proxy from the environment would reach its own loopback, not ours.
            "trust_env": base.host not in ("localhost", "127.0.0.1", "::1"),
        }
        if base.scheme == "http":  # Trusts no one, and saves loading the certificates.
            defaults["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._http: Http = self._http_type(**defaults | httpx_options)
        authorization = _authorization(api_key)
        self.has_key = bool(authorization)
        self._session = Session(
            url=self.url,
            address=lru_cache(256)(lambda path: httpx.URL(str(base).rstrip("/") + path)),
            headers=dict(self._http.headers) | authorization,
            extensions={"timeout": self._http.timeout.as_dict()},
            retries=retries,
            request_bytes=request_bytes,
        )


def _parse_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url.strip() if "://" in url else f"http://{url.strip()}")
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise InvalidInputError(f"The server's address must be a URL such as {DEFAULT_URL}.")
    return parsed.copy_with(query=None, fragment=None)


def _authorization(key: str | None) -> dict[str, str]:
    if key is None:
        keys = os.environ.get("LOWFOLD_API_KEY") or os.environ.get("LOWFOLD_PREDICT_KEY") or ""
        key = keys.partition(",")[0]
    if not ((key := key.strip()).isascii() and key.isprintable()):
        raise InvalidInputError("The API key must be printable ASCII.")
    return {"authorization": f"Bearer {key}"} if key else {}


def _blocking(operation: Callable[Concatenate[Session, P], Flow[T]]) -> Callable[Concatenate["Client", P], T]:
    @wraps(operation)
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with closing(operation(self._session, *args, **kwargs)) as flow:
            resume: Callable[[Any], Step] = flow.send
            result: object = None
            while True:
                try:
                    step = resume(result)
                except StopIteration as end:
                    return end.value
                try:
                    resume, result = flow.send, self._take(step)
                except Exception as error:
                    resume, result = flow.throw, error

    return method


def _awaitable(
    operation: Callable[Concatenate[Session, P], Flow[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(operation)
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with closing(operation(self._session, *args, **kwargs)) as flow:
            resume: Callable[[Any], Step] = flow.send
            result: object = None
            while True:
                try:
                    step = resume(result)
                except StopIteration as end:
                    return end.value
                try:
                    resume, result = flow.send, await self._take(step)
                except Exception as error:
                    resume, result = flow.throw, error

    return method


class Client(_Connected[httpx.Client]):
    """Calls a lowfold server. Threads may share one."""

    _http_type = httpx.Client

    def _take(self, step: Step) -> object:
        if isinstance(step, httpx.Request):
            return self._http.send(step)
        if callable(step):
            return step()
        time.sleep(step)
        return None

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    train = _blocking(training.train)
    submit = _blocking(training.submit)
    wait = _blocking(training.wait)
    upload = _blocking(training.upload)
    evaluate = _blocking(training.evaluate)
    transform = _blocking(inference.transform)
    predict = _blocking(inference.predict)
    transform_to = _blocking(inference.transform_to)
    predict_to = _blocking(inference.predict_to)
    job = _blocking(resources.job)
    jobs = _blocking(resources.jobs)
    cancel = _blocking(resources.cancel)
    model = _blocking(resources.model)
    models = _blocking(resources.models)
    delete_model = _blocking(resources.delete_model)
    plot = _blocking(resources.plot)
    export = _blocking(resources.export)
    import_model = _blocking(resources.import_model)
    aliases = _blocking(resources.aliases)
    set_alias = _blocking(resources.set_alias)
    delete_alias = _blocking(resources.delete_alias)
    dataset = _blocking(resources.dataset)
    datasets = _blocking(resources.datasets)
    delete_dataset = _blocking(resources.delete_dataset)
    algorithms = _blocking(resources.algorithms)
    ready = _blocking(resources.ready)


class AsyncClient(_Connected[httpx.AsyncClient]):
    """`Client` for asyncio: the same methods, awaited."""

    _http_type = httpx.AsyncClient

    async def _take(self, step: Step) -> object:
        import asyncio  # Slow to import, and the blocking client does without.

        if isinstance(step, httpx.Request):
            return await self._http.send(step)
        return await (asyncio.to_thread(step) if callable(step) else asyncio.sleep(step))

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    train = _awaitable(training.train)
    submit = _awaitable(training.submit)
    wait = _awaitable(training.wait)
    upload = _awaitable(training.upload)
    evaluate = _awaitable(training.evaluate)
    transform = _awaitable(inference.transform)
    predict = _awaitable(inference.predict)
    transform_to = _awaitable(inference.transform_to)
    predict_to = _awaitable(inference.predict_to)
    job = _awaitable(resources.job)
    jobs = _awaitable(resources.jobs)
    cancel = _awaitable(resources.cancel)
    model = _awaitable(resources.model)
    models = _awaitable(resources.models)
    delete_model = _awaitable(resources.delete_model)
    plot = _awaitable(resources.plot)
    export = _awaitable(resources.export)
    import_model = _awaitable(resources.import_model)
    aliases = _awaitable(resources.aliases)
    set_alias = _awaitable(resources.set_alias)
    delete_alias = _awaitable(resources.delete_alias)
    dataset = _awaitable(resources.dataset)
    datasets = _awaitable(resources.datasets)
    delete_dataset = _awaitable(resources.delete_dataset)
    algorithms = _awaitable(resources.algorithms)
    ready = _awaitable(resources.ready)
