from contextlib import ExitStack

import pytest

from tests.service import Service


@pytest.fixture
def new_service(kafka, tmp_path):
    """Make an installation with no workers yet. If the test fails, their logs are in its output."""
    with ExitStack() as stack:

        def make(name="service", **settings):
            service = stack.enter_context(Service(kafka, tmp_path / name, **settings))
            stack.callback(service.print_logs)
            return service

        yield make


@pytest.fixture(scope="module")
def running(kafka, tmp_path_factory):
    """One process with all four stages. Tests share it, so each uses its own ids and words."""
    with Service(
        kafka, tmp_path_factory.mktemp("running"), video={"limits": {"max_bytes": 10_000}}
    ) as service:
        service.worker = service.start().when_ready()
        yield service
