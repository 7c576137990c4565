"""A storm's script for the real networks: every kind of entry, a bank that changes, and a blob that rots."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from resight import Library
from resight.moderation.texts import Label
from resight.storage.blobs import Blobs
from resight.storage.retained_blobs import entry_folder
from resight.v1.moderation_pb2 import ACTION_ALLOW, Kind, Verdict
from resight.v1.recognition_pb2 import Classifier
from resight.video.frame_hashes import hash_views
from tests import clips, sounds
from tests.scenes import FPS, barred, branded, card, inset, mirrored, painting, scene
from tests.servers.server import wait_for
from tests.video.test_frame_hashes import grey

BANK = "banned"
SECONDS = 3


def _photo(name):
    return clips.pan(name, SECONDS, (320, 240), FPS)


def _add_footage(seed, library, folder):
    return library.bank_files(BANK, clips.write_video(folder / f"{seed}.mp4", scene(seed, SECONDS), FPS))


def _add_picture(library, folder):
    (folder / "poster.png").write_bytes(clips.encoded(painting(2), "PNG"))
    return library.bank_files(BANK, folder / "poster.png")


def _add_object(library, folder):
    path = clips.write_video(folder / "cat.mp4", clips.still("chelsea", 1, (320, 240), FPS), FPS)
    [cat, *_] = library.show(video_id := library.ingest(path)[0].video_id).objects
    added = library.bank_stored(BANK, video_id, Label(name="cat"), object_id=cat.object_id)
    library.delete(video_id)
    return added


def _add_sound(library, folder):
    return library.bank_files(BANK, sounds.write(folder / "song.m4a", sounds.song(1)))


def _add_hash(library, folder):
    (folder / "hashes.txt").write_text(hash_views(grey(painting(3)))[0]["hash"].tobytes().hex())
    return library.import_hashes(BANK, folder / "hashes.txt")


def _add_text(library, _folder):
    return library.bank_texts(BANK, "wait for it")


def _add_description(library, _folder):
    return library.bank_words(BANK, "a rocket")


def _add_classifier(library, _folder):
    choice = Classifier(model="microsoft/resnet-50", label="espresso", threshold=0.3)
    return library.bank_classifier(BANK, choice)


def _showing(make_clip):
    return lambda path: clips.write_video(path, make_clip(), FPS)


def _copy_of(seed, edit=mirrored):
    return _showing(lambda: edit(scene(seed, SECONDS)))


@dataclass(frozen=True)
class Case:
    add_entry: Callable
    """It is given the library and a scratch folder."""
    write_upload: Callable
    """It writes a video that the entry must match to the path that it is given."""


CASES = {
    "KIND_COPY": Case(partial(_add_footage, 1), _copy_of(1)),
    "KIND_SIGHTING": Case(_add_picture, _showing(lambda: inset(card(2, SECONDS), scene(20, SECONDS)))),
    "KIND_OBJECT": Case(_add_object, _showing(lambda: _photo("chelsea"))),
    "KIND_SOUND": Case(_add_sound, lambda path: sounds.video(path, sounds.cut(sounds.song(1), 3, 15))),
    "KIND_HASH": Case(_add_hash, _showing(lambda: card(3, SECONDS))),
    "KIND_TEXT": Case(_add_text, _copy_of(21, branded)),
    "KIND_DESCRIPTION": Case(_add_description, _showing(lambda: _photo("rocket"))),
    "KIND_CLASSIFIER": Case(_add_classifier, _showing(lambda: _photo("coffee"))),
}
"""Each kind of entry has one case, whose upload has the kind's name as its id."""

LATE, FRAGILE, RETIRED = 4, 5, 6
"""The footage of these seeds is banked during the storm, is damaged during it, and is disabled during it."""
UPLOADS = {name: case.write_upload for name, case in CASES.items()} | {
    "before its entry": _copy_of(LATE),
    "after its entry": _copy_of(LATE, barred),
    "of a damaged entry": _copy_of(FRAGILE),
    "of a disabled entry": _copy_of(RETIRED),
    "innocent": _copy_of(7),
    "innocent, during the damage": _copy_of(8),
}
BANKED = {*CASES, "after its entry", "of a damaged entry"}
"""An enabled entry matches each of these from the moment that it is sent."""
ALLOWED = {"of a disabled entry", "innocent", "innocent, during the damage"}


def put_uploads(bucket, folder):
    for name, write in UPLOADS.items():
        bucket.put(f"{name}.mp4", write(folder / "upload.mp4"))


class Script:
    """Fills a service's bank. `steps` then gives the events to send and the changes to make, in order."""

    def __init__(self, service, library: Library):
        self._service, self._library = service, library
        library.banks.create(BANK, "review")
        for case in CASES.values():
            self._add(case.add_entry)
        self._fragile, self._retired = (self._add(partial(_add_footage, seed)) for seed in (FRAGILE, RETIRED))

    def steps(self, with_damage):
        def event(name):
            return {"video_id": name, "uri": f"{self._service.settings.upload_roots[0]}/{name}.mp4"}

        kinds, banks = list(map(event, CASES)), self._library.banks
        during_damage = ["of a damaged entry", "innocent, during the damage"]
        yield from map(event, ["before its entry", "of a disabled entry", "innocent"])
        yield from kinds[::2]
        yield partial(self._add, partial(_add_footage, LATE))
        yield event("after its entry")
        yield partial(banks.change, "disable", BANK, [self._retired])
        yield from kinds[1::2]
        yield partial(banks.update, BANK, "block")
        if with_damage:
            yield partial(self._damage, UPLOADS.keys() - during_damage)
        yield from map(event, during_damage)
        if with_damage:
            yield partial(self._mend, during_damage)

    def verdicts(self):
        """Wait for the entries' jobs, and return each upload's action and the entries that it matches."""
        wait_for(lambda: not self._library.banks.unsettled(), "the entries' jobs", 900)
        self._service.drain()
        return {name: _gist(self._library.verdicts.get(name)) for name in UPLOADS}

    def _add(self, add_entry):
        [addition] = add_entry(self._library, self._service.folder)
        assert not addition.error, addition.error
        return addition.entry.entry_id

    def _damage(self, earlier):
        """The earlier uploads are judged first, or the damage would hide one that was wrongly allowed."""
        self._await_verdicts(earlier)
        blobs = Blobs.open(self._service.settings)
        for path in blobs.listing(entry_folder(self._fragile)):
            blobs.write(path, blobs.get(path)[:100])

    def _mend(self, waiting):
        """The entry stays damaged until these uploads have had a verdict."""
        self._await_verdicts(waiting)
        self._add(partial(_add_footage, FRAGILE))

    def _await_verdicts(self, names):
        wait_for(lambda: set(names) <= published(self._service).keys(), f"the verdicts on {names}", 900)


def published(service):
    """Return all that the topic has said of each video, in order of sequence."""
    history = {}
    for event in sorted(map(Verdict.FromString, service.values("verdicts")), key=lambda each: each.sequence):
        history.setdefault(event.video_id, []).append(event)
    return history


def ever_allowed(history):
    return {name for name, events in history.items() if any(each.action == ACTION_ALLOW for each in events)}


def _gist(verdict):
    return verdict.action, sorted((Kind.Name(each.kind), each.entry_name) for each in verdict.evidence)
