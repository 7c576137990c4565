"""Settings of re-identification: which objects are described, how, when they match, and its training.

A trained model folder holds every field of `looks` and `scoring`, so one that goes must be listed as retired.
"""

import hashlib

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from resight.settings.base import Group

Weights = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]

_RETIRED_SCORING = ("expansion_match", "expansion_weight", "uncrowded")


class MajorSettings(Group):
    candidates_per_shot: PositiveInt = 4
    """This many of a shot's tracklets are embedded, and so can be grouped or major. Each costs a crop."""
    short_shot_s: NonNegativeFloat = 0.7
    """A shot that is briefer than this counts as short. Higher saves time amid cuts, and misses more."""
    candidates_per_short_shot: PositiveInt = 1
    """This many of a short shot's tracklets are embedded. More costs the most amid rapid cuts."""
    min_prominence_share: float = Field(default=0.15, ge=0, le=1)
    """A candidate needs this share of the prominence of its shot's leader. Lower admits more bystanders."""


class ViewSettings(Group):
    per_tracklet: PositiveInt = 3
    """At most this many crops of one tracklet are embedded. More is steadier, and slower."""
    leader_gap_s: PositiveFloat = 1.0
    """A shot's most prominent tracklet gets another view for each such span. Lower costs more crops."""
    gap_s: PositiveFloat = 4.0
    """Any other tracklet gets another view for each such span. Lower costs more crops."""
    per_object: PositiveInt = 3
    """At most this many views of an object are indexed, its mean among them. Each takes room in the index."""


class AppearanceSettings(Group):
    margin: NonNegativeFloat = 0.08
    """This share is cropped around a box, to learn its background from. A change needs `resight reindex`."""
    standing_aspect: float = Field(default=0.625, ge=0.5, le=1)
    """A person's crop that is narrower is stretched to this aspect. A change needs `resight reindex`."""
    stripes: int = Field(default=4, ge=1, le=7)
    """A person is cut into this many stripes. More depends more on pose. A change needs `resight reindex`."""
    points: NonNegativeInt = 400
    """This many local features of a thing or a scene are kept for the geometric check, at 42 bytes each."""


class GroupingSettings(Group):
    update_query_set: bool = True
    """An object's later tracklets stand for it too. Without this, a gradual change splits it in two."""


class KindSettings(Group):
    weights: Weights = (1, 1, 1)
    """The embedder's summary, the pooled foreground and the colours count in these proportions."""
    radius: PositiveFloat = 0.22
    """At this distance, one minus similarity, a match scores one half. Larger finds more, less precisely."""


class PersonSettings(KindSettings):
    weights: Weights = (1.5, 1, 1)
    radius: PositiveFloat = 0.13


class AnimalSettings(KindSettings):
    radius: PositiveFloat = 0.21


class ThingSettings(KindSettings):
    weights: Weights = (0.5, 2, 2)


class SceneSettings(KindSettings):
    weights: Weights = (2, 2, 0.5)
    radius: PositiveFloat = 0.24


class ScoringSettings(Group):
    person: PersonSettings = PersonSettings()
    animal: AnimalSettings = AnimalSettings()
    thing: ThingSettings = ThingSettings()
    scene: SceneSettings = SceneSettings()
    stripe_weight: float = Field(default=0.4, ge=0, le=1)
    """Stripes have this share in the similarity of two people. Zero also leaves out their heads."""
    face_weight: float = Field(default=0.85, ge=0, le=1)
    """Faces have this share where both people show one (the paper's lambda 2). Lower trusts clothes."""
    face_radius: PositiveFloat = 0.54
    """This radius applies where both people show a face. Larger finds more, less precisely."""
    background: NonNegativeInt = 8
    """This many near neighbours scale the radius, as a common appearance proves less. Zero turns that off."""
    plain_match: NonNegativeFloat = 0.7
    """Any number of videos within this many radii count as the object itself. Lower is stricter."""
    verified: NonNegativeInt = 20
    """This many of the best candidates get a geometric check, at about a millisecond each."""
    chance_points: int = Field(default=8, ge=4)
    """A geometric check needs this many inliers, since fewer occur by chance. Lower admits more accidents."""
    geometry_power: NonNegativeFloat = 0.4
    """Further inliers shorten a distance by this power. Higher matches more packages of one brand."""
    steepness: PositiveFloat = 6
    """The score falls with this power of the distance. Higher moves scores towards zero and one."""

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if name not in _RETIRED_SCORING}


class ReidSettings(Group):
    model: str = Field(default="facebook/dinov2-small", min_length=1)
    """The embedder is this DINOv2, or convolutional network of timm. A change needs `resight reindex`."""
    side: int = Field(default=224, ge=112)
    """A crop is scaled to this height in pixels. More is slower, and a change needs `resight reindex`."""
    confident_score: float = Field(default=0.5, gt=0, le=1)
    """A match is confident from this score. Higher is more precise, and finds fewer."""
    heads_id: str = ""
    """This names the trained heads within the model id. A model folder sets it, and nothing else should."""
    major: MajorSettings = MajorSettings()
    views: ViewSettings = ViewSettings()
    looks: AppearanceSettings = AppearanceSettings()
    grouping: GroupingSettings = GroupingSettings()
    scoring: ScoringSettings = ScoringSettings()

    @property
    def model_id(self) -> str:
        """This id names all that a vector depends on. Vectors of different ids are never compared."""
        recipe = repr(
            (self.side, self.looks.standing_aspect, self.looks.margin, self.looks.stripes, self.heads_id)
        )
        return f"{self.model}#{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"


class MatchingSettings(Group):
    candidates: PositiveInt = 50
    """Each major object is scored against this many neighbours. More finds more matches, and is slower."""
    places_a_group: PositiveInt = 20
    """One group of copies may take at most this many of those places. Fewer leaves more for other footage."""
    matches_per_video: PositiveInt = 500
    """A video records at most this many matches when it arrives. More lets the catalog grow faster."""


class TrainingSettings(Group):
    steps: PositiveInt = 400
    """Each head is fitted for this many steps. The best step is kept, so more costs only time."""
    learning_rate: PositiveFloat = 0.002
    """The optimiser takes steps of this size. Higher learns sooner, and may overshoot."""
    precision: float = Field(default=0.95, gt=0, le=1)
    """Calibration gives confident matches this precision. Higher finds fewer."""
    seed: int = 0
    """This seeds the split of the instances and the fitting. Another seed shows how noisy the figures are."""
