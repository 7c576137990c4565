"""Checks videos against every bank."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from resight.damage import marks
from resight.damage.blobs import despite_damage
from resight.damage.index_repair import IndexRepair
from resight.errors import DamagedBlobError
from resight.moderation import policy
from resight.moderation.banks import bank_records, entries
from resight.moderation.signals.signal import Signal
from resight.moderation.verdicts import evidence, issuing
from resight.moderation.verdicts.evidence import Findings
from resight.settings import Settings
from resight.storage import retained_blobs
from resight.storage.catalog import analyses
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_COPY, KIND_OBJECT, KIND_SIGHTING, Evidence, Kind

KINDS = (KIND_COPY, KIND_SIGHTING, KIND_OBJECT)


class Screening:
    """Safe to share between threads. Every call blocks."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        self._matchers: dict[Kind.ValueType, Signal] = {}
        self._loading = threading.Lock()
        self.repair = IndexRepair(settings, stores, self.matcher)

    def matcher(self, kind: Kind.ValueType) -> Signal:
        """Loaded on first use, so that an installation with no such entry pays nothing for it."""
        with self._loading:
            if kind not in self._matchers:
                self._matchers[kind] = _new_matcher(kind, self._settings, self._stores)
            return self._matchers[kind]

    def matchers_in_use(self) -> list[Signal]:
        return [self.matcher(kind) for kind in KINDS if entries.of_kind(self._stores.catalog, kind, limit=1)]

    def check(self, video: AnalysedVideo) -> Findings:
        """Call it once the video is in the index. An entry that comes after that finds it by looking back.

        It raises DamagedBlobError for each damaged entry that is not yet set aside.
        """
        try:
            found = self._evidence_in(video)
        except DamagedBlobError as error:
            if retained_blobs.entry_of(error.path) not in marks.marked_entries(self._stores.catalog):
                raise
            with self._loading:
                self._matchers.clear()  # one still has that entry in memory
            found = self._evidence_in(video)
        findings = self._with_excuses(video.upload.video_id, found) if found else Findings()
        return replace(findings, flood=self._settings.moderation.flood)

    def check_again(self, video_id: str) -> None:
        """Check a stored video, unless it has gone or is damaged, and add what is found to its evidence."""
        catalog = self._stores.catalog

        def check() -> None:
            video = analyses.stored_features(catalog, video_id)
            if video.keyframes and not marks.is_marked(catalog, video_id):
                self.record(video_id, video.upload.revision, self.check(video).evidence)

        despite_damage(self._stores, check)

    def record(self, video_id: str, revision: int, found: Sequence[Evidence]) -> None:
        """Add evidence to a video's, with what may excuse it.

        Of two processes that add to one video at once, the later then sees both pieces, and completes them.
        """
        findings = despite_damage(self._stores, partial(self._with_excuses, video_id, found))
        while findings.evidence or findings.exemptions:
            if not issuing.add_findings(self._stores.catalog, video_id, revision, findings):
                return
            findings = despite_damage(self._stores, partial(self._with_excuses, video_id, []))

    def _evidence_in(self, video: AnalysedVideo) -> list[Evidence]:
        return [each for matcher in self.matchers_in_use() for each in matcher.check(video)]

    def _with_excuses(self, video_id: str, found: Sequence[Evidence]) -> Findings:
        """Find out what each allowed video shows of the entries that match the same seconds."""
        catalog = self._stores.catalog
        with catalog.reading() as connection:
            every = {each.entry_id: each for each in (*evidence.read(connection, video_id), *found)}
        allowed_ids = bank_records.allowing(catalog, list(every))
        with catalog.reading() as connection:
            known = evidence.read_exemptions(connection, allowed_ids, every)
        exemptions = {}
        for allowed_id, entry_id in product(allowed_ids, every.keys() - allowed_ids):
            flag = every[entry_id]
            is_open = (allowed_id, entry_id) not in known and policy.needs_exemption(flag, every[allowed_id])
            if is_open and (allowed := entries.contents_of(catalog, allowed_id)):
                exemptions[allowed_id, entry_id] = self.matcher(flag.kind).shown_in(allowed, entry_id)
        return Findings(found, exemptions)


def _new_matcher(kind: Kind.ValueType, settings: Settings, stores: Stores) -> Signal:
    if kind == KIND_OBJECT:
        from resight.moderation.signals.objects import ObjectSignal

        return ObjectSignal(settings, stores)
    from resight.moderation.signals.frame_hashes import FrameHashSignal

    if kind == KIND_COPY:
        from resight.moderation.signals.footage import FootageSignal

        return FrameHashSignal(FootageSignal(settings, stores), kind, stores)
    from resight.moderation.signals.pictures import PictureSignal

    return FrameHashSignal(PictureSignal(settings, stores), kind, stores)
