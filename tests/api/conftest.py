"""A real server in this process, on a free loopback port, with the fake decoder and networks."""

from contextlib import ExitStack

import grpc
import pytest

from resight.api.serving import serving
from resight.settings import Settings
from tests.api.client import Client
from tests.serving import without_waits_or_deadlines


@pytest.fixture
def uploads(tmp_path):
    (tmp_path / "uploads").mkdir()
    return tmp_path / "uploads"


@pytest.fixture
def serve(settings, fake_vision, uploads, monkeypatch):
    """Start a server with some settings changed, and return a client of it."""
    without_waits_or_deadlines(monkeypatch)
    with ExitStack() as running:

        def start(api=None, **more):
            given = {"data": settings.data, "catalog": settings.catalog, "upload_roots": [uploads.as_uri()]}
            given["consumer"] = {"max_backoff_s": 0.1}
            its_settings = Settings(**given | more, api={"port": 0} | (api or {}), monitoring={"port": 0})
            parts = running.enter_context(ExitStack())
            address = parts.enter_context(serving(its_settings)).grpc
            client = Client(running.enter_context(grpc.insecure_channel(address)), uploads)
            client.address, client.settings, client.stop_server = address, its_settings, parts.close
            return client

        yield start


@pytest.fixture
def client(serve):
    return serve()
