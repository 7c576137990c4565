from dataclasses import dataclass
from pathlib import Path

import pytest

from resight import Library
from resight.moderation.texts import Label, action_word


@dataclass
class Team:
    """A moderator's view of one library, whose files lie in the working folder."""

    library: Library

    def __post_init__(self):
        self.banks, self.verdicts, self.holds = self.library.banks, self.library.verdicts, self.library.holds

    def upload(self, **contents):
        """Ingest files, each named by a keyword and holding its bytes or text."""
        for name, content in contents.items():
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.library.ingest(list(contents), replace=True)

    def bank(self, action, name=None, **options):
        return self.banks.create(name or action, action, **options).name

    def add(self, bank, content, settle=True, **label):
        Path("entry").write_bytes(content)
        entry = self.banks.add.file(bank, Path("entry"), Label(**label))
        if settle:
            self.banks.settle()
        return entry.entry_id

    def add_object(self, bank, video_id, **label):
        object_id = self.library.show(video_id).objects[0].object_id
        entry = self.banks.add.object(bank, video_id, object_id, Label(**label))
        self.banks.settle()
        return entry.entry_id

    def change(self, change, bank, *entry_ids):
        self.banks.change(change, bank, entry_ids or None)
        self.banks.settle()

    def actions(self):
        return {verdict.video_id: action_word(verdict.action) for verdict in self.verdicts.every()}

    def queue(self):
        return [verdict.video_id for verdict in self.verdicts.page("open")[0]]


@pytest.fixture
def team(settings, vision, tmp_path, monkeypatch):
    """Each module's `vision` fixture says what stands in for the networks."""
    monkeypatch.chdir(tmp_path)
    with Library(settings, actor="ann") as library:
        yield Team(library)
