"""Settings of re-identification: which objects are major, how they are described, and when they match."""

import hashlib

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from resight.settings.base import Group

Weights = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
"""Of the embedder's summary, the pooled foreground and the colours."""


class MajorSettings(Group):
    a_shot: PositiveInt = 3
    """The most major objects in one shot."""
    candidates_a_shot: PositiveInt = 4
    """How many of a shot's tracklets are embedded, and so can be grouped or major. Each costs a crop."""
    glimpse_s: float = 0.6
    candidates_a_glimpse: PositiveInt = 3
    """The same for a moving shot briefer than `glimpse_s`. More costs the most amid rapid cuts."""
    least_size: float = 0.01
    """The share of the picture below which nothing is major."""
    least_score: float = 0.72
    """The detector's mean score below which only a shot's largest tracklet can be major."""
    least_share: float = 0.15
    """Of the duration × size of the shot's leading tracklet. Lower admits more bystanders."""
    large: float = 0.06
    """With nothing this large near the centre of a shot, its scene is a major object."""


class ViewSettings(Group):
    a_tracklet: PositiveInt = 3
    """The most crops embedded for one tracklet."""
    leader_gap_s: PositiveFloat = 1.0
    """A shot's most prominent tracklet gets another view for each such span. Lower costs more crops."""
    gap_s: PositiveFloat = 4.0
    """The same for the other tracklets."""
    an_object: PositiveInt = 3
    """The most looks indexed for one object, its mean among them. Each is a point in the index."""
    distinct_similarity: float = 0.88
    """A view is indexed only if it is less like the others than this."""


class AppearanceSettings(Group):
    margin: NonNegativeFloat = 0.08
    """Cropped around a box, to learn its background from. Zero leaves only a preference for the centre."""
    standing_aspect: float = Field(default=0.625, ge=0.5, le=1)
    """A person's crop that is narrower is stretched to this, and any other to a square, which costs more."""
    stripes: int = Field(default=4, ge=1, le=7)
    """Of a person. More tells clothes apart better, and forgives less change of pose."""
    points: NonNegativeInt = 400
    """Local features kept of a thing or a scene, at 42 bytes each."""


class GroupingSettings(Group):
    weights: Weights = (1, 2, 0.3)
    """Colours count little, since one video's shots are often filtered differently."""
    link_similarity: float = 0.6
    """The likeness from which a tracklet joins an object. Lower joins more views, and more strangers."""
    person_link_similarity: float = 0.66
    """The same for people, who all look somewhat alike."""
    update_query_set: bool = True
    """Let an object's later tracklets stand for it too, so that its look may change step by step."""
    update_margin: float = 0.2
    """The paper's delta: how much nearer to its object than to the rest a tracklet must be for that."""


class KindSettings(Group):
    weights: Weights = (1, 2, 1)
    radius: PositiveFloat = 0.22
    """The distance, one minus similarity, at which a match scores one half. Larger is less precise."""


class PersonSettings(KindSettings):
    weights: Weights = (0.5, 2, 1)
    radius: PositiveFloat = 0.12


class ThingSettings(KindSettings):
    weights: Weights = (0.5, 2, 1)


class SceneSettings(KindSettings):
    weights: Weights = (2, 2, 0.5)
    radius: PositiveFloat = 0.24


class ScoringSettings(Group):
    person: PersonSettings = PersonSettings()
    animal: KindSettings = KindSettings()
    thing: ThingSettings = ThingSettings()
    scene: SceneSettings = SceneSettings()
    stripe_weight: float = Field(default=0.4, ge=0, le=1)
    """The share of the stripes in the likeness of two bodies."""
    face_weight: float = Field(default=0.85, ge=0, le=1)
    """The paper's lambda 2: the share of the faces, where both people show one."""
    face_radius: PositiveFloat = 0.54
    expansion_match: NonNegativeFloat = 0.8
    """The best candidate speaks for the object too if it is this near, in radii. Zero switches that off."""
    expansion_weight: float = Field(default=0.7, ge=0, le=1)
    """How much it counts. Higher finds more views, and drifts more."""
    background: NonNegativeInt = 14
    """How many near candidates show how common a look is. Zero switches that off."""
    plain_match: float = 0.7
    """Candidates nearer than this many radii are taken for the object itself, and not for background."""
    uncrowded: PositiveFloat = 1.8
    """A background nearer than this many radii shrinks the radius. Higher is stricter."""
    verified: NonNegativeInt = 20
    """How many of the best candidates get a geometric check, at about a millisecond each."""
    chance_points: int = Field(default=8, ge=4)
    """How many local features can agree by chance."""
    geometry_power: NonNegativeFloat = 0.25
    """How much more of them shorten a distance. Higher matches more packages of one brand."""
    steepness: PositiveFloat = 6
    """How quickly the score falls around the radius."""


class FaceSettings(Group):
    views: PositiveInt = 3
    """The most keyframes in which a person's face is sought."""
    min_score: float = 0.7
    min_eye_distance: float = 12
    """Pixels of a keyframe. Lower uses more faces, and confuses more."""
    max_turn: float = 0.6
    """How far the nose may be from between the eyes, in eye distances."""
    min_sharpness: float = 0.15
    """The spread of the face's Laplacian over that of its brightness."""
    same_track_similarity: float = 0.3
    """Faces of one object that are less alike than this are not averaged."""


class ReidSettings(Group):
    model: str = "facebook/dinov2-small"
    """A DINOv2 network (hub id or folder), or a convolutional one from timm."""
    side: int = Field(default=224, ge=112)
    """The pixels that a crop's height is scaled to."""
    confident_score: float = Field(default=0.5, gt=0, le=1)
    """The score from which a match is confident. Higher is more precise and finds fewer."""
    heads_id: str = ""
    """Names the trained heads. A model folder sets it."""
    major: MajorSettings = MajorSettings()
    views: ViewSettings = ViewSettings()
    looks: AppearanceSettings = AppearanceSettings()
    grouping: GroupingSettings = GroupingSettings()
    scoring: ScoringSettings = ScoringSettings()
    faces: FaceSettings = FaceSettings()

    @property
    def model_id(self) -> str:
        """Names all that a vector depends on. Vectors of different ids are never compared."""
        recipe = repr(
            (self.side, self.looks.standing_aspect, self.looks.margin, self.looks.stripes, self.heads_id)
        )
        return f"{self.model}#{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"


class TrainingSettings(Group):
    steps: PositiveInt = 400
    """For each head. The best step is kept, so more costs only time."""
    rank: PositiveInt = 32
    """Of a head's change to its input. Higher can learn more, and needs more identities."""
    learning_rate: PositiveFloat = 0.002
    margin: PositiveFloat = 0.25
    """Circle loss aims at similarities above one minus this for a match, and below this otherwise."""
    scale: PositiveFloat = 32
    """Circle loss's gamma. Higher attends more to the hardest pairs, and to wrong labels."""
    precision: float = Field(default=0.95, gt=0, le=1)
    """That the calibration gives `confident` matches."""
    seed: int = 0
