"""What is known of one object while its shot is being read."""

from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.vision.detection.boxes import clipped


@dataclass(eq=False)
class Track:
    boxes: dict[int, Array]
    """By the keyframe's position in the shot."""
    scores: list[float]
    credible: int
    """How many of its detections could have started a track."""
    classes: Array
    """The sum of its detections' class probabilities."""
    colours: Array
    """The sum of its detections' colours."""
    appearance: Array
    """The sum of its detections' CPSN cells."""

    def absorb(self, other: "Track") -> None:
        self.boxes |= other.boxes
        self.scores += other.scores
        self.credible += other.credible
        self.classes = self.classes + other.classes
        self.colours = self.colours + other.colours
        self.appearance = self.appearance + other.appearance

    def path(self, keyframe_times_s: Array) -> tuple[Array, Array]:
        """Times and boxes. It came and went somewhere between two keyframes: halfway is the best guess."""
        numbers = sorted(self.boxes)
        times_s, boxes = list(keyframe_times_s[numbers]), [self.boxes[number] for number in numbers]
        for end, inner, beyond in ((0, 1, numbers[0] - 1), (-1, -2, numbers[-1] + 1)):
            if 0 <= beyond < len(keyframe_times_s):
                step_s = (keyframe_times_s[beyond] - times_s[end]) / 2
                box = boxes[end].copy()
                if len(numbers) > 1:
                    change = boxes[end] - boxes[inner]
                    box[:2] += (change[:2] + change[2:] / 2) * min(
                        step_s / (times_s[end] - times_s[inner]), 0.5
                    )
                place = len(boxes) if end else 0
                times_s.insert(place, times_s[end] + step_s)
                boxes.insert(place, box)
        return np.array(times_s), clipped(np.array(boxes))
