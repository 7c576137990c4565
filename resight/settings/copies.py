"""Settings of the search for copies."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from resight.settings.base import Group
from resight.settings.video import Share


class CandidateSettings(Group):
    """These bound the work for each stretch of an upload, whatever the collection holds."""

    stretch_s: PositiveFloat = 5.0
    """Video that is looked up at once. Longer makes fewer queries, in which a short excerpt is lost."""
    query_points: PositiveInt = 600
    """A keyframe's strongest points that join a query. More finds smaller insets, and slows the index."""
    turned_points: PositiveInt = 150
    """The same in a query for turned copies, where each point costs seven times as much."""
    hits: PositiveInt = 8
    """Candidates taken from a query. More finds copies behind look-alikes, and reads more features."""
    rare_hits: PositiveInt = 3
    """The same from a query for turned copies, or by sketches."""
    max_alignments: PositiveInt = 10
    """Guesses checked against the strips, in a round of queries. More finds more copies, and takes longer."""
    crowd: PositiveInt = 4
    """After aligning so many videos, ask again without their words. Lower makes more queries."""
    max_a_moment: PositiveInt = 8
    """Videos in which one moment of the upload is found. More lists more copies, and follows each."""
    max_a_group: PositiveInt = 6
    """The same among videos known to be copies of each other, beside their earliest."""
    min_points: int = Field(default=7, ge=4)
    """Points that two keyframes must share, in one geometry. Fewer spends alignments on chance."""
    min_sketch_likeness: Share = 0.85
    """The correlation that two sketches must reach. Lower spends alignments on chance."""


class AlignmentSettings(Group):
    """Likeness and motion are correlations between two strips, once they are laid over each other."""

    max_speed: float = Field(default=2.0, ge=1)
    """How much faster or slower a copy may run. Higher takes longer to search."""
    max_banked_speed: float = Field(default=4.0, ge=1)
    """The same for a copy of a banked video."""
    min_overlap: Share = 0.3
    """Share of one of the two pictures that the other must show. Lower lets a shared logo pass for a copy."""
    min_likeness: Share = 0.4
    """Of footage that moves. Lower allows larger stickers, and takes a pasted subject for a copy."""
    min_still_likeness: Share = 0.975
    """Of footage in which only the camera moves. Lower takes two photos of one thing for one."""
    min_motion: Share = 0.5
    """Of what moves, the camera apart. Lower takes two takes from one camera for one."""
    min_doubtful_motion: Share = 0.72
    """The same for a brief segment, one at half or double speed, or one beside another take of its scene."""
    min_moving_s: PositiveFloat = 0.45
    """Agreeing motion that proves a copy. Lower finds shorter excerpts, and chance agreements."""
    max_gap_s: PositiveFloat = 0.75
    """Disagreement that a segment bridges. Higher passes over longer effects, and inserted shots."""


class DiscountSettings(Group):
    """When shared footage does not make two videos copies."""

    whole_coverage: Share = 0.7
    """A copy that covers this much of either video is never discounted. Lower lets long intros through."""
    max_bumper_s: NonNegativeFloat = 20.0
    """The longest intro or end card. Higher misses excerpts of whole opening or closing shots."""
    common_carriers: PositiveInt = 4
    """Footage that so many unrelated videos carry is common. Lower misses much-quoted excerpts."""
    min_rare_s: PositiveFloat = 1.0
    """What a copy must hold beside common footage."""


class GroupSettings(Group):
    """What a video records when it arrives, and which groups are sought by name."""

    copies_per_video: PositiveInt = 500
    """The most that it records, groups' earliest videos first. It bounds the catalog's growth."""
    twins: PositiveInt = 5
    """The latest videos with the same bytes that it records, beside the earliest. More outlast deletions."""
    viral_videos: PositiveInt = 20
    viral_share: Share = 0.1
    """A group of `viral_videos` with this share of the index gets queries of its own. Lower makes more."""
    viral_refresh_s: NonNegativeFloat = 60.0
    """How long a matcher keeps its list of such groups. Lower counts the catalog's chunks more often."""


class CopySettings(Group):
    candidates: CandidateSettings = CandidateSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    discounts: DiscountSettings = DiscountSettings()
    groups: GroupSettings = GroupSettings()
