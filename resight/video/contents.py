"""Lists everything in a file that some player could show."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from resight.errors import PictureError, VideoError
from resight.video import images
from resight.video.container import Source, open_file
from resight.video.image_tracks import AnimationTrack, as_upload, still_tracks
from resight.video.stream_tracks import CoverTrack, HiddenTrack, StreamTrack, is_cover
from resight.video.track import MediaTrack

if TYPE_CHECKING:
    from resight.settings.video import Limits

HEADERLESS_FORMATS = ("mpegts", "mpeg", "flv")
"""Containers in which a stream may begin anywhere."""
PICTURE_CODECS = ("mjpeg", "png", "bmp", "webp")
"""Beside a track in any other codec, one in these is most likely a thumbnail."""
MIN_HIDDEN_FRAMES = 3
"""Encoders' edit lists hide a frame or two of ordinary videos, through rounding."""


def find_tracks(path: Path, limits: Limits) -> Iterator[MediaTrack]:
    """Yield a file's tracks, the main one first. Raises VideoError, perhaps after some, for a bad file."""
    source = Source(path, limits)
    with open_file(path, limits) as file:
        is_picture = images.is_picture(file.read(images.HEAD_BYTES))
        file.seek(0)
        data = file.read() if is_picture else None
    return _video_tracks(source) if data is None else _picture_tracks(source, data)


def _video_tracks(source: Source, name: str = "video track") -> Iterator[MediaTrack]:
    with source.peek() as container:
        has_sound, is_headerless = bool(container.streams.audio), container.format.name in HEADERLESS_FORMATS
        tracks = list(_stream_tracks(source, container, name))
        known = {_identity(stream) for stream in container.streams.video}
        yield from tracks
    late = []
    if is_headerless:
        source = replace(source, probe_whole=True)
        with source.open() as container:
            late = [stream.index for stream in container.streams.video if _identity(stream) not in known]
    for number, index in enumerate(late, len(known) + 1):
        yield StreamTrack(f"{name} {number}", source, index)
    if not tracks and not late:
        raise VideoError("the file has sound only" if has_sound else "the file holds no video")


def _stream_tracks(source: Source, container: InputContainer, name: str) -> Iterator[MediaTrack]:
    moving = [stream for stream in container.streams.video if not is_cover(stream)]
    names = {stream.index: f"{name} {number}" for number, stream in enumerate(moving, 1)}
    for stream in sorted(moving, key=prominence, reverse=True):
        yield StreamTrack(names[stream.index], source, stream.index)
    if container.format.name.startswith("mov"):
        for stream in moving:
            shown = frozenset(entry.pos for entry in stream.index_entries if not entry.is_discard)
            if stream.frames - len(shown) >= (MIN_HIDDEN_FRAMES if shown else 1):
                yield HiddenTrack(f"hidden frames of {names[stream.index]}", source, stream.index, shown)
    for stream in filter(is_cover, container.streams.video):
        yield CoverTrack("cover art", source, stream.index)


def prominence(stream: VideoStream) -> tuple[bool, bool, bool, int]:
    if (codec := stream.codec_context) is None:
        return False, False, False, 0
    is_default = bool(stream.disposition & Disposition.default)
    is_thumbnail = stream.frames == 1 or bool(stream.disposition & Disposition.timed_thumbnails)
    return not is_thumbnail, codec.name not in PICTURE_CODECS, is_default, codec.width * codec.height


def _identity(stream: VideoStream) -> tuple[int, str | None]:
    """A transport stream may go on in another codec."""
    return stream.index, stream.codec_context.name if stream.codec_context else None


def _picture_tracks(source: Source, data: bytes) -> Iterator[MediaTrack]:
    clip_start = images.clip_start(data)
    if data.startswith(images.JPEG_START):
        for number, start in enumerate(images.jpeg_starts(data[:clip_start]), 1):
            yield from still_tracks(f"picture {number}", data[start:], source.limits)
    else:
        is_sequence = images.has_sequence(io.BytesIO(data))
        with as_upload():
            yield from _heif_tracks(source, data) if is_sequence else _image_tracks(source, data)
    if clip_start:
        yield from _video_tracks(replace(source, offset=clip_start), "motion clip")


def _image_tracks(source: Source, data: bytes) -> Iterator[MediaTrack]:
    image = images.open_image(io.BytesIO(data))
    # FFmpeg reads GIF and APNG faster than Pillow, and reads on past damage.
    if image.format == "GIF":
        yield StreamTrack("animation", source, 0)
    elif not images.is_animation(image):
        main = image.tell()
        yield from still_tracks(f"picture {main + 1}", data, source.limits)
        for page in range(images.count_frames(image)):
            if page != main:
                yield from still_tracks(f"picture {page + 1}", data, source.limits, page)
    elif image.format == "PNG":
        yield StreamTrack("animation", source, 0)
        if image.info.get("default_image"):
            yield from still_tracks("fallback picture", data, source.limits)
    else:
        yield AnimationTrack("animation", data, source.limits)


def _heif_tracks(source: Source, data: bytes) -> Iterator[MediaTrack]:
    """An AVIF or HEIC file that has tracks is an MP4 file, with a picture for viewers that play nothing."""
    with source.open() as container:
        # FFmpeg lists that picture as a stream with no duration, and transparency as a grey stream.
        moving = [stream.index for stream in container.streams.video if stream.duration]
        grey = [stream.index for stream in container.streams.video if _is_grey(stream)]
        has_picture = len(moving) < len(container.streams.video)
    is_animation = _is_animation(data)
    if is_animation:  # Pillow reads the first track with its transparency
        yield AnimationTrack("animation", data, source.limits)
        del moving[: 2 if moving[1:] and moving[1] in grey else 1]
    for number, index in enumerate(moving, 1):
        yield StreamTrack(f"video track {number}", source, index)
    if has_picture and is_animation:
        yield CoverTrack("fallback picture", source, 0)
    elif has_picture:
        yield from _image_tracks(source, data)


def _is_animation(data: bytes) -> bool:
    try:
        return images.is_animation(images.open_image(io.BytesIO(data)))
    except PictureError:
        return False


def _is_grey(stream: VideoStream) -> bool:
    return stream.codec_context is not None and (stream.codec_context.pix_fmt or "").startswith("gray")
