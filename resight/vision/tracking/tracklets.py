"""A tracklet holds one object's boxes within one shot."""

from dataclasses import dataclass

from resight.models.arrays import Array
from resight.vision.detection.boxes import area


@dataclass(frozen=True, eq=False)
class Tracklet:
    shot: int
    label: str
    score: float
    times_s: Array
    boxes: Array
    is_doubtful: bool = False
    """The detector is unsure of its label."""
    track: int | None = None
    """Tracklets that share this number are one object, which was followed over a doubtful cut."""

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0])

    @property
    def size(self) -> float:
        """This is the mean share of the picture that it covers."""
        return float(area(self.boxes).mean())

    def coincides(self, other: "Tracklet") -> bool:
        """Tell whether both are on screen at some moment."""
        overlaps = self.times_s[0] <= other.times_s[-1] and other.times_s[0] <= self.times_s[-1]
        return bool(self.shot == other.shot and overlaps)
