"""Does the jobs of changed entries: looks back, judges videos again, and clears up after a removal."""

import threading
from collections.abc import Callable, Collection, Iterator
from functools import partial

from resight.damage import marks
from resight.damage.blobs import damage_in_entry, despite_damage, set_aside
from resight.moderation.banks import entries, jobs
from resight.moderation.banks.jobs import EntryJob
from resight.moderation.banks.leases import Lease
from resight.moderation.hash_lists import batches
from resight.moderation.hash_lists import jobs as hash_jobs
from resight.moderation.screening import Screening
from resight.moderation.signals import Tick
from resight.moderation.verdicts import evidence, issuing, rechecks
from resight.periodic import retried_later
from resight.settings import Settings
from resight.storage import retained_blobs
from resight.storage.catalog import videos
from resight.storage.catalog.moderation_schema import MATCHING
from resight.storage.index.entries import remove_entry
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ENTRY_STATE_REMOVED, KIND_DESCRIPTION
from resight.v1.stored_pb2 import EntryContents

IDLE_S = 1.0
"""The seconds between polls of the catalog for the jobs that other processes leave."""
WAIT_S = 0.1
PAGE = 200


class BankJobWorker:
    """Any number of processes may run a worker. A job that is cut short goes on from its recorded matches."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self.screening = Screening(settings, stores)
        self._stores, self._lease_s = stores, settings.moderation.lease_s
        self._stopping = threading.Event()

    def settle(
        self, entry_ids: Collection[str] | None = None, progress: Callable[[float], None] | None = None
    ) -> None:
        """Block until some entries, or all, have no job left. `progress` is given the share that is done."""
        catalog = self._stores.catalog
        if entry_ids is None or hash_jobs.has_hashes(catalog, entry_ids):
            self._settle_batches()
        waiting = jobs.unfinished(catalog, entry_ids)
        for done, entry_id in enumerate(waiting):

            def tell(share: float, done: int = done) -> None:
                if progress:
                    progress((done + share) / len(waiting))

            while left := jobs.unfinished(catalog, [entry_id]):
                tell(left[entry_id])
                if job := jobs.take(catalog, self._lease_s, entry_id):
                    self._do(job, tell)
                elif self._stopping.wait(WAIT_S):  # another process has it
                    return
        if progress:
            progress(1)

    def settle_bank(self, bank: str, progress: Callable[[float], None] | None = None) -> None:
        """Block until a bank's entries have no job left. The hashes of all banks share their batches' job."""
        if hash_jobs.bank_has_hashes(self._stores.catalog, bank):
            self._settle_batches()
        self.settle(jobs.unfinished_in(self._stores.catalog, bank), progress)

    def settle_hashes(self, progress: Callable[[float], None] | None = None) -> None:
        """Block until no hash has a job left."""
        self._settle_batches()
        self.settle(hash_jobs.unfinished(self._stores.catalog), progress)

    def run(self, stopping: threading.Event) -> None:
        """Do whatever jobs come up, until the process is stopping."""
        self._stopping = stopping
        while not stopping.is_set():
            with retried_later("An entry's job"):
                if hash_jobs.sweep(self._stores.catalog):
                    continue
                if job := jobs.take(self._stores.catalog, self._lease_s):
                    self._do(job)
                    continue
                if self._look_back_for_batches():
                    continue
            stopping.wait(IDLE_S)

    def intact_contents(self, entry_id: str) -> EntryContents | None:
        """Read all of an entry's blobs, and return its contents unless it has none or a blob is damaged."""
        contents = entries.contents_of(self._stores.catalog, entry_id)
        if contents is not None and (error := damage_in_entry(entry_id, self._stores)):
            set_aside(self._stores, error)
            return None
        return contents

    def mend(self, entry_id: str, contents: EntryContents) -> None:
        """If an entry is damaged, give it these contents, whose blobs have just been written."""
        if self._is_damaged(entry_id):
            remove_entry(self._stores.index().collections, entry_id)
            marks.unmark_entry(self._stores.catalog, entry_id, contents)

    def _settle_batches(self) -> None:
        catalog = self._stores.catalog
        while hash_jobs.sweep(catalog):
            pass
        while batches.count_jobs(catalog):
            if not self._look_back_for_batches() and self._stopping.wait(WAIT_S):  # another process has them
                return

    def _look_back_for_batches(self) -> bool:
        return hash_jobs.look_back(self._stores, self.screening, self._lease_s, self._stopping)

    def _do(self, job: EntryJob, tell: Tick | None = None) -> None:
        catalog = self._stores.catalog
        lease = Lease(
            self._lease_s,
            renew=partial(jobs.renew, catalog, job, self._lease_s),
            give_back=partial(jobs.give_back, catalog, job),
            finish=partial(jobs.finish, catalog, job),
        )
        work = self._bring_in if job.state in MATCHING else self._take_out
        lease.run(partial(work, job), self._stopping, tell)

    def _bring_in(self, job: EntryJob, tick: Tick) -> None:
        """Do the job of an entry that is being matched. A look back counts only if the index stayed whole."""
        repair = self.screening.repair
        # If it is mended meanwhile, its next job does the checks.
        was_damaged = self._is_damaged(job.entry_id)
        if job.kind == KIND_DESCRIPTION:
            from resight.moderation.learning.revising import revise

            revise(job.entry_id, self.screening, self._stores.catalog, tick)
        self._reconsider(job.entry_id, tick)
        while job.must_look_back:
            state = repair.finish(partial(tick, 0))
            despite_damage(self._stores, partial(self._look_back, job, tick))
            for video_id in self._owed(job.entry_id, tick):
                self.screening.check_again(video_id)
            if repair.stayed_whole(state):
                break
        is_owed = not job.must_look_back or was_damaged or self._is_damaged(job.entry_id)
        self._judge_owed(job.entry_id, tick, still_owed=is_owed)

    def _look_back(self, job: EntryJob, tick: Tick) -> None:
        """Write, then query: an upload in flight either finds the entry or is found."""
        catalog, entry_id = self._stores.catalog, job.entry_id
        self.screening.repair.index_entry(entry_id, job.kind)
        if (contents := entries.contents_of(catalog, entry_id)) is None:
            return
        known = set(evidence.videos_of(catalog, entry_id))
        # Evidence that came while this entry was disabled has yet to be compared with it, for an exemption.
        for video in filter(None, (videos.record_of(catalog, video_id) for video_id in known)):
            tick(0)
            self.screening.record(video.video_id, video.revision, [])
        for match in self.screening.signal(job.kind).look_back(entry_id, contents, known, tick):
            self.screening.record(match.video_id, match.revision, [match.evidence])

    def _take_out(self, job: EntryJob, tick: Tick) -> None:
        self._reconsider(job.entry_id, tick)
        self._judge_owed(job.entry_id, tick, still_owed=job.state != ENTRY_STATE_REMOVED)
        self._stores.claim_index()
        remove_entry(self._stores.index().collections, job.entry_id)
        if job.state == ENTRY_STATE_REMOVED:
            retained_blobs.discard(self._stores.blobs, retained_blobs.entry_folder(job.entry_id))
            marks.unmark_entry(self._stores.catalog, job.entry_id)
            entries.erase(self._stores.catalog, job)

    def _judge_owed(self, entry_id: str, tick: Tick, still_owed: bool) -> None:
        """Judge again the videos that came while an entry was damaged."""
        for video_id in self._owed(entry_id, tick):
            if still_owed:
                issuing.reconsider(self._stores.catalog, entry_id, [video_id])
            else:
                marks.release_video(self._stores.catalog, video_id, entry_id)

    def _is_damaged(self, entry_id: str) -> bool:
        return entry_id in marks.marked_entries(self._stores.catalog)

    def _owed(self, entry_id: str, tick: Tick) -> Iterator[str]:
        after = ""
        while video_ids := rechecks.videos_owed(self._stores.catalog, entry_id, PAGE, after):
            for video_id in video_ids:
                tick(0)
                yield video_id
            after = video_ids[-1]

    def _reconsider(self, entry_id: str, tick: Tick) -> None:
        catalog, after = self._stores.catalog, ""
        while video_ids := evidence.videos_of(catalog, entry_id, after, PAGE):
            tick(0)
            issuing.reconsider(catalog, entry_id, video_ids)
            after = video_ids[-1]
