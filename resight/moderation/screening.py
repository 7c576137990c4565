"""Checks a video against every bank, by each signal that has entries."""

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
from resight.moderation.signals import SIGNALS, Signal, open_signal
from resight.moderation.verdicts import evidence, issuing
from resight.moderation.verdicts.evidence import Findings
from resight.settings import Settings
from resight.storage import retained_blobs
from resight.storage.catalog import analyses
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import Evidence, Kind


class Screening:
    """Gathers the evidence in videos. It is safe to share between threads, and every call blocks."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        self._signals: dict[Kind.ValueType, Signal] = {}
        self._loading = threading.Lock()
        self.repair = IndexRepair(settings, stores, self.signal)

    def signal(self, kind: Kind.ValueType) -> Signal:
        """Open a signal on first use, so that an installation with no such entry pays nothing for it."""
        with self._loading:
            if kind not in self._signals:
                self._signals[kind] = open_signal(kind, self._settings, self._stores)
            return self._signals[kind]

    def signals_in_use(self) -> list[Signal]:
        in_use = entries.kinds_in_use(self._stores.catalog)
        return [self.signal(kind) for kind in SIGNALS if kind in in_use]

    def check(self, video: AnalysedVideo) -> Findings:
        """Check a video that is in the index already. An entry that comes later finds it by looking back.

        It raises DamagedBlobError for each damaged entry that is not yet set aside.
        """
        try:
            found = self._evidence_in(video)
        except DamagedBlobError as error:
            if retained_blobs.entry_of(error.path) not in marks.marked_entries(self._stores.catalog):
                raise
            with self._loading:
                self._signals.clear()  # one still has that entry in memory
            found = self._evidence_in(video)
        findings = self._with_exemptions(video.upload.video_id, found) if found else Findings()
        return replace(findings, flood=self._settings.moderation.flood)

    def check_again(self, video_id: str) -> None:
        """Check a stored video, unless it has gone or is damaged, and add what is found to its evidence."""
        catalog = self._stores.catalog

        def check() -> None:
            video = analyses.stored_features(catalog, video_id)
            if video.keyframes and not marks.is_marked(catalog, video_id):
                self.record(video_id, video.upload.revision, self.check(video).evidence)

        despite_damage(self._stores, check)

    def record(
        self, video_id: str, revision: int, found: Sequence[Evidence], unless_decided: bool = False
    ) -> None:
        """Add evidence to a video's, with the allowlist exemptions that may apply to it.

        Of two processes that add to one video at once, the later then sees both pieces, and completes them.
        """
        findings = despite_damage(self._stores, partial(self._with_exemptions, video_id, found))
        while findings.evidence or findings.exemptions:
            if not issuing.add_findings(self._stores.catalog, video_id, revision, findings, unless_decided):
                return
            findings = despite_damage(self._stores, partial(self._with_exemptions, video_id, []))

    def _evidence_in(self, video: AnalysedVideo) -> list[Evidence]:
        return [each for signal in self.signals_in_use() for each in signal.check(video)]

    def _with_exemptions(self, video_id: str, found: Sequence[Evidence]) -> Findings:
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
                exemptions[allowed_id, entry_id] = self.signal(flag.kind).shown_in(allowed, entry_id)
        return Findings(found, exemptions)
