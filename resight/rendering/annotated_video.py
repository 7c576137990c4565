"""Draws a video's boxes on it, and the labels and ids of its major objects."""

import colorsys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from resight.errors import ResightError
from resight.rendering.output import write_mp4
from resight.settings import Settings
from resight.storage import files
from resight.storage.catalog import Catalog, videos
from resight.v1.analysis_pb2 import Object, Tracklet
from resight.v1.video_pb2 import Video
from resight.video.frames import Frames
from resight.video.picture import Display, Pixels

LONG_SIDE = 1920
GRACE_S = 0.001
"""This covers the rounding of times at a tracklet's ends."""
GOLDEN_RATIO = 0.618
"""Steps of this much round the colour wheel keep any few colours far apart."""


def render(
    video: Video,
    record: videos.Record,
    output: Path,
    settings: Settings,
    catalog: Catalog,
    progress: Callable[[float], None] | None,
) -> None:
    if not video.shots:
        raise ResightError(f"{video.video_id} has no results to draw: {video.error or 'it is pending'}")
    source = files.path_of(record.uri)
    if not files.still_holds(record.uri, record.fingerprint, settings.video.limits.max_bytes):
        raise ResightError(f"{source} is gone or has changed; if it has moved, ingest it where it is now")
    if videos.records_at(catalog, files.uri_of(output)) or (output.exists() and output.samefile(source)):
        raise ResightError(f"{output} is the file of an ingested video, and is not overwritten")

    def drawn() -> Iterator[tuple[float, Pixels]]:
        painter = BoxPainter(video.objects)
        size = Display.of_size(video.width, video.height).size(LONG_SIDE)
        for frame in Frames(source, settings.video.limits, threads=settings.inference.cores):
            picture = frame.bgr(LONG_SIDE).copy()
            painter.draw(picture, frame.time_s)
            yield frame.time_s, _fitted(picture, size)
            if progress:
                progress(min(1, frame.time_s / video.shots[-1].end_s))

    write_mp4(output, drawn())


def _fitted(picture: Pixels, size: tuple[int, int]) -> Pixels:
    """Put a picture of another shape between black bars."""
    if picture.shape[1::-1] == size:
        return picture
    return np.asarray(ImageOps.pad(Image.fromarray(picture), size))


class BoxPainter:
    """Draws on frames that come in order of time, and looks only at the tracklets on screen."""

    def __init__(self, objects: Sequence[Object]) -> None:
        marks = [
            _Mark(found, tracklet, hue=number * GOLDEN_RATIO % 1)
            for number, found in enumerate(objects)
            for tracklet in found.tracklets
        ]
        self._to_come = sorted(marks, key=lambda mark: mark.times_s[0], reverse=True)
        self._on_screen: list[_Mark] = []

    def draw(self, picture: Pixels, time_s: float) -> None:
        while self._to_come and self._to_come[-1].times_s[0] <= time_s + GRACE_S:
            self._on_screen.append(self._to_come.pop())
        self._on_screen = [mark for mark in self._on_screen if mark.times_s[-1] >= time_s - GRACE_S]
        for mark in self._on_screen:
            mark.draw(picture, time_s)


class _Mark:
    def __init__(self, found: Object, tracklet: Tracklet, hue: float) -> None:
        self.times_s = np.array([box.time_s for box in tracklet.boxes])
        self._edges = np.array(
            [(box.x, box.y, box.x + box.w, box.y + box.h) for box in tracklet.boxes]
        ).T.copy()
        self._caption = f"{found.label} {found.object_id}" if found.major else ""
        self._colour = [255 * share for share in colorsys.hsv_to_rgb(hue, 0.55, 1)]
        self._weight = 3 if found.major else 1

    def draw(self, picture: Pixels, time_s: float) -> None:
        height, width = picture.shape[:2]
        left, top, right, bottom = (
            round(float(np.interp(time_s, self.times_s, edge)) * (side - 1))
            for edge, side in zip(self._edges, (width, height) * 2, strict=True)
        )
        scale = max(1, max(width, height) / 960)
        cv2.rectangle(picture, (left, top), (right, bottom), self._colour, round(self._weight * scale))
        if not self._caption:  # in a crowd, a label on every box would bury the picture
            return

        font, size, margin = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * scale, round(3 * scale)
        (text_width, text_height), _ = cv2.getTextSize(self._caption, font, size, 1)
        left = max(0, min(left, width - text_width - 2 * margin))
        corner = (left + text_width + 2 * margin, top + text_height + 2 * margin)
        cv2.rectangle(picture, (left, top), corner, self._colour, cv2.FILLED)
        origin = (left + margin, top + text_height)
        cv2.putText(picture, self._caption, origin, font, size, (0, 0, 0), 1, cv2.LINE_AA)
