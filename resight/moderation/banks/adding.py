"""Adds entries to banks. Each gets its own copy of all that matching it and showing it need."""

import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from resight import identifiers
from resight.errors import ConflictError, RequestError
from resight.identifiers import checked_id, unknown_video
from resight.moderation.banks import bank_records, entries, sound_entries, video_entries
from resight.moderation.banks.job_worker import BankJobWorker
from resight.moderation.signals.picture_examples import check_matchable, store_example
from resight.moderation.texts import (
    MAX_NAME,
    Label,
    bank_name,
    checked_actor,
    checked_label,
    checked_text,
)
from resight.search.searcher import Searcher
from resight.settings import Settings
from resight.storage import files, retained_blobs
from resight.storage.catalog import analyses, videos
from resight.storage.catalog.analyses import played_s
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import (
    ENTRY_STATE_REMOVED,
    KIND_CLASSIFIER,
    KIND_COPY,
    KIND_DESCRIPTION,
    KIND_OBJECT,
    KIND_SIGHTING,
    KIND_SOUND,
    KIND_TEXT,
    Entry,
    Kind,
)
from resight.v1.recognition_pb2 import Classifier
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_UNSPECIFIED
from resight.video.decoder import Decoder
from resight.video.images import is_still
from resight.vision.instance_search.example import prepare
from resight.vision.instance_search.example_files import Box, read_flattenings


class EntryAdder:
    """Each method returns once new uploads are checked against the entry, and leaves a job to look back.

    The same content under the same external id is the same entry: adding it again enables it, and mends its
    blobs. A bad file raises VideoError or PictureError.
    """

    def __init__(self, settings: Settings, stores: Stores, worker: BankJobWorker, actor: str = "") -> None:
        self._settings, self._stores, self._worker, self._actor = settings, stores, worker, actor
        self._examples = Searcher(settings, stores)
        self._decoder, self._decoding = Decoder(settings.video), threading.Lock()

    def file(
        self,
        bank: str,
        path: Path,
        label: Label,
        box: Box | None = None,
        *,
        sound: bool = False,
        actor: str = "",
    ) -> Entry:
        """Add a video, a still picture or a sound file, told apart by content.

        `box` takes a part of a picture, and `sound` takes a video's sound in place of its footage.
        """
        label, file = _named(label, path.name), files.fingerprint(path, self._settings.video.limits.max_bytes)
        if is_still(path) and not sound:
            return self.picture(bank, self._examples.read_file(path), label, box, actor=actor)
        if box:
            raise RequestError("a box takes a part of a picture, and this file is no still picture")

        with self._decoding:
            sound = sound or self._decoder.is_sound_file(path)

        def make(entry_id: str) -> EntryContents:
            with self._decoding:
                if sound:
                    return sound_entries.of_file(path, self._decoder, self._stores.blobs, entry_id)
                return video_entries.of_file(
                    entry_id, path, file, self._decoder, self._settings, self._stores.blobs
                )

        if sound:
            return self._add(actor, bank, KIND_SOUND, label, f"sound {file.sha256}".encode(), make)
        return self._add(actor, bank, KIND_COPY, label, file.sha256.encode(), make)

    def picture(
        self, bank: str, data: bytes, label: Label, box: Box | None = None, *, actor: str = ""
    ) -> Entry:
        settings = self._settings.search.example
        pixels, *others = read_flattenings(data, settings, box)

        def make(entry_id: str) -> EntryContents:
            example = prepare(pixels, others)
            check_matchable(example)
            return store_example(entry_id, example, self._stores.blobs)

        return self._add(actor, bank, KIND_SIGHTING, _named(label, "picture"), pixels.tobytes(), make)

    def moment(
        self,
        bank: str,
        video_id: str,
        time_s: float,
        label: Label,
        box: Box | None = None,
        *,
        actor: str = "",
    ) -> Entry:
        """Add a stored video's keyframe as a picture."""
        self._stored(video_id)
        keyframe = self._examples.read_moment(video_id, time_s)
        return self.picture(
            bank, keyframe, _named(label, identifiers.moment_name(video_id, time_s)), box, actor=actor
        )

    def video(self, bank: str, video_id: str, label: Label, *, actor: str = "") -> Entry:
        """Add a stored video."""
        video = self._stored(video_id)
        make = partial(video_entries.of_stored_video, video, self._stores)
        return self._add(actor, bank, KIND_COPY, _named(label, video_id), video.media.sha256.encode(), make)

    def sound(self, bank: str, video_id: str, label: Label, *, actor: str = "") -> Entry:
        """Add the sound of a stored video."""
        video = self._stored(video_id)

        def make(entry_id: str) -> EntryContents:
            with video_entries.while_stored(video.upload, self._stores):
                return sound_entries.of_stored_video(video, self._stores.blobs, entry_id)

        content = f"sound {video.media.sha256}".encode()
        return self._add(actor, bank, KIND_SOUND, _named(label, video_id), content, make)

    def object(self, bank: str, video_id: str, object_id: str, label: Label, *, actor: str = "") -> Entry:
        """Add a major object of a stored video."""
        video, object_id = self._stored(video_id), checked_text(object_id, "object_id", MAX_NAME)
        make = partial(video_entries.of_object, video, object_id, self._stores)
        content = f"{video.media.sha256} {object_id}".encode()
        return self._add(actor, bank, KIND_OBJECT, _named(label, video_id), content, make)

    def text(self, bank: str, typed: str, label: Label, *, actor: str = "") -> Entry:
        """Add a phrase, a domain or an address, to be found on the screen or in a QR code."""
        from resight.moderation.signals.text import entry_text

        text = entry_text(typed)
        content, contents = f"text {text.casefold()}".encode(), EntryContents(text=text)
        return self._add(actor, bank, KIND_TEXT, _named(label, text), content, lambda _: contents)

    def description(self, bank: str, words: str, label: Label, *, actor: str = "") -> Entry:
        """Add what a frame shows, in English words."""
        from resight.moderation.signals.descriptions import contents_for

        contents = contents_for(words, self._settings)
        words = contents.description.words
        label = _named(label, words[:MAX_NAME])
        return self._add(
            actor, bank, KIND_DESCRIPTION, label, f"words {words.casefold()}".encode(), lambda _: contents
        )

    def classifier(self, bank: str, choice: Classifier, label: Label, *, actor: str = "") -> Entry:
        """Add one label of an image classifier. The entry keeps its own copy of the model."""
        from resight.moderation.signals.classifier_models import NewClassifier

        self._described(bank, KIND_CLASSIFIER, label)  # before a download
        new = NewClassifier(choice, self._settings)
        make, content = partial(new.keep, blobs=self._stores.blobs), new.stored.SerializeToString()
        return self._add(actor, bank, KIND_CLASSIFIER, _named(label, new.name), content, make)

    def close(self) -> None:
        self._decoder.close()

    def _add(
        self,
        actor: str,
        bank: str,
        kind: Kind.ValueType,
        label: Label,
        content: bytes,
        make: Callable[[str], EntryContents],
    ) -> Entry:
        """Write an entry to the blobs, the catalog and the index. `make` stores the contents under an id."""
        actor = checked_actor(actor or self._actor)
        catalog, entry = self._stores.catalog, self._described(bank, kind, label)
        entry_id = entry.entry_id = entries.id_for(entry.bank, entry.external_id, content)
        if (earlier := entries.by_id(catalog, entry_id)) and earlier.state == ENTRY_STATE_REMOVED:
            self._worker.settle([entry_id])
        try:
            kept = self._worker.intact_contents(entry_id)
            contents = kept or make(entry_id)
            entry.duration_s = played_s(contents.media)
            entry.label = (
                contents.objects[0].label
                if contents.objects
                else contents.description.words or contents.classifier.label
            )
            if not entries.add(catalog, actor, entry, contents, reused=kept is not None):
                raise ConflictError(f"the entry {entry.name}, or its bank, was removed meanwhile")
        except ConflictError:
            if entries.by_id(catalog, entry_id) is None:
                retained_blobs.discard(self._stores.blobs, retained_blobs.entry_folder(entry_id))
            raise
        self._worker.mend(entry_id, contents)
        self._worker.screening.repair.index_entry(entry_id, kind)
        return entries.by_id(catalog, entry_id) or entry

    def _described(self, bank: str, kind: Kind.ValueType, label: Label) -> Entry:
        bank_records.check_may_hold(self._stores.catalog, bank, kind)
        return Entry(bank=bank_name(bank), kind=kind, **asdict(checked_label(label)))

    def _stored(self, video_id: str) -> Analysis:
        """Return a video's analysis, with its id and the revision that it had before that was read."""
        record = videos.record_of(self._stores.catalog, checked_id(video_id))
        if record is None or record.status in (STATUS_UNSPECIFIED, STATUS_DELETED):
            raise unknown_video(video_id)
        if not (analysis := analyses.analysis_of(self._stores.catalog, video_id)).keyframes:
            raise RequestError(f"{video_id} has no keyframes: it is pending, or it failed")
        analysis.upload.video_id, analysis.upload.revision = video_id, record.revision
        return analysis


def _named(label: Label, default: str) -> Label:
    """Give a label a default name. A long default is cut to its end, which says most."""
    return replace(label, name=label.name or identifiers.as_text(default)[-MAX_NAME:])
