"""Reads all that a file could show, one rendition after another, on one clock."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from resight.errors import VideoError
from resight.video.contents import find_tracks
from resight.video.picture import Background, Compositor, Display, Frame
from resight.video.results import STRIP_RATE, Rendition
from resight.video.track import DecodeOptions, MediaTrack

if TYPE_CHECKING:
    from resight.settings.video import Limits


class Frames:
    """A file's frames, in order of time. Iterate once; the attributes are final after the last frame.

        for frame in Frames(path, limits):
            draw(frame.time_s, frame.bgr(long_side=1280))

    The main track comes first, and `renditions` says what follows it. Frames share a `display` until the
    rendition or the shape of the picture changes.

    Iterating raises VideoError if there is no frame, or if the main track passes a limit. Two options save
    time. Frames that no other depends on are left out while the rest stay within `max_gap_s`. Block edges
    are not smoothed if the long side is at least `rough_from` pixels.
    """

    def __init__(
        self,
        path: Path,
        limits: Limits,
        threads: int = 1,
        *,
        max_gap_s: float = 0,
        rough_from: int | None = None,
    ) -> None:
        self._path, self._limits = path, limits
        self._options = DecodeOptions(threads, max_gap_s, rough_from)
        self._seconds_at_size = defaultdict[tuple[int, int], float](float)
        self.renditions: list[Rendition] = []
        self.partial_cause: str | None = None

    @property
    def duration_s(self) -> float:
        """The length of all the renditions together."""
        return self.renditions[-1].end_s

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the first rendition, for most of its time."""
        return max(self._seconds_at_size, key=self._seconds_at_size.__getitem__)

    def __iter__(self) -> Iterator[Frame]:
        for number, track in enumerate(self._tracks()):
            try:
                yield from self._renditions_of(track)
            except VideoError as error:
                if number == 0:
                    raise
                track.partial_cause = str(error)
            if cause := track.partial_cause:
                self._note(f"{track.name} was not wholly examined: {cause}" if number else cause)
        if not self.renditions:
            raise VideoError(f"no frame could be decoded: {self.partial_cause or 'the video is empty'}")

    def _tracks(self) -> Iterator[MediaTrack]:
        limit = self._limits.max_tracks
        try:
            for number, track in enumerate(find_tracks(self._path, self._limits)):
                if number == limit:
                    self._note(f"the file has too many tracks or pictures (max_tracks is {limit})")
                    return
                yield track
        except VideoError as error:
            if not self.renditions:
                raise
            self._note(f"a part of the file was not examined: {error}")

    def _renditions_of(self, track: MediaTrack) -> Iterator[Frame]:
        compositor = Compositor()
        for background in compositor.backgrounds():
            yield from self._rendition(track, compositor, background)

    def _rendition(
        self, track: MediaTrack, compositor: Compositor, background: Background
    ) -> Iterator[Frame]:
        is_main = not self.renditions
        # Later renditions take whole thumbnails of the strip, so that none is mixed with another.
        start_s = 0.0 if is_main else _next_tick_s(self.duration_s)
        display: Display | None = None
        end_s = 0.0
        try:
            for frame in track.decode(self._options):
                if display is None or not display.can_show(frame.display):
                    display = frame.display
                end_s = frame.end_s
                if is_main:
                    self._seconds_at_size[frame.display.size()] += frame.end_s - frame.start_s
                opaque = compositor.lay(frame.decoded, display, background)
                yield Frame(round(start_s + frame.start_s, 6), opaque, display)
        finally:
            if display:
                name = f"{track.name}, {background.value}" if compositor.is_transparent else track.name
                end_s = round(end_s, 6) if is_main else start_s + _next_tick_s(end_s)
                self.renditions.append(Rendition(name, start_s, end_s, track.is_hidden))

    def _note(self, cause: str) -> None:
        self.partial_cause = self.partial_cause or cause


def _next_tick_s(time_s: float) -> float:
    return math.ceil(round(time_s * STRIP_RATE, 6)) / STRIP_RATE
