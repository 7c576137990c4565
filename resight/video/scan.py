"""The one pass over a video: decode it, cut it into shots, and keep its keyframes, hashes, strip and sound.

Run as a module, this is the decoder's child process. It answers each request with a result or an error,
after any keyframes, strip pieces and signs of life.
"""

from __future__ import annotations

import json
import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from multiprocessing.connection import Connection
from operator import attrgetter, itemgetter
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import cv2

from resight.errors import VideoError
from resight.video.clips import cut
from resight.video.frame_hashes import FrameHasher
from resight.video.frames import Frames
from resight.video.hues import mark_hue_rotations
from resight.video.keyframes import ByteBudget, choose_keyframes
from resight.video.popups import mark_popups
from resight.video.results import Keyframe, Rendition, Shot, StripPiece, Summary
from resight.video.samples import in_batches, take_samples
from resight.video.shots import ShotFinder
from resight.video.sound_tracks import is_sound_file, listen
from resight.video.strip import StripRecorder

if TYPE_CHECKING:
    from resight.settings.video import VideoSettings


ORPHAN_CHECK_INTERVAL_S = 0.25
RESERVED_BYTES = 1 << 30
"""Room for what libraries and threads map and never touch."""


def scan(
    path: Path,
    settings: VideoSettings,
    threads: int,
    on_keyframe: Callable[[Keyframe], None],
    on_strip: Callable[[StripPiece], None] | None = None,
    on_progress: Callable[[], None] = lambda: None,
) -> Summary:
    """Read a video in this process. `Decoder.scan` does so in a child, under limits of time and memory.

    Each step is a generator over the one before, so another use of the frames is one more link.
    """
    max_gap_s, long_side = settings.shots.max_frame_gap_s, settings.keyframes.long_side
    rough_from = 2 * long_side if settings.keyframes.skip_deblocking else None
    frames = Frames(path, settings.limits, threads, max_gap_s=max_gap_s, rough_from=rough_from)
    hasher = FrameHasher()
    samples = in_batches(hasher.record(in_batches(take_samples(frames, max_gap_s, long_side))))
    strip = StripRecorder(on_strip) if on_strip else None
    allowance, starts_s = ByteBudget(settings.keyframes), list[float]()
    for _, run in groupby(strip.record(samples) if strip else samples, key=attrgetter("frame.display")):
        finder = ShotFinder(settings.shots)
        for shot, labelled in groupby(finder.label(run), key=itemgetter(0)):
            marked = in_batches(mark_popups(in_batches(mark_hue_rotations(sample for _, sample in labelled))))
            for chosen in choose_keyframes(marked, settings.keyframes, allowance):
                jpeg = allowance.jpeg(chosen.frame)
                on_keyframe(
                    Keyframe(chosen.time_s, len(starts_s) + shot, jpeg, chosen.is_popup, chosen.hue_rotation)
                )
        starts_s += finder.starts_s
    if strip:
        strip.finish(frames.duration_s)
    return Summary(
        frames.duration_s,
        *frames.size,
        tuple(_shots(starts_s, frames.renditions)),
        frames.partial_cause,
        hasher.finish(frames.duration_s),
        tuple(frames.renditions),
        listen(path, settings.limits, on_progress),
    )


def _shots(starts_s: list[float], renditions: list[Rendition]) -> Iterator[Shot]:
    """Shots fill each rendition."""
    for rendition in renditions:
        own_s = [start_s for start_s in starts_s if rendition.start_s <= start_s < rendition.end_s]
        yield from map(Shot, own_s, [*own_s[1:], rendition.end_s])


def main(descriptor: str, parent_pid: str, threads: str, settings_json: str) -> None:
    """Serve a `Decoder` over a connection's file descriptor, until it closes or the parent dies."""
    # The parent has validated the settings, and importing pydantic would double the time to start.
    settings = json.loads(settings_json, object_hook=lambda fields: SimpleNamespace(**fields))
    threading.Thread(target=_exit_when_orphaned, args=[int(parent_pid)], daemon=True).start()
    _cap_allocations(settings.limits.max_memory_bytes + RESERVED_BYTES)
    cv2.setNumThreads(1)

    with Connection(int(descriptor)) as parent, suppress(EOFError, ConnectionError):
        limits, alive = settings.limits, partial(parent.send, None)
        jobs: dict[str, Callable[[Path, Any], object]] = {
            "scan": lambda path, with_strip: scan(
                path, settings, int(threads), parent.send, parent.send if with_strip else None, alive
            ),
            "listen": lambda path, _: listen(path, limits, alive),
            "is_sound_file": lambda path, _: is_sound_file(path, limits),
            "cut": lambda path, excerpt: cut(path, limits, excerpt, alive),
        }
        parent.send("ready")
        while True:
            job, path, argument = parent.recv()
            try:
                parent.send(jobs[job](path, argument))
            except VideoError as error:
                parent.send(error)
            except MemoryError:
                limit = settings.limits.max_memory_bytes
                parent.send(VideoError(f"the decoder ran out of memory (max_memory_bytes is {limit:,})"))


def _exit_when_orphaned(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(ORPHAN_CHECK_INTERVAL_S)
    os._exit(1)


def _cap_allocations(size: int) -> None:
    """Stop a leap that is too quick for the parent's watch. macOS refuses or ignores this."""
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


if __name__ == "__main__":
    main(*sys.argv[1:])
