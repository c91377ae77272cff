from contextlib import ExitStack

import pytest

from lowfold_service.client import Client
from tests.service.client.crops import crops


@pytest.fixture(scope="package")
def client(server):
    with Client(server.url, server.key) as connected:
        yield connected


@pytest.fixture
def connect(server):
    """Makes clients with options of their own. Each lists its requests in `sent`."""
    with ExitStack() as stack:

        def make(api_key=server.key, **options):
            sent = []
            made = Client(server.url, api_key, event_hooks={"request": [sent.append]}, **options)
            made.sent = sent
            return stack.enter_context(made)

        yield make


@pytest.fixture(scope="package")
def crop_model(client):
    """Trained on named columns, one of them a category."""
    return client.train(crops(150), target="crop", ignore=["remark"], validation=False)["id"]
