"""The one pass over a video: decode, cut into shots, keep keyframes and the strip."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from resight.video.allowance import Allowance
from resight.video.frame_hashes import FrameHasher
from resight.video.frames import Frames
from resight.video.keyframes import choose_keyframes
from resight.video.results import Keyframe, StripPiece, Summary
from resight.video.samples import take_samples
from resight.video.shots import ShotFinder
from resight.video.strip import StripRecorder

if TYPE_CHECKING:
    from resight.settings.video import VideoSettings


def scan(
    path: Path,
    settings: VideoSettings,
    threads: int,
    on_keyframe: Callable[[Keyframe], None],
    on_strip: Callable[[StripPiece], None] | None = None,
) -> Summary:
    """Read a video in this process. `Decoder.scan` does so in a child, under limits of time and memory.

    Each step is a generator over the one before, so another use of the frames is one more link.
    """
    max_gap_s, long_side = settings.shots.max_frame_gap_s, settings.keyframes.long_side
    rough_from = 2 * long_side if settings.keyframes.skip_deblocking else None
    frames = Frames(path, settings.limits, threads, max_gap_s=max_gap_s, rough_from=rough_from)
    hasher = FrameHasher()
    samples = hasher.record(take_samples(frames, max_gap_s, long_side))
    strip = StripRecorder(on_strip) if on_strip else None
    finder, allowance = ShotFinder(settings.shots), Allowance(settings.keyframes)
    for shot, labelled in groupby(
        finder.label(strip.record(samples) if strip else samples), key=itemgetter(0)
    ):
        for chosen in choose_keyframes((sample for _, sample in labelled), settings.keyframes, allowance):
            on_keyframe(Keyframe(chosen.time_s, shot, allowance.jpeg(chosen.frame)))
    if strip:
        strip.finish(frames.duration_s)
    shots = finder.shots(frames.duration_s)
    hashes = hasher.finish(frames.duration_s)
    return Summary(frames.duration_s, frames.width, frames.height, shots, frames.partial_cause, hashes)
