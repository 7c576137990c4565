"""What the alignments of one pair of videos have shown so far."""

from collections.abc import Sequence

from resight.models.arrays import Array
from resight.settings.copies import AlignmentSettings
from resight.vision.copy_alignment.agreement import holds
from resight.vision.copy_alignment.alignment import Aligner
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.guesses import Guess
from resight.vision.copy_alignment.results import Segment
from resight.vision.copy_alignment.segments import cut_segments, shows_another_take


class Pair:
    def __init__(self, settings: AlignmentSettings) -> None:
        self._settings = settings
        self._compared: set[int] = set()
        self._are_two_takes = False

    def sharpen(self, upload: Footage, other: Footage, guess: Guess) -> Guess | None:
        """The guess with an exact warp, or None if the two pictures are unlike."""
        return Aligner(upload, other, self._settings, self._compared).sharpen(guess)

    def align(self, upload: Footage, other: Footage, sharpened: Guess) -> list[tuple[Segment, Array]]:
        """The segments that a guess leads to, each with its warp."""
        if not (track := Aligner(upload, other, self._settings, self._compared).align(sharpened)):
            return []
        self._compared.update(track.ticks[holds(track.agreement, self._settings)].tolist())
        self._are_two_takes |= shows_another_take(track, self._settings)
        return list(cut_segments(track, upload, other, self._settings))

    def is_proved_by(self, segments: Sequence[Segment]) -> bool:
        """Where one camera took both videos, a stretch in which nothing happens proves nothing."""
        return any(segment.moves or not self._are_two_takes for segment in segments)
