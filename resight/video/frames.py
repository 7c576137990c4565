"""Reads a video file from end to end, as a player does."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av
from av.container import InputContainer
from av.format import Flags
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from resight.errors import VideoError
from resight.video.container import check_duration, check_pixels, open_video
from resight.video.picture import Display, Frame
from resight.video.timing import DEFAULT_FRAME_S, Clock, Thinner

if TYPE_CHECKING:
    from resight.settings.video import Limits

SPLICE_PACKETS = 3
"""Joined transport streams break their count too, but a key picture follows within this many packets."""
END_TOLERANCE_S = 0.5
"""How far a whole file's packets may fall short of the length in its header."""
PADDING = 1.25
"""Decoders count a frame's pixels with its padding, so their own limit is set this much higher."""


class Frames:
    """A video's frames, in order of time. Iterate once; the attributes are final after the last frame.

        for frame in Frames(path, limits):
            draw(frame.time_s, frame.bgr(long_side=1280))

    Iterating raises VideoError if there is no frame, or past a limit. Two options save time. Frames that
    no other depends on are left out while the rest stay within `max_gap_s`. Block edges are not smoothed
    if the long side is at least `rough_from` pixels.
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
        self._path = path
        self._limits = limits
        self._threads = threads
        self._max_gap_s = max_gap_s
        self._rough_from = rough_from
        self.width = self.height = 0
        self.duration_s = 0.0
        self.partial_cause: str | None = None

    def __iter__(self) -> Iterator[Frame]:
        with open_video(self._path, self._limits) as (container, stream):
            clock = Clock(
                tick_s=float(stream.time_base or 0),
                frame_s=float(1 / stream.guessed_rate) if stream.guessed_rate else DEFAULT_FRAME_S,
                may_reset=Flags.ts_discont in Flags(container.format.flags),
            )
            # AVI stores no presentation times: its frames are shown at the pace of its packets.
            paced_by_packets = container.format.name == "avi"
            display = None
            for decoded in self._decode(container, stream):
                check_pixels(decoded.width, decoded.height, self._limits)
                time_s = clock.time_of(decoded.dts if paced_by_packets else decoded.pts, decoded.duration)
                check_duration(time_s, self._limits)
                self.duration_s = round(clock.end_s, 6)
                display = display or Display.of(decoded, stream.sample_aspect_ratio)
                self.width, self.height = display.size()
                yield Frame(time_s, decoded, display)
            if display is None:
                raise VideoError(f"no frame could be decoded: {self.partial_cause or 'the video is empty'}")

    def _decode(self, container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
        codec = stream.codec_context
        codec.thread_count = self._threads
        codec.thread_type = "AUTO"
        codec.options = {"max_pixels": str(min(int(self._limits.max_pixels * PADDING), 2**31 - 1))}
        if self._rough_from and max(codec.width, codec.height) >= self._rough_from:
            codec.options["skip_loop_filter"] = "all"
        thinner = Thinner(self._max_gap_s / float(stream.time_base or 1))
        started = False  # a recording may begin between two key pictures, which is no damage
        for packet in self._demux(container, stream):
            if packet is not None:
                started |= packet.is_keyframe
                skip = packet.pts is not None and not packet.is_discard and thinner.may_skip(packet.pts)
                codec.skip_frame = "NONREF" if skip else "DEFAULT"
            try:
                frames = codec.decode(packet)
            except MemoryError:
                raise
            except av.FFmpegError:
                check_pixels(codec.width, codec.height, self._limits)
                frames, damaged = [], True
            else:
                damaged = any(frame.is_corrupt for frame in frames)
            if damaged and started:
                self._note_damage()
            yield from frames

    def _demux(self, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[Any] | None]:
        """Yield the stream's packets, then the None that drains the decoder."""
        end_s, since_break = 0.0, math.inf
        try:
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    end_s = max(end_s, (stamp + (packet.duration or 0)) * float(packet.time_base))
                if packet.stream is stream and packet.size:
                    since_break = (
                        math.inf if packet.is_keyframe else 0 if packet.is_corrupt else since_break + 1
                    )
                    if since_break == SPLICE_PACKETS:
                        self._note_damage()
                    yield packet
        except (av.FFmpegError, OSError):
            self._note_damage()
        yield None
        if _ends_early(container, stream, end_s):
            self.partial_cause = f"the file ends early, after {self.duration_s:.1f} s"

    def _note_damage(self) -> None:
        self.partial_cause = self.partial_cause or f"the file is damaged near {self.duration_s:.1f} s"


def _ends_early(container: InputContainer, stream: VideoStream, end_s: float) -> bool:
    """Compare the file with what its header promised, as far as its format's headers can be trusted."""
    match container.format.name.split(",")[0]:
        case "mov":
            index = stream.index_entries
            return len(index) > 0 and index[-1].pos + index[-1].size > (container.size or 0)
        case "avi":
            return stream.frames * float(stream.time_base or 0) > end_s + END_TOLERANCE_S
        case "matroska" | "flv" | "asf":
            return (container.duration or 0) / av.time_base > end_s + END_TOLERANCE_S
    return False
