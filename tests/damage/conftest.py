import itertools
from pathlib import Path

import pytest

from resight import Library, Settings
from resight.admin.doctor import examine
from resight.moderation.texts import action_word
from tests import reuploads, sightings
from tests.damage.harm import copy_folder
from tests.reuploads import content


class Site:
    """A library with a banked video, a banked picture, and the video "old", which is decided and held."""

    def __init__(self, settings):
        self.settings, self.library = settings, Library(settings)
        self._numbers = itertools.count()

    def fill(self):
        self.library.banks.create("banned", "block")
        self.bank("clip.mp4", content("original"))
        self.bank("thing.png", sightings.png())
        self.ingest("old", content("other"))
        self.library.verdicts.decide("old", "block", "seen")
        self.library.holds.place("old", "for the court")

    def bank(self, name, data):
        Path(name).write_bytes(data)
        [addition] = self.library.bank_files("banned", name)
        assert not addition.error

    def ingest(self, video_id, data):
        Path(video_id).write_bytes(data)
        [outcome] = self.library.ingest(video_id)
        return outcome

    def upload(self, data):
        """Return the verdict on a new video, whose bytes differ from any other's by some padding."""
        number = next(self._numbers)
        return self.library.verdicts.get(self.ingest(f"upload-{number}", data + bytes(8 + number)).video_id)

    def action(self, video_id):
        return action_word(self.library.verdicts.get(video_id).action)

    def faults(self):
        return {each.part: each.detail for each in examine(self.settings, {}) if not each.ok}

    def blob(self, pattern):
        [path] = (self.settings.data / "blobs/v1").glob(pattern)
        return path

    def restart(self):
        self.library.close()
        self.library = Library(self.settings)


@pytest.fixture(scope="session")
def filled_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    with pytest.MonkeyPatch.context() as patch:
        reuploads.without_networks(patch)
        patch.chdir(folder)
        site = Site(Settings(data=folder / "data"))
        site.fill()
        site.library.close()
    return folder / "data"


@pytest.fixture
def site(filled_folder, settings, tmp_path, monkeypatch):
    """It is filled afresh on PostgreSQL, and otherwise a copy."""
    reuploads.without_networks(monkeypatch)
    monkeypatch.chdir(tmp_path)
    if not settings.catalog:
        copy_folder(filled_folder, settings.data)
    site = Site(settings)
    if settings.catalog:
        site.fill()
    yield site
    site.library.close()
