"""The service that looks verdicts up, and records reports and moderators' decisions."""

import time
from collections.abc import Collection, Iterator
from datetime import UTC

from resight import paging
from resight.errors import ConflictError, UnknownVideoError
from resight.identifiers import as_text, checked_id, unknown_video
from resight.moderation import policy
from resight.moderation.banks import bank_records, entries
from resight.moderation.learning import examples
from resight.moderation.texts import (
    MAX_NOTE,
    UNFILTERED,
    Filter,
    View,
    action_word,
    bank_name,
    checked_action,
    checked_actor,
    checked_source,
    checked_text,
    source_word,
)
from resight.moderation.verdicts import cases, issuing, reports
from resight.moderation.verdicts.cases import Place
from resight.storage.catalog import Catalog, audit
from resight.storage.catalog.schema import videos
from resight.storage.catalog.videos import lock
from resight.storage.messages import timestamp
from resight.v1.moderation_pb2 import ACTION_ALLOW, Action, Decision, Verdict
from resight.v1.report_pb2 import Report
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_UNSPECIFIED


class Verdicts:
    """Threads may share it, and every call may block. A pending video's verdict has no action."""

    def __init__(self, catalog: Catalog, actor: str = "") -> None:
        self._catalog, self._actor = catalog, actor

    def get(self, video_id: str) -> Verdict:
        if (verdict := cases.of_video(self._catalog, checked_id(video_id))) is None:
            raise unknown_video(video_id)
        return verdict

    def of_videos(self, video_ids: Collection[str]) -> dict[str, Verdict]:
        """Return the verdicts of some videos, leaving out those that are unknown."""
        return {verdict.video_id: verdict for verdict in cases.of_videos(self._catalog, video_ids)}

    def every(self) -> Iterator[Verdict]:
        """Yield every video's verdict, in order of id."""
        return cases.every(self._catalog)

    def page(
        self, view: View | None = None, token: str = "", size: int = 0, only: Filter = UNFILTERED
    ) -> tuple[list[Verdict], str]:
        """Return some verdicts of a view, or of every video by id, and the next page's token, if any."""
        size, only = paging.size_of(size), self.checked_filter(only)
        after = Place(*paging.read_token(token, float, str)) if token else None
        if view:
            placed = cases.in_view(self._catalog, view, only, after, size + 1)
        else:
            by_id = cases.page(self._catalog, after.video_id if after else "", size + 1, only)
            placed = [(Place(0.0, verdict.video_id), verdict) for verdict in by_id]
        page = list(paging.fitting([verdict for _, verdict in placed[:size]]))
        if len(page) == len(placed):
            return page, ""
        last, _ = placed[len(page) - 1]
        return page, paging.write_token(last.at, last.video_id)

    def checked_filter(self, typed: Filter) -> Filter:
        """Return a filter as the catalog spells it. A misspelt bank must not look like an empty queue."""
        if typed.bank:
            bank_records.action_of(self._catalog, typed.bank)
        return Filter(
            typed.bank and bank_name(typed.bank),
            typed.uploader_id and checked_id(typed.uploader_id, "uploader_id"),
            typed.reviewer and checked_id(typed.reviewer, "the reviewer"),
        )

    def backlog(self, most: int | None = None) -> tuple[int, float | None]:
        """Count the videos that await review, up to `most`, and say since when, in epoch seconds."""
        return cases.backlog(self._catalog, most)

    def held_entries(self) -> int:
        """Count the suspended entries, which are the rest of the review queue. `Banks.held` lists them."""
        return entries.count_suspended(self._catalog)

    def open_cases(self, most: int | None = None) -> int:
        """Count the whole review queue: its videos, up to `most`, and its suspended entries."""
        return self.backlog(most)[0] + self.held_entries()

    def decide(
        self, video_id: str, action: str, note: str = "", version: int = 0, *, actor: str = ""
    ) -> Verdict:
        """Allow or block a video: `action` is "allow" or "block".

        Raises ConflictError if the verdict has another version or, with none given, if a moderator chose it.
        """
        chosen = checked_action(action, "a decision's action", ("allow", "block"))
        note, actor = checked_text(note, "the note", MAX_NOTE), checked_actor(actor or self._actor)
        made, verdict = _record_decision(self._catalog, actor, checked_id(video_id), chosen, note, version)
        if verdict is None:
            raise UnknownVideoError(
                f"the video {video_id} has been deleted, or never existed: nothing was decided"
            )
        if not made:
            raise ConflictError(f"{_news(verdict)}, so nothing was changed")
        return verdict

    def report(
        self,
        video_id: str,
        reason: str,
        source: str = "viewer",
        *,
        reporter: str = "",
        score: float | None = None,
        report_id: str = "",
        actor: str = "",
    ) -> Verdict:
        """Put a video in the review queue on an outside finding: `source` is "viewer", "appeal" or "system".

        Repeats are counted on one case, except those with a `report_id` that has been counted.
        """
        report = Report(
            source=checked_source(source),
            reason=as_text(reason),
            reporter=as_text(reporter),
            score=score,
            report_id=as_text(report_id),
        )
        self.file_report(video_id, report, actor=actor)
        return self.get(video_id)

    def file_report(
        self, video_id: str, report: Report, *, may_be_early: bool = False, actor: str = ""
    ) -> None:
        """Record a report. One that `may_be_early` is kept for a video whose upload has yet to come."""
        video_id, report = checked_id(video_id), reports.checked(report)
        actor = checked_actor(actor or self._actor)
        with self._catalog.writing() as connection:
            record = lock(connection, {video_id}).get(video_id)
            status = record.status if record else STATUS_UNSPECIFIED
            if status == STATUS_DELETED or (status == STATUS_UNSPECIFIED and not may_be_early):
                raise unknown_video(video_id)
            if reports.add(connection, video_id, report):
                source = source_word(report.source)
                audit.add(connection, actor, "verdict.report", video_id, source=source, note=report.reason)
            if record:
                issuing.issue(connection, video_id)


def _news(verdict: Verdict) -> str:
    if not verdict.action:
        return f"{verdict.video_id} is pending, and has no verdict"
    if verdict.decided_by and not verdict.open:
        decision, at = verdict.decision, verdict.decision.decided_at.ToDatetime(UTC)
        return (
            f"{decision.moderator} has already decided {verdict.video_id}, "
            f"on {at:%Y-%m-%d at %H:%M:%S} UTC: "
            f"it is now {action_word(verdict.action)}, at version {verdict.version}"
        )
    return f"the verdict on {verdict.video_id} has changed since you saw it"


def _record_decision(
    catalog: Catalog, actor: str, video_id: str, action: Action.ValueType, note: str, version: int
) -> tuple[bool, Verdict | None]:
    """Record a decision. Return whether it was made, and the verdict as it then stands.

    It is made only on the version named or, with none, on a verdict that is in the review queue or
    that no moderator chose.
    """
    with catalog.writing() as connection:
        record = lock(connection, {video_id}).get(video_id)
        before = cases.read(connection, video_id)
        if record is None or before is None or record.status not in issuing.JUDGED:
            return False, before
        awaits = before.open or not before.decided_by
        if not (version == before.version if version else awaits):
            return False, before
        due, evidence = issuing.weigh(connection, record)
        shown = {each.entry_id for each in before.evidence if policy.counts(each)}
        # What an entry's job has yet to bring into the verdict was not before the moderator.
        unlisted = filter(policy.counts, evidence) if len(before.evidence) == policy.MAX_LISTED else ()
        set_aside = due.decision.entry_ids if action == ACTION_ALLOW else ()
        decision = Decision(
            action=action,
            moderator=actor,
            note=note,
            decided_at=timestamp(time.time()),
            entry_ids=sorted({*set_aside, *shown, *(each.entry_id for each in unlisted)}),
        )
        issuing.note_decision(connection, record, decision)
        examples.note_decision(connection, video_id, decision, before)
        # The verdict told the moderator that a replacement was not examined.
        connection.execute(videos.update().filter_by(video_id=video_id).values(outdated=None))
        details = {
            "was": action_word(before.action),
            "now": action_word(action),
            "entries": " ".join(decision.entry_ids),
        }
        audit.add(connection, actor, f"verdict.{action_word(action)}", video_id, note=note, **details)
        return True, issuing.issue(connection, video_id, chosen=action)
