"""Writes the files that users ask for, whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.video.reformatter import Colorspace

from resight.errors import ResightError
from resight.video.picture import Pixels

TICK_S = Fraction(1, 90_000)

_X264_OPTIONS = {"preset": "veryfast", "x264-params": "cpu-independent=1"}
"""Without the second, the same frames can give other bytes from run to run."""


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` once the block ends well."""
    draft = path.parent / f".resight-{os.getpid()}.draft"
    try:
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ResightError(f"cannot write {path}: {error.strerror}") from error


def write_mp4(path: Path, frames: Iterable[tuple[float, Pixels]]) -> None:
    """Encode BGR pictures of one size, each with its time in seconds."""
    with whole_file(path) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", options=_X264_OPTIONS)
        stream.codec_context.time_base = TICK_S
        stream.codec_context.colorspace = Colorspace.ITU709
        last_tick = -1
        for time_s, picture in frames:
            if last_tick < 0:  # H.264 with shared chroma needs even sides
                stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
            frame = av.VideoFrame.from_ndarray(picture, "bgr24").reformat(
                stream.width, stream.height, "yuv420p", dst_colorspace=Colorspace.ITU709
            )
            last_tick = max(round(time_s / TICK_S), last_tick + 1)
            frame.pts, frame.time_base = last_tick, TICK_S
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
