"""Opens an untrusted file, and finds the video in it."""

from __future__ import annotations

import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from resight.errors import VideoError

if TYPE_CHECKING:
    from resight.settings.video import Limits

FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,apng,mxf,dv,rm,ivf,yuv4mpegpipe,h264,hevc,mpegvideo"
"""FFmpeg's names for the containers that are read. Playlists, which name other files, are not among them."""
SOUND_FORMATS = "mp3,aac,wav,flac"
"""Opened only to tell the user what they are."""


@contextmanager
def open_video(path: Path, limits: Limits) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Give a file's container and main video stream, or raise VideoError."""
    with ExitStack() as stack:
        file = stack.enter_context(_open_file(path, limits))
        container = stack.enter_context(_open_container(file))
        stream = _main_stream(container)
        check_pixels(stream.codec_context.width, stream.codec_context.height, limits)
        if (container.duration or 0) / av.time_base > limits.max_duration_s:
            _check_timestamps(path, limits)
        yield container, stream


def check_pixels(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.max_pixels:
        raise VideoError(
            f"the picture is too large: {width} × {height} (max_pixels is {limits.max_pixels:,})"
        )


def check_duration(duration_s: float, limits: Limits) -> None:
    if duration_s > limits.max_duration_s:
        raise VideoError(f"the video is too long (max_duration_s is {limits.max_duration_s:g})")


def _open_file(path: Path, limits: Limits) -> BinaryIO:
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


def _open_container(file: BinaryIO) -> InputContainer:
    try:
        return av.open(
            file,
            "r",
            container_options={
                "format_whitelist": f"{FORMATS},{SOUND_FORMATS}",
                "protocol_whitelist": "none",
            },
            metadata_errors="ignore",
        )
    except (av.FFmpegError, OSError) as error:
        file.seek(4)
        if file.read(4) == b"ftyp":
            raise VideoError("the MP4 file's index is missing or damaged: was it cut short?") from error
        raise VideoError("not a video in a supported format, or its header is damaged") from error


def _main_stream(container: InputContainer) -> VideoStream:
    videos = [
        stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic
    ]
    if not videos:
        raise VideoError("the file has sound only" if container.streams.audio else "the file holds no video")
    readable = [stream for stream in videos if stream.codec_context is not None]
    if not readable:
        raise VideoError("the video's codec is not supported")
    return max(readable, key=lambda s: (bool(s.disposition & Disposition.default), s.width * s.height))


def _check_timestamps(path: Path, limits: Limits) -> None:
    """Headers overstate, so only packets can show that a video is too long. Reading them is quick."""
    with _open_file(path, limits) as file, _open_container(file) as container:
        duration_s = 0.0
        try:
            for packet in container.demux(_main_stream(container)):
                duration_s += float((packet.duration or 0) * (packet.time_base or 0))
                check_duration(duration_s, limits)
        except av.FFmpegError:
            return  # decoding will meet the same damage, and report it
