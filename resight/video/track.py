"""A track is one run of frames in a file, whichever library decodes it, with a clock of its own."""

import math
from abc import ABC, abstractmethod
from bisect import bisect, insort
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from av.video.frame import VideoFrame

from resight.video.picture import Display

DEFAULT_FRAME_S = 1 / 25
MAX_BROADCAST_GAP_S = 10.0
"""In a format whose clock may be reset, a longer gap between frames is such a reset."""
MIN_LEAP_S = 3600.0
LEAP_SHARE = 0.75
"""A gap of `MIN_LEAP_S` that ends past this share of the longest video is a leap, and no held frame."""
MAX_JITTER_S = 0.2
"""A longer step back is a reset in any format."""
MIN_STEP_S = 0.0001
REORDER_DEPTH = 32
"""More frames than any codec holds back."""


class TrackFrame(NamedTuple):
    """A frame, with its seconds on the screen from the start of its own track."""

    start_s: float
    end_s: float
    decoded: VideoFrame
    display: Display


@dataclass(frozen=True, slots=True)
class DecodeOptions:
    """How much work decoding may take and may save. `Frames` explains the fields."""

    threads: int
    max_gap_s: float
    rough_from: int | None


class MediaTrack(ABC):
    """One run of frames in a file, such as a video stream, a page or a cover picture."""

    is_hidden = False
    """Whether the file asks players to leave it out."""

    def __init__(self, name: str) -> None:
        self.name = name
        """What a person is told that the track is, such as "video track 2"."""
        self.partial_cause: str | None = None
        """Why some of it could not be decoded. It is final after the last frame."""

    @abstractmethod
    def decode(self, options: DecodeOptions) -> Iterator[TrackFrame]:
        """Read the track from its start. Raises VideoError past a limit, or if it cannot be read at all."""


class Clock:
    """Turns timestamps, which may be missing, out of order or reset, into rising seconds from zero."""

    def __init__(
        self, tick_s: float, frame_s: float, may_reset: bool, max_duration_s: float = math.inf
    ) -> None:
        self._tick_s = tick_s
        self._frame_s = frame_s if MIN_STEP_S <= frame_s < MIN_LEAP_S else DEFAULT_FRAME_S
        self._max_duration_s = max_duration_s
        self._max_gap_s = MAX_BROADCAST_GAP_S if may_reset else float("inf")
        self._origin_s: float | None = None
        self._earlier_origin_s: float | None = None
        self._time_s = -MIN_STEP_S
        self.end_s = 0.0
        """When the latest frame leaves the screen."""

    def time_of(self, stamp: int | None, duration: int | None) -> float:
        time_s = self.end_s if stamp is None else self._placed(stamp * self._tick_s)
        self._time_s = max(time_s, self._time_s + MIN_STEP_S)
        shown_s = (duration or 0) * self._tick_s
        self.end_s = self._time_s + (
            shown_s if shown_s >= MIN_STEP_S and not self._is_leap(shown_s) else self._frame_s
        )
        return round(self._time_s, 6)

    def _placed(self, stamp_s: float) -> float:
        # Reordered frames around a leap alternate between the clock before it and the clock after it.
        earlier_s, origin_s = self._earlier_origin_s, self._origin_s
        if earlier_s is not None and origin_s is not None:
            gap_s, earlier_gap_s = (stamp_s - each_s - self._time_s for each_s in (origin_s, earlier_s))
            if abs(earlier_gap_s) < MAX_BROADCAST_GAP_S < gap_s:
                self._origin_s, self._earlier_origin_s = earlier_s, None
        if self._origin_s is None or self._is_reset(stamp_s - self._origin_s - self._time_s):
            self._origin_s, self._earlier_origin_s = stamp_s - self.end_s, self._origin_s
        return stamp_s - self._origin_s

    def _is_reset(self, gap_s: float) -> bool:
        return not -MAX_JITTER_S < gap_s <= self._max_gap_s or self._is_leap(gap_s)

    def _is_leap(self, gap_s: float) -> bool:
        limit_s = self._max_duration_s
        return gap_s > min(MIN_LEAP_S, limit_s) and self._time_s + gap_s > LEAP_SHARE * limit_s


class Thinner:
    """Says which packets may go undecoded: those shown between two close frames that are decoded.

    A video's first and last frames lie between no others, so they are always decoded.
    """

    def __init__(self, max_gap_ticks: float) -> None:
        self._max_gap_ticks = max_gap_ticks
        self._decoded: list[int] = []

    def may_skip(self, pts: int) -> bool:
        """Call with each packet's presentation time, in the order of the file."""
        after = bisect(self._decoded, pts)
        if after == 0 and len(self._decoded) == REORDER_DEPTH:
            self._decoded.clear()  # the clock was reset
        elif 0 < after < len(self._decoded):
            before_pts, after_pts = self._decoded[after - 1 : after + 1]
            if before_pts < pts and after_pts - before_pts <= self._max_gap_ticks:
                return True
        insort(self._decoded, pts)
        del self._decoded[:-REORDER_DEPTH]
        return False
