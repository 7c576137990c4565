"""Opens an untrusted file with FFmpeg, so that it can reach no other file."""

from __future__ import annotations

import io
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import av
from av.container import InputContainer

from resight.errors import VideoError

if TYPE_CHECKING:
    from resight.settings.video import Limits

FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,apng,mxf,dv,rm,ivf,yuv4mpegpipe,h264,hevc,mpegvideo"
"""FFmpeg's names for the containers that are read. Playlists, which name other files, are not among them."""
SOUND_FORMATS = "mp3,aac,wav,w64,flac,aiff,caf,amr,ac3"
"""Opened for a bank's sound, for their cover art, or to tell the user what they are."""
WHOLE_PROBE = {
    "probesize": str(1 << 62),
    "analyzeduration": str(1 << 62),
    "scan_all_pmts": "1",
    "fflags": "+nobuffer",
}
"""FFmpeg's options for reading a whole file in search of streams, and keeping none of it."""
FLV_HEADER_BYTES = 13


@dataclass(frozen=True, slots=True)
class Source:
    """A file, and a way to open it."""

    path: Path
    limits: Limits
    offset: int = 0
    """Where the container starts, in a motion photo."""
    probe_whole: bool = False
    """Find the streams that begin part way."""
    ignore_edit_list: bool = False
    _unread: list[InputContainer] = field(default_factory=list, init=False, compare=False)

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        """Raises VideoError for a bad file."""
        if self._unread:
            with self._unread.pop() as container:
                yield container
            return
        options = {"format_whitelist": f"{FORMATS},{SOUND_FORMATS}", "protocol_whitelist": "none"}
        options |= WHOLE_PROBE if self.probe_whole else {}
        options |= {"ignore_editlist": "1"} if self.ignore_edit_list else {}
        with (
            open_file(self.path, self.limits) as file,
            _open_container(file, self.offset, options) as container,
        ):
            if self.probe_whole and container.format.name == "flv":  # the other formats rewind themselves
                container.seek(FLV_HEADER_BYTES, unsupported_byte_offset=True)
            yield container

    @contextmanager
    def peek(self) -> Iterator[InputContainer]:
        """Open the file to list its streams, and read no packet.

        Opening decodes several frames, so the first `open` within the block takes this container over.
        """
        with self.open() as container:
            self._unread.append(container)
            try:
                yield container
            finally:
                self._unread.clear()


def check_pixels(width: int, height: int, limits: Limits) -> None:
    """Raise VideoError if a frame has more pixels than the limits allow."""
    if width * height > limits.max_pixels:
        raise VideoError(
            f"the picture is too large: {width} × {height} (max_pixels is {limits.max_pixels:,})"
        )


def check_duration(duration_s: float, limits: Limits) -> None:
    """Raise VideoError if a track is longer than the limits allow."""
    if duration_s > limits.max_duration_s:
        raise VideoError(f"the video is too long (max_duration_s is {limits.max_duration_s:g})")


def open_file(path: Path, limits: Limits) -> BinaryIO:
    """Open a regular file that is neither empty nor too large, or raise VideoError."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise VideoError("not a regular file")
        if status.st_size == 0:
            raise VideoError("the file is empty")
        if status.st_size > limits.max_bytes:
            raise VideoError(
                f"the file is too large: {status.st_size:,} bytes (max_bytes is {limits.max_bytes:,})"
            )
        return path.open("rb")
    except OSError as error:
        raise VideoError(f"the file cannot be read: {error.strerror}") from error


def _open_container(file: BinaryIO, offset: int, options: dict[str, str]) -> InputContainer:
    file.seek(offset)
    try:
        return av.open(
            io.BytesIO(file.read()) if offset else file,
            "r",
            container_options=options,
            metadata_errors="ignore",
        )
    except (av.FFmpegError, OSError) as error:
        file.seek(offset + 4)
        if file.read(4) == b"ftyp":
            raise VideoError("the MP4 file's index is missing or damaged: was it cut short?") from error
        raise VideoError("not a video or picture in a supported format, or its header is damaged") from error
