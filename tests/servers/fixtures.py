"""Each server starts when a test first asks for it, and lasts the session.

A test that stops one must start it again.
"""

import signal

import pytest


def pytest_configure():
    """A shell starts a background job with SIGINT ignored, which the tests' own children would inherit."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)  # a handler is not inherited


@pytest.fixture(scope="session")
def kafka():
    from tests.servers.kafka import Kafka

    with Kafka() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    from tests.servers.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    from tests.servers.s3 import S3

    with S3() as server:
        yield server
