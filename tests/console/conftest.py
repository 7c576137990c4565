from contextlib import ExitStack

import pytest

from resight.settings import Settings
from tests import sightings
from tests.console.site import running


@pytest.fixture
def start(settings):
    """Start a console on the test's data, with some settings changed."""
    with ExitStack() as consoles:

        def start(console=None, **more):
            given = {
                "data": settings.data,
                "catalog": settings.catalog,
                "console": {"port": 0} | (console or {}),
            }
            return consoles.enter_context(running(Settings(**given | more)))

        yield start


@pytest.fixture
def site(fake_vision, start):
    """Its videos are text files: see tests/fakes.py."""
    return start()


@pytest.fixture
def site_with_frames(monkeypatch, start):
    """Its videos are really decoded and searched, but have no objects."""
    sightings.without_networks(monkeypatch)
    return start()
