from contextlib import ExitStack, nullcontext

import pytest

from resight.settings import Settings
from tests import sightings
from tests.console.site import ANY_PORT, running
from tests.serving import without_waits_or_deadlines


@pytest.fixture
def start(settings, monkeypatch):
    """Start a server on the test's data, with some settings changed."""
    # Its metrics endpoint takes a while to stop.
    monkeypatch.setattr("resight.api.serving.serve_monitoring", lambda *_, **__: nullcontext())
    without_waits_or_deadlines(monkeypatch)
    with ExitStack() as consoles:

        def start(**more):
            ports = {group: ANY_PORT | more.pop(group, {}) for group in ("api", "console")}
            given = Settings(data=settings.data, catalog=settings.catalog, **ports, **more)
            return consoles.enter_context(running(given))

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


@pytest.fixture
def bank_object():
    """Make a bank of the first object in a fake video. Return the entry's id."""

    def bank(site, video_id, name="cats", action="review", **label):
        site.change("/banks", {"name": name, "action": action})
        site.change(site.page("/video", id=video_id).link("object="), {"bank": name, **label})
        return site.entries(name)[0].entry_id

    return bank
