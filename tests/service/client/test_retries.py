import httpx
import pytest

from lowfold_service.client import BusyError, Client, InvalidInputError, ServerError, UnreachableError
from tests import samples
from tests.servers import free_port


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    take = Client._take
    monkeypatch.setattr(
        Client,
        "_take",
        lambda self, step: taken.append(step) if isinstance(step, float) else take(self, step),
    )
    return taken


class Faulty(httpx.HTTPTransport):
    """Meets each fault in turn. A ReadError strikes after the server has done the work; None is no fault."""

    def __init__(self, *faults):
        super().__init__(verify=False)
        self.faults = list(faults)

    def handle_request(self, request):
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, httpx.Response):
            return fault
        if fault is httpx.ConnectError:
            raise fault("refused")
        response = super().handle_request(request)
        if fault:
            response.close()
            raise fault("reset")
        return response


def test_a_lost_answer_does_not_start_a_second_job(client, connect, tmp_path):
    X, y = samples.single_label(30)
    (tmp_path / "in.csv").write_text(
        "a,b,y\n" + "".join(f"{r[0]},{r[1]},{c}\n" for r, c in zip(X, y, strict=True))
    )
    faulty = connect(transport=Faulty(httpx.ReadError, httpx.ReadError))
    job = faulty.submit(tmp_path / "in.csv", target="y", name="sent thrice", validation=False)
    assert len(faulty.sent) == 3
    assert [each["id"] for each in client.jobs() if each["name"] == "sent thrice"] == [job["id"]]

    outage = connect(
        transport=Faulty(httpx.Response(200, json=job | {"status": "running"}), *[httpx.ConnectError] * 9)
    )
    assert outage.wait(job)["name"] == "sent thrice"


def test_what_is_not_safe_to_repeat_is_sent_again_only_if_it_never_arrived(connect):
    client = connect(transport=Faulty(httpx.ConnectError, httpx.ReadError))
    with pytest.raises(UnreachableError, match="No complete answer"):
        client.upload(*samples.single_label(9), name="sent once")
    assert [each["name"] for each in client.datasets()].count("sent once") == 1


def test_retry_after_is_kept_and_retries_end(connect, pauses):
    busy = httpx.Response(429, headers={"Retry-After": "7"}, json={"detail": "The queue is full."})
    assert connect(transport=Faulty(busy, httpx.Response(503))).ready()["ready"]
    assert pauses[0] == 7
    client = connect(transport=Faulty(*[busy] * 9), retries=2)
    with pytest.raises(BusyError, match="The queue is full"):
        client.ready()
    assert len(client.sent) == 3


def test_another_kind_of_server_is_named_as_such(connect):
    client = connect(transport=Faulty(*[httpx.Response(200, html="<p>Hello")] * 2))
    for call in client.models, lambda: client.predict("any", [[1]]):
        with pytest.raises(ServerError, match="does not answer as lowfold does"):
            call()


def test_no_server_is_reported_without_the_password():
    port = free_port()
    with Client(f"http://me:secret@127.0.0.1:{port}/") as client, pytest.raises(UnreachableError) as caught:
        client.models()
    assert f"No server answers at http://127.0.0.1:{port} " in str(caught.value)


def test_address_and_key_come_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("LOWFOLD_URL", server.url.removeprefix("http://"))
    monkeypatch.setenv("LOWFOLD_API_KEY", "full-two, unknown")
    monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{free_port()}")
    with Client() as client:
        assert client.algorithms()
    for url in "ftp://127.0.0.1", "http://", "http://127.0.0.1:port", "http://127.0.0.1:99999":
        with pytest.raises(InvalidInputError, match="must be a URL"):
            Client(url)
