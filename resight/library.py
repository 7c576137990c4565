"""The Python API."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from resight import identifiers
from resight.admin import retention
from resight.admin.compact import compact
from resight.copies.duplicates import duplicates
from resight.errors import UnknownVideoError
from resight.matches.dismissals import dismiss_matches
from resight.matches.match_listing import all_matches
from resight.matches.related import DEFAULT_TOP, all_related
from resight.moderation.banks.bulk import BulkAdder, Progress
from resight.moderation.texts import Label
from resight.search.scopes import Scope
from resight.services import Services
from resight.settings import Settings, load_settings
from resight.storage.catalog import listing, videos
from resight.storage.catalog.videos import find_record
from resight.v1.audit_pb2 import AuditRecord
from resight.v1.hash_list_pb2 import ListedHash
from resight.v1.match_pb2 import CopyGroup, Matches
from resight.v1.moderation_service_pb2 import Addition
from resight.v1.recognition_pb2 import Classifier, Preview
from resight.v1.search_pb2 import Sightings
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DELETED, Outcome, Video
from resight.v1.video_service_pb2 import RelatedVideos
from resight.videos import revisions

if TYPE_CHECKING:
    from resight.consumers.stages import Stages
    from resight.models.arrays import Picture
    from resight.submissions.ingest import FileIngester
    from resight.vision.instance_search.example_files import Box


StrPath = str | os.PathLike[str]


class Library:
    """The videos of one installation. Other processes may use it at the same time.

    Wherever an id is asked for, a path to the video's file will do. An id that is not known raises
    UnknownVideoError. The audit puts changes down to `actor`, by default the operating system's user.
    `stages` replaces the stages that process a video, as tests do.
    """

    def __init__(
        self, settings: Settings | None = None, *, actor: str | None = None, stages: "Stages | None" = None
    ) -> None:
        self.actor = actor or identifiers.current_user()
        self.settings = settings or load_settings()
        self._services = services = Services(self.settings, self.actor)
        self._stores, self._stages = services.stores, stages
        self.banks, self.verdicts, self.holds = services.banks, services.verdicts, services.holds
        self.audit, self.tokens, self.examples = services.audit, services.tokens, services.examples

    def ingest(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        id_prefix: str = "",
        replace: bool = False,
        progress: Callable[[Outcome, int], None] | None = None,
    ) -> list[Outcome]:
        """Process files and folders, and return each file's outcome, in the files' order.

        A bad file fails alone and raises nothing. `progress` is given each outcome as soon as it is known,
        with the number of files.
        """
        outcomes = self._ingester.ingest(_paths(paths), id_prefix, replace, progress)
        if unsettled := [entry.entry_id for entry in self.banks.held() if entry.HasField("progress")]:
            self.banks.settle(unsettled)
        self.banks.settle_learning()  # a replaced video is unlearnt
        return outcomes

    def video_ids(self) -> Iterator[str]:
        """Yield every video's id, in order."""
        return videos.all_ids(self._stores.catalog)

    def id_of(self, video: StrPath) -> str:
        """Find a video's id from that id, or from a path to its file."""
        return self._find(os.fspath(video)).video_id

    def show(self, video_id: str) -> Video:
        """Return what was found in a video."""
        video = listing.whole(self._stores.catalog, self._find(video_id).video_id)
        if video is None:
            raise identifiers.unknown_video(video_id)
        return video

    def matches(self, video_id: str, top: int | None = None, *, withheld_too: bool = False) -> Matches:
        """Return a video's confident object matches and its copies, with older and newer videos, best first.

        With `top`, return that many candidates for each major object instead, confident or not. Private
        and flagged videos are named only with `withheld_too`.
        """
        return all_matches(self._find(video_id).video_id, top, withheld_too, self.settings, self._stores)

    def related(self, video_id: str, top: int = DEFAULT_TOP) -> RelatedVideos:
        """Return what to recommend beside a video: videos with an identical object, and then similar ones."""
        return all_related(self._find(video_id).video_id, top, self.settings, self._stores)

    def duplicates(self) -> Iterator[CopyGroup]:
        """Yield the groups of copies, each with its earliest video first, private videos included."""
        return duplicates(self._stores.catalog)

    def search(
        self,
        example: StrPath | bytes,
        *,
        box: "Box | None" = None,
        at_s: float | None = None,
        top: int = 100,
        videos: Sequence[str] = (),
        uploaders: Sequence[str] = (),
        since: datetime | None = None,
        before: datetime | None = None,
        deadline_s: float | None = None,
    ) -> Sightings:
        """Find where the thing in an example appears, best first. A useless example raises PictureError.

        The example is a picture's path or bytes or, with `at_s`, a stored video. `box` takes a part of it.
        With no deadline, the same stored videos give the same answer.
        """
        deadline = math.inf if deadline_s is None else time.monotonic() + deadline_s
        scope = self._scope(videos, uploaders, since, before)
        found = self._services.searcher.search(self._picture(example, at_s), box, scope, top, deadline)
        if not isinstance(example, bytes):
            typed = identifiers.as_text(os.fspath(example))
            found.query = typed if at_s is None else identifiers.moment_name(typed, at_s)
        return found

    def search_words(
        self,
        words: str,
        *,
        top: int = 100,
        videos: Sequence[str] = (),
        uploaders: Sequence[str] = (),
        since: datetime | None = None,
        before: datetime | None = None,
        deadline_s: float | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Sightings:
        """Rank the videos by how well a keyframe fits a description in English.

        The first use of words reads every earlier upload. `progress` is given the share that is read.
        """
        deadline = math.inf if deadline_s is None else time.monotonic() + deadline_s
        scope = self._scope(videos, uploaders, since, before)
        return self._services.word_searcher.search(words, scope, top, deadline, progress)

    def preview(self, words: str, progress: Callable[[float], None] | None = None) -> Preview:
        """Show what a description would flag as an entry, and change no verdict."""
        return self._services.word_searcher.preview(words, progress=progress)

    def read_picture(self, path: StrPath) -> bytes:
        """Read a picture's file for `examples.add`. Raises PictureError."""
        return self._picture(path, None)

    def example(
        self, example: StrPath | bytes, *, box: "Box | None" = None, at_s: float | None = None
    ) -> "Picture":
        """Return the pixels that `search` would look for, in BGR order."""
        from resight.vision.instance_search.example_files import read_picture

        return read_picture(self._picture(example, at_s), self.settings.search.example, box)

    def bank_files(
        self,
        bank: str,
        paths: StrPath | Iterable[StrPath],
        label: Label | None = None,
        *,
        box: "Box | None" = None,
        sound: bool = False,
        progress: Progress | None = None,
    ) -> list[Addition]:
        """Add videos, pictures, sounds and folders to a bank, and check the earlier uploads against them.

        A bad file fails alone and raises nothing. `box` takes a part of each picture, and `sound` takes each
        video's sound in place of its footage.
        """
        return BulkAdder(self.banks, bank, label or Label(), progress).files(_paths(paths), box, sound)

    def bank_stored(
        self,
        bank: str,
        video_ids: Sequence[str],
        label: Label | None = None,
        *,
        object_id: str | None = None,
        at_s: float | None = None,
        box: "Box | None" = None,
        sound: bool = False,
        progress: Progress | None = None,
    ) -> list[Addition]:
        """Add stored videos to a bank, or their sound, a major object of one, or what one shows at a time."""
        adder = BulkAdder(self.banks, bank, label or Label(), progress)
        return adder.stored(self._stores.catalog, _listed(video_ids), object_id, at_s, box, sound)

    def import_hashes(
        self,
        bank: str,
        paths: StrPath | Iterable[StrPath],
        label: Label | None = None,
        *,
        prune: bool = False,
        progress: Progress | None = None,
    ) -> list[Addition]:
        """Add lists of hashes, or folders of them, to a bank, and check the earlier uploads against them.

        A bad line or list raises nothing. `prune` removes the bank's hashes that none of the lists holds.
        """
        return self.banks.hash_lists.import_paths(bank, _paths(paths), label or Label(), prune, progress)

    def export_hashes(self, bank: str) -> Iterator[ListedHash]:
        """Yield the hashes that a bank has imported, and those of its pictures and videos."""
        return self.banks.hash_lists.every(bank)

    def bank_texts(
        self, bank: str, texts: Sequence[str], label: Label | None = None, *, progress: Progress | None = None
    ) -> list[Addition]:
        """Add phrases, domains or addresses to a bank, to be found on the screen or in a QR code."""
        return BulkAdder(self.banks, bank, label or Label(), progress).texts(_listed(texts))

    def bank_words(
        self,
        bank: str,
        words: str | Sequence[str],
        label: Label | None = None,
        *,
        progress: Progress | None = None,
    ) -> list[Addition]:
        """Add descriptions in English to a bank, and check the earlier uploads against them."""
        return BulkAdder(self.banks, bank, label or Label(), progress).descriptions(_listed(words))

    def bank_classifier(
        self, bank: str, choice: Classifier, label: Label | None = None, *, progress: Progress | None = None
    ) -> list[Addition]:
        """Add one label of an image classifier to a bank, and check the earlier uploads against it."""
        return BulkAdder(self.banks, bank, label or Label(), progress).classifier(choice)

    def history(self, video_id: str) -> Iterator[AuditRecord]:
        """Yield the audit's records about a video, oldest first. A deleted video is found by its id."""
        with suppress(UnknownVideoError):
            video_id = self.id_of(video_id)
        return self.audit.records(video_id=identifiers.checked_id(identifiers.as_text(video_id)))

    def delete(self, video_id: str) -> Outcome:
        """Erase a video's results, keyframes, vectors and matches. Its file is left alone."""
        try:
            record = self._find(video_id)
            request = Upload(video_id=record.video_id, delete=True, revision=revisions.next_revision(record))
            revisions.delete(self._stores.catalog, request, self.actor)
        finally:
            self._stores.sweep()  # for an unknown id too: it may be a deletion that was cut short
        self.banks.settle_learning()
        return Outcome(video_id=record.video_id, status=STATUS_DELETED)

    def expire(
        self,
        days: float | None = None,
        *,
        dry_run: bool = False,
        progress: Callable[[Outcome], None] | None = None,
    ) -> int:
        """Erase the videos that arrived more than `days` ago, by default `retention.days`, and count them.

        `progress` is given each one's outcome. A dry run erases nothing, and gives their present statuses.
        """
        days = self.settings.retention.days if days is None else days
        count = retention.expire(self._stores, days, self.actor, dry_run, progress)
        if not dry_run:
            self.banks.settle_learning()
        return count

    def dismiss(self, video_id: str, other_video_id: str) -> int:
        """Retract the object matches and the copy between two videos for good, and count them."""
        return dismiss_matches(
            self._stores.catalog,
            self._find(video_id).video_id,
            self._find(other_video_id).video_id,
            self.actor,
        )

    def purge_faces(self) -> None:
        """Erase every face vector, of whatever model."""
        retention.purge_faces(self._stores)

    def reindex(
        self,
        *,
        from_scratch: bool = False,
        rematch: bool = False,
        progress: Callable[[str, int], None] | None = None,
    ) -> None:
        """Rebuild the index from the catalog and the blobs, going on from where an earlier call stopped.

        Videos of another model than the settings' are embedded and matched again. `rematch` matches every
        video again, and `from_scratch` drops the collections first. `progress` is given the step, and how
        much it has done.
        """
        from resight.admin.reindex import reindex

        reindex(self.settings, self._stores, from_scratch, rematch, progress)

    def compact(self) -> list[str]:
        """Clear the bytes of what was deleted from Edge's and SQLite's files, while other processes work.

        Return the stores that were left alone, since they are on servers.
        """
        return compact(self.settings, self._stores)

    def render(self, video_id: str, output: StrPath, progress: Callable[[float], None] | None = None) -> None:
        """Write the video as an MP4, with its boxes drawn on and its major objects labelled.

        `progress` is given the share that is done.
        """
        from resight.rendering.annotated_video import render

        record = self._find(video_id)
        render(
            self.show(record.video_id), record, Path(output), self.settings, self._stores.catalog, progress
        )

    def contact_sheet(self, video_ids: Iterable[str], output: StrPath) -> None:
        """Write a picture of the videos' best matches, each a pair of objects side by side."""
        from resight.rendering.sheets import write_contact_sheet

        write_contact_sheet([self.matches(video_id) for video_id in video_ids], Path(output), self._stores)

    def copies_sheet(self, groups: Iterable[CopyGroup], output: StrPath) -> None:
        """Write a picture of the groups' first copies, each a pair of aligned frames."""
        from resight.rendering.sheets import write_copies_sheet

        write_copies_sheet(groups, Path(output), self._stores)

    def sightings_sheet(
        self, searches: Sequence[tuple["Picture | None", Sightings]], output: StrPath
    ) -> None:
        """Write a picture of each example, or None for words, beside its best hits."""
        from resight.rendering.sheets import write_sightings_sheet

        write_sightings_sheet(searches, Path(output), self._stores)

    def close(self) -> None:
        if "_ingester" in vars(self):
            self._ingester.close()
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _ingester(self) -> "FileIngester":
        from resight.submissions.ingest import FileIngester  # slow to import

        return FileIngester(self.settings, self._stores, self._stages)

    def _find(self, video_id: str) -> videos.Record:
        return find_record(self._stores.catalog, video_id)

    def _scope(
        self, videos: Sequence[str], uploaders: Sequence[str], since: datetime | None, before: datetime | None
    ) -> Scope:
        video_ids = [self._find(video_id).video_id for video_id in _listed(videos)]
        return Scope(video_ids, [identifiers.as_text(each) for each in _listed(uploaders)], since, before)

    def _picture(self, example: StrPath | bytes, at_s: float | None) -> bytes:
        if isinstance(example, bytes):
            return example
        if at_s is None:
            return self._services.searcher.read_file(Path(example))
        return self._services.searcher.read_moment(self._find(os.fspath(example)).video_id, at_s)


def _paths(paths: StrPath | Iterable[StrPath]) -> Iterator[Path]:
    return map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths)


def _listed(ids: Sequence[str]) -> Sequence[str]:
    return [ids] if isinstance(ids, str) else ids
