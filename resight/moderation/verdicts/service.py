"""Verdicts, the review queue, and decisions."""

from collections.abc import Collection, Iterator
from datetime import UTC

from resight import paging
from resight.errors import ConflictError, UnknownVideoError
from resight.identifiers import checked_id
from resight.moderation.banks import entries
from resight.moderation.texts import MAX_NOTE, action_word, checked_action, checked_actor, checked_text
from resight.moderation.verdicts import cases, decisions
from resight.moderation.verdicts.cases import Place, View
from resight.storage.catalog import Catalog, videos
from resight.v1.moderation_pb2 import Verdict


class Verdicts:
    """Safe to share between threads. Every call may block. A pending video's verdict has no action."""

    def __init__(self, catalog: Catalog, actor: str = "") -> None:
        self._catalog, self._actor = catalog, actor

    def get(self, video_id: str) -> Verdict:
        if (verdict := cases.of_video(self._catalog, checked_id(video_id))) is None:
            raise videos.unknown_video(video_id)
        return verdict

    def of_videos(self, video_ids: Collection[str]) -> dict[str, Verdict]:
        """Less those that are unknown."""
        return {verdict.video_id: verdict for verdict in cases.of_videos(self._catalog, video_ids)}

    def every(self) -> Iterator[Verdict]:
        """In order of id."""
        return cases.every(self._catalog)

    def page(self, view: View | None = None, token: str = "", size: int = 0) -> tuple[list[Verdict], str]:
        """Some verdicts of a view, or of every video by id, and the next page's token if there is one."""
        size = paging.size_of(size)
        after = Place(*paging.read_token(token, float, str)) if token else None
        if view:
            placed = cases.in_view(self._catalog, view, after, size + 1)
        else:
            by_id = cases.page(self._catalog, after.video_id if after else "", size + 1)
            placed = [(Place(0.0, verdict.video_id), verdict) for verdict in by_id]
        page = list(paging.fitting([verdict for _, verdict in placed[:size]]))
        if len(page) == len(placed):
            return page, ""
        last, _ = placed[len(page) - 1]
        return page, paging.write_token(last.at, last.video_id)

    def backlog(self, most: int | None = None) -> tuple[int, float | None]:
        """How many videos await review, counting no further than `most`, and since when, in epoch seconds."""
        return cases.backlog(self._catalog, most)

    def held_entries(self) -> int:
        """The rest of the review queue: see `Banks.held`."""
        return entries.count_suspended(self._catalog)

    def decide(
        self, video_id: str, action: str, note: str = "", version: int = 0, *, actor: str = ""
    ) -> Verdict:
        """Allow or block a video: `action` is "allow" or "block".

        Raises OvertakenError if the verdict has another version or, with none given, if a moderator chose it.
        """
        chosen = checked_action(action, "a decision's action", ("allow", "block"))
        note, actor = checked_text(note, "the note", MAX_NOTE), checked_actor(actor or self._actor)
        made, verdict = decisions.decide(self._catalog, actor, checked_id(video_id), chosen, note, version)
        if verdict is None:
            raise UnknownVideoError(
                f"the video {video_id} has been deleted, or never existed: nothing was decided"
            )
        if not made:
            raise ConflictError(f"{_news(verdict)}, so nothing was changed")
        return verdict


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
