"""Adds entries to banks."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from resight.errors import OvertakenError, RequestError
from resight.moderation.banks import bank_records, entries, new_entries
from resight.moderation.banks.job_worker import Upkeep
from resight.moderation.banks.new_entries import Label
from resight.moderation.signals.frame_hashes.stored import check_matchable
from resight.moderation.signals.pictures.examples import store_example
from resight.moderation.texts import (
    MAX_NAME,
    MAX_NOTE,
    bank_name,
    checked_actor,
    checked_text,
    unknown_bank,
)
from resight.search.searcher import Searcher
from resight.settings import Settings
from resight.storage import files, keepsakes, video_ids
from resight.storage.catalog import analyses, videos
from resight.storage.renditions import played_s
from resight.storage.stores import Stores
from resight.storage.video_ids import checked_id
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ENTRY_STATE_REMOVED,
    KIND_COPY,
    KIND_OBJECT,
    KIND_SIGHTING,
    Entry,
    Kind,
)
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_UNSPECIFIED
from resight.video.decoder import Decoder
from resight.video.images import is_still
from resight.vision.instance_search.example import prepare
from resight.vision.instance_search.pictures import Box, read_flattenings


class Adding:
    """Each method returns once new uploads are checked against the entry, and leaves a job to look back.

    The same content under the same external id is the same entry: adding it again enables it, and mends its
    blobs. A bad file raises VideoError or PictureError.
    """

    def __init__(self, settings: Settings, stores: Stores, upkeep: Upkeep, actor: str = "") -> None:
        self._settings, self._stores, self._upkeep, self._actor = settings, stores, upkeep, actor
        self._examples = Searcher(settings, stores)
        self._decoder, self._decoding = Decoder(settings.video), threading.Lock()

    def file(self, bank: str, path: Path, label: Label, box: Box | None = None, *, actor: str = "") -> Entry:
        """A video or a still picture, told apart by content. `box` takes a part of a picture."""
        label, file = _named(label, path.name), files.fingerprint(path, self._settings.video.limits.max_bytes)
        if is_still(path):
            return self.picture(bank, self._examples.read_file(path), label, box, actor=actor)
        if box:
            raise RequestError("a box takes a part of a picture, and this file is no still picture")

        def make(entry_id: str) -> EntryContents:
            with self._decoding:
                return new_entries.of_video_file(
                    entry_id, path, file.sha256, self._decoder, self._settings, self._stores.blobs
                )

        return self._add(actor, bank, KIND_COPY, label, file.sha256.encode(), make)

    def picture(
        self, bank: str, data: bytes, label: Label, box: Box | None = None, *, actor: str = ""
    ) -> Entry:
        settings = self._settings.search.example
        pixels, *others = read_flattenings(data, settings, box)

        def make(entry_id: str) -> EntryContents:
            example = prepare(pixels, settings, others)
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
        """A picture from a stored video's keyframe."""
        self._stored(video_id)
        keyframe = self._examples.read_moment(video_id, time_s)
        return self.picture(
            bank, keyframe, _named(label, video_ids.of_moment(video_id, time_s)), box, actor=actor
        )

    def video(self, bank: str, video_id: str, label: Label, *, actor: str = "") -> Entry:
        """A stored video."""
        video = self._stored(video_id)
        make = partial(new_entries.of_stored_video, video, self._stores)
        return self._add(actor, bank, KIND_COPY, _named(label, video_id), video.media.sha256.encode(), make)

    def object(self, bank: str, video_id: str, object_id: str, label: Label, *, actor: str = "") -> Entry:
        """A major object of a stored video."""
        video, object_id = self._stored(video_id), checked_text(object_id, "object_id", MAX_NAME)
        make = partial(new_entries.of_object, video, object_id, self._stores)
        content = f"{video.media.sha256} {object_id}".encode()
        return self._add(actor, bank, KIND_OBJECT, _named(label, video_id), content, make)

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
        """Blobs, catalog, index; the job then queries. `make` stores the contents of an entry of that id."""
        actor = checked_actor(actor or self._actor)
        catalog, entry = self._stores.catalog, self._described(bank, kind, label)
        entry_id = entry.entry_id = new_entries.entry_id_for(entry.bank, entry.external_id, content)
        if (earlier := entries.by_id(catalog, entry_id)) and earlier.state == ENTRY_STATE_REMOVED:
            self._upkeep.settle([entry_id])
        try:
            kept = self._upkeep.intact_contents(entry_id)
            contents = kept or make(entry_id)
            entry.duration_s = played_s(contents.media)
            entry.label = contents.objects[0].label if contents.objects else ""
            if not entries.add(catalog, actor, entry, contents, reused=kept is not None):
                raise OvertakenError(f"the entry {entry.name}, or its bank, was removed meanwhile")
        except OvertakenError:
            if entries.by_id(catalog, entry_id) is None:
                keepsakes.discard(self._stores.blobs, keepsakes.entry_folder(entry_id))
            raise
        self._upkeep.mend(entry_id, contents)
        self._upkeep.screening.repair.index_entry(entry_id, kind)
        return entries.by_id(catalog, entry_id) or entry

    def _described(self, bank: str, kind: Kind.ValueType, label: Label) -> Entry:
        if (action := bank_records.action_of(self._stores.catalog, bank_name(bank))) is None:
            raise unknown_bank(bank)
        if action == ACTION_ALLOW and kind != KIND_COPY:
            raise RequestError(f"{bank} is an allow bank, which excuses footage, and so holds only videos")
        return Entry(
            bank=bank_name(bank),
            kind=kind,
            name=checked_text(label.name, "an entry's name", MAX_NAME),
            reason=checked_text(label.reason, "the reason", MAX_NOTE),
            external_id=checked_text(label.external_id, "the external id", MAX_NAME),
            confirmed=label.confirmed,
        )

    def _stored(self, video_id: str) -> Analysis:
        """A video's analysis, with its id and the revision that it had before that was read."""
        record = videos.record_of(self._stores.catalog, checked_id(video_id))
        if record is None or record.status in (STATUS_UNSPECIFIED, STATUS_DELETED):
            raise video_ids.unknown(video_id)
        if not (analysis := analyses.analysis_of(self._stores.catalog, video_id)).keyframes:
            raise RequestError(f"{video_id} has no keyframes: it is pending, or it failed")
        analysis.upload.video_id, analysis.upload.revision = video_id, record.revision
        return analysis


def _named(label: Label, default: str) -> Label:
    """The end of a long default says most."""
    return replace(label, name=label.name or video_ids.as_text(default)[-MAX_NAME:])
