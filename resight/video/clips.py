"""Cuts a few seconds out of a file, with their sound, as a small MP4 file that any browser plays."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from resight.errors import VideoError
from resight.models.arrays import Array
from resight.video.container import Source, check_pixels
from resight.video.contents import prominence
from resight.video.picture import Display, Frame, drop_stray_matrix
from resight.video.results import Excerpt
from resight.video.sound_tracks import origin_s, sound_streams
from resight.video.stream_tracks import is_cover

if TYPE_CHECKING:
    from resight.settings.video import Limits

LONG_SIDE = 640
FRAME_RATE = 30
SAMPLE_RATE = 44100
SEEK_FROM_S = 10.0
"""An earlier start is reached by decoding, which works in every format."""


def cut(path: Path, limits: Limits, excerpt: Excerpt, on_progress: Callable[[], None]) -> bytes:
    """Raises VideoError if the file has nothing to play in those seconds."""
    file = io.BytesIO()
    try:
        with Source(path, limits).open() as container, av.open(file, "w", "mp4") as output:
            sound = _sound(path, limits, excerpt, on_progress)
            _write(output, _frames(container, limits, excerpt, on_progress), sound)
    except av.FFmpegError as error:
        raise VideoError(f"those seconds cannot be decoded: {error.strerror}") from error
    if not file.tell():
        raise VideoError("the file has nothing to play in those seconds")
    return file.getvalue()


def _write(output: OutputContainer, frames: Iterator[Frame], sound: Array) -> None:
    audio = output.add_stream("aac", SAMPLE_RATE, layout="stereo") if len(sound) else None
    video, last_tick = None, -1
    for frame in frames:
        if (tick := round(frame.time_s * FRAME_RATE)) <= last_tick:
            continue
        picture = av.VideoFrame.from_ndarray(frame.bgr(LONG_SIDE), "bgr24")
        if video is None:
            video = output.add_stream("libx264", FRAME_RATE, {"preset": "veryfast", "threads": "1"})
            video.width, video.height = (side + side % 2 for side in (picture.width, picture.height))
        picture.pts, picture.time_base, last_tick = tick, Fraction(1, FRAME_RATE), tick
        output.mux(video.encode(picture))
    if video:
        output.mux(video.encode(None))
    if audio:
        samples = av.AudioFrame.from_ndarray(np.nan_to_num(sound).clip(-1, 1).reshape(1, -1), "flt", "stereo")
        samples.sample_rate, samples.pts = SAMPLE_RATE, 0
        output.mux([*audio.encode(samples), *audio.encode(None)])


def _frames(
    container: InputContainer, limits: Limits, excerpt: Excerpt, on_progress: Callable[[], None]
) -> Iterator[Frame]:
    """Yield the main track's frames, timed from the start. The first is the one that is on screen then."""
    moving = [each for each in container.streams.video if each.codec_context and not is_cover(each)]
    if not moving:
        return
    stream, start_s = max(moving, key=prominence), origin_s(container) + excerpt.start_s
    if excerpt.start_s >= SEEK_FROM_S:
        with suppress(av.FFmpegError):
            container.seek(round(start_s * av.time_base))
    display, on_screen = None, None
    for number, decoded in enumerate(container.decode(stream)):
        on_progress()
        check_pixels(decoded.width, decoded.height, limits)
        drop_stray_matrix(decoded)
        display = display or Display.of(decoded, stream.sample_aspect_ratio)
        stamp_s = number / float(stream.guessed_rate or FRAME_RATE) if decoded.pts is None else decoded.time
        if on_screen and stamp_s > start_s:
            yield on_screen
        if stamp_s - start_s >= excerpt.length_s:
            return
        on_screen = Frame(max(0, stamp_s - start_s), decoded, display)
    if on_screen:
        yield on_screen


def _sound(path: Path, limits: Limits, excerpt: Excerpt, on_progress: Callable[[], None]) -> Array:
    """Decoding from the start is quick, and gives the very clock that evidence has."""
    named = (each for each in sound_streams(path, limits) if excerpt.sound_track in ("", each.name))
    first, last = round(excerpt.start_s * SAMPLE_RATE), round(excerpt.end_s * SAMPLE_RATE)
    pieces, reached = [np.empty((0, 2), np.float32)], 0
    for samples in stream.samples(SAMPLE_RATE) if (stream := next(named, None)) else ():
        on_progress()
        if reached + len(samples) > first:
            pieces.append(samples[max(0, first - reached) : last - reached])
        if (reached := reached + len(samples)) >= last:
            break
    return np.concatenate(pieces)
