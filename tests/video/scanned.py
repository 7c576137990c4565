"""Scans a file in this process, and says what its keyframes show."""

from dataclasses import dataclass

import cv2
import numpy as np

from resight.settings.video import Limits, VideoSettings
from resight.video.results import PIECE_LENGTH, Summary, strip_length
from resight.video.scan import scan
from tests.clips import photo

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket")


@dataclass
class Scanned:
    summary: Summary
    pictures: list[list[np.ndarray]]
    """Each rendition's keyframes, in RGB."""

    @property
    def names(self):
        return [each.name for each in self.summary.renditions]

    @property
    def photos(self):
        """For each rendition, the photos that it shows, in order."""
        return [" ".join(dict.fromkeys(map(photo_in, own))) for own in self.pictures]


def scanned(path, **limits):
    """Also checks what later stages rely on: that shots, keyframes and strip agree."""
    keyframes, pieces = [], []
    summary = scan(path, VideoSettings(limits=Limits(**limits)), 1, keyframes.append, pieces.append)
    assert {each.shot for each in keyframes} == set(range(len(summary.shots)))
    assert all(
        summary.shots[each.shot].start_s <= each.time_s < summary.shots[each.shot].end_s for each in keyframes
    )
    assert len(pieces) == -(-strip_length(summary.duration_s) // PIECE_LENGTH)
    pictures = [
        [
            cv2.imdecode(np.frombuffer(each.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            for each in keyframes
            if rendition.start_s <= each.time_s < rendition.end_s
        ]
        for rendition in summary.renditions
    ]
    return Scanned(summary, pictures)


def photo_in(picture):
    size = (32, 18)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return next((name for name in PHOTOS if cv2.PSNR(small, photo(name, size)) > 20), "other")
