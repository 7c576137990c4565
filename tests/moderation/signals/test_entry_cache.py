"""The cache with which signals follow the catalog. Videos are text files that name their objects."""

import pytest

from resight.errors import DamagedBlobError
from resight.moderation.signals import EntryCache


@pytest.fixture
def vision(fake_vision):
    return fake_vision


def test_each_entry_is_read_once_and_one_that_fails_costs_the_others_nothing(team, stores):
    team.upload(video="mug")
    bank = team.bank("block")
    good, bad = (team.add_object(bank, "video", external_id=name) for name in ("good", "bad"))
    reads = []

    def read(entry_id, contents):
        reads.append(entry_id)
        if reads.count(bad) == 1 and entry_id == bad:
            raise DamagedBlobError("its blob", "is cut short")
        return contents.objects[0].label

    cache = EntryCache(stores.catalog, read)
    with pytest.raises(DamagedBlobError):
        cache.follow({good, bad})
    assert cache.items == {good: "mug"}

    cache.follow({good, bad})
    assert (cache.items.keys(), sorted(reads)) == ({good, bad}, sorted([good, bad, bad]))
    cache.follow({bad})
    assert cache.items.keys() == {bad}
