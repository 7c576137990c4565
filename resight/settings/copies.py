"""Settings of the search for copies."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from resight.settings.base import Group


class CandidateSettings(Group):
    """These bound the work for each stretch of an upload, whatever the collection holds."""

    stretch_s: PositiveFloat = 5.0
    """This much video is looked up at once. Longer makes fewer queries, in which a short excerpt is lost."""
    max_a_moment: PositiveInt = 8
    """One moment of an upload is found in at most this many videos. More lists more, and aligns each."""
    max_a_group: PositiveInt = 6
    """At most this many of those videos are in one group of copies, beside its earliest. More leaves
    fewer places for other groups."""


class AlignmentSettings(Group):
    """How two videos are aligned in time."""

    max_speed: float = Field(default=2.0, ge=1)
    """A copy may run this many times faster or slower. Higher takes longer to search."""


class DiscountSettings(Group):
    """When shared footage does not make two videos copies."""

    whole_coverage: float = Field(default=0.7, ge=0, le=1)
    """A copy that covers this share of either video is never discounted. Lower lets long intros through."""
    max_bumper_s: NonNegativeFloat = 20.0
    """An intro or end card may last this long. Higher misses excerpts of whole opening or closing shots."""
    common_carriers: PositiveInt = 4
    """Footage that this many unrelated videos carry makes no copy. Lower misses much-quoted excerpts."""


class GroupSettings(Group):
    """What a video records when it arrives."""

    copies_per_video: PositiveInt = 500
    """A video records at most this many copies, groups' earliest videos first. More grows the catalog."""


class CopySettings(Group):
    """Finding, discounting and grouping copies."""

    candidates: CandidateSettings = CandidateSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    discounts: DiscountSettings = DiscountSettings()
    groups: GroupSettings = GroupSettings()
