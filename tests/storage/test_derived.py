import pytest

from resight.storage.catalog.analyses import stored_features
from resight.storage.derived import DerivedData
from resight.storage.packs import read_keyframes
from tests.servers import on_both_catalogs


class Shouting:
    """Derives a fake video's text in capitals, and notes each time that it does."""

    def __init__(self, stores):
        self.stores, self.derived, self.meanwhile = stores, [], lambda: None
        self.data = DerivedData(stores, "shouting", self.derive, workers=2)

    def derive(self, video, tick):
        [text] = read_keyframes(self.stores.blobs, video.keyframes)
        self.derived.append(text)
        self.meanwhile()
        return text.upper()

    def every(self, skip=()):
        return {each.video_id: each.content for each in self.data.every(skip, lambda share: None)}


@pytest.fixture
def shouting(library, stores, write):
    library.ingest([write("a", "cat"), write("b", "dog"), write("c", "cat")])
    return Shouting(stores)


@on_both_catalogs
def test_each_file_is_derived_once_and_its_data_goes_with_the_video(shouting, library, write):
    assert not shouting.data.is_in_use()
    assert shouting.every(skip={"b"}) == {"a": b"CAT", "c": b"CAT"}
    assert shouting.derived == [b"cat"]
    assert shouting.every() == {"a": b"CAT", "b": b"DOG", "c": b"CAT"}
    assert sorted(shouting.derived) == [b"cat", b"dog"]

    library.delete("a")
    library.ingest([write("b", "horse")], replace=True)
    assert (shouting.data.stored("a"), shouting.data.stored("b")) == (None, None)
    assert shouting.every() == {"b": b"HORSE", "c": b"CAT"}


def test_nothing_is_kept_of_a_video_that_is_deleted_while_its_data_is_derived(shouting, library, stores):
    shouting.meanwhile = lambda: library.delete("b")
    assert shouting.data.of(stored_features(stores.catalog, "b")) == b"DOG"
    assert not shouting.data.is_in_use()


def test_duplicates_that_are_scanned_together_are_derived_once(shouting, library, write):
    library.ingest([write(name, "dog") for name in "def"])
    assert shouting.every(skip={"c"}) == {"a": b"CAT"} | dict.fromkeys("bdef", b"DOG")
    assert sorted(shouting.derived) == [b"cat", b"dog"]


def test_a_caller_that_waits_for_a_duplicate_can_give_up(shouting, stores):
    def give_up():
        raise TimeoutError

    def ask_for_the_duplicate():
        with pytest.raises(TimeoutError):
            shouting.data.of(stored_features(stores.catalog, "c"), give_up)

    shouting.meanwhile = ask_for_the_duplicate
    assert shouting.data.of(stored_features(stores.catalog, "a")) == b"CAT"
