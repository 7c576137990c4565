"""The one pass over a video: decode, cut into shots, keep keyframes."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from resight.video.frames import Frames
from resight.video.results import Keyframe, Shot, Summary

if TYPE_CHECKING:
    from resight.settings.video import VideoSettings


def scan(
    path: Path, settings: VideoSettings, threads: int, on_keyframe: Callable[[Keyframe], None]
) -> Summary:
    """Read a video in this process. `Decoder.scan` does so in a child, under limits of time and memory."""
    frames = Frames(path, settings.limits, threads, settings.shots.max_frame_gap_s)
    starts_s: list[float] = []
    previous, previous_histogram, kept_s = None, None, -1.0
    for frame in frames:
        histogram = (
            cv2.calcHist([frame.thumbnail((64, 36))], [0, 1, 2], None, [8, 16, 16], [0, 256] * 3) / 2304
        )
        is_cut = previous_histogram is None or (
            abs(histogram - previous_histogram).sum() / 2 > settings.shots.min_histogram_change
        )
        due = [(previous, len(starts_s) - 1)] if is_cut and previous and previous.time_s > kept_s else []
        if is_cut:
            starts_s.append(frame.time_s)
        if is_cut or frame.time_s - kept_s >= 0.45:
            due.append((frame, len(starts_s) - 1))
        for kept, shot in due:
            kept_s = kept.time_s
            jpeg = cv2.imencode(".jpg", kept.bgr(settings.keyframes.long_side))[1].tobytes()
            on_keyframe(Keyframe(kept_s, shot, jpeg))
        previous, previous_histogram = frame, histogram
    if frame.time_s > kept_s:
        jpeg = cv2.imencode(".jpg", frame.bgr(settings.keyframes.long_side))[1].tobytes()
        on_keyframe(Keyframe(frame.time_s, len(starts_s) - 1, jpeg))
    shots = tuple(map(Shot, starts_s, [*starts_s[1:], frames.duration_s]))
    return Summary(frames.duration_s, *frame.display.size(), shots, frames.partial_cause)
