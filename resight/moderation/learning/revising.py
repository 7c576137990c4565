"""Brings a description's evidence into line with what it has learnt."""

from resight.moderation.screening import Screening
from resight.moderation.signals import Tick
from resight.moderation.signals.descriptions import DescriptionSignal
from resight.moderation.verdicts import evidence, issuing
from resight.storage.catalog import Catalog
from resight.v1.moderation_pb2 import KIND_DESCRIPTION


def revise(entry_id: str, screening: Screening, catalog: Catalog, tick: Tick) -> None:
    """Flag the videos that now match, and release those that no longer do, unless a moderator has decided.

    Evidence that stands keeps its score. A new score would be a new version of every open case, and would
    void the decisions that colleagues are making.
    """
    signal = screening.signal(KIND_DESCRIPTION)
    assert isinstance(signal, DescriptionSignal)
    if (scorer := signal.scorers().get(entry_id)) is None:
        return
    flagged = set(evidence.videos_of(catalog, entry_id))
    for video_id in sorted(flagged | signal.videos_matching(scorer, tick)):
        tick(0)
        match = signal.match_in(video_id, entry_id, scorer)
        if match and video_id not in flagged:
            screening.record(video_id, match.revision, [match.evidence], unless_decided=True)
        elif video_id in flagged and not match:
            issuing.withdraw_unless_decided(catalog, video_id, entry_id)
