"""The tracks that FFmpeg decodes: a container's video streams, its cover art, and what an edit list hides."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any

import av
from av.container import InputContainer
from av.filter import Graph
from av.format import Flags
from av.stream import Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from resight.errors import VideoError
from resight.video.container import Source, check_duration, check_pixels
from resight.video.picture import Display, drop_stray_matrix
from resight.video.track import DEFAULT_FRAME_S, Clock, DecodeOptions, MediaTrack, Thinner, TrackFrame

SPLICE_PACKETS = 3
"""Joined transport streams break their count too, but a key picture follows within this many packets."""
END_TOLERANCE_S = 0.5
"""How far a whole file's packets may fall short of the length in its header."""
PADDING = 1.25
"""Decoders count a frame's pixels with its padding, so their own limit is set this much higher."""
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""FFmpeg's own decoders drop the transparency that WebM keeps beside each frame."""


class StreamTrack(MediaTrack):
    """One video stream of a container."""

    def __init__(self, name: str, source: Source, index: int) -> None:
        super().__init__(name)
        self._source, self._index, self._limits = source, index, source.limits
        self._reached_s = 0.0

    def decode(self, options: DecodeOptions) -> Iterator[TrackFrame]:
        with self._source.open() as container:
            stream = self._stream(container)
            if stream.codec_context is None:
                raise VideoError("the video's codec is not supported")
            check_pixels(stream.codec_context.width, stream.codec_context.height, self._limits)
            if (container.duration or 0) / av.time_base > self._limits.max_duration_s:
                self._check_packet_durations()
            clock, display = self._clock(container, stream), None
            for decoded in self._decode(container, stream, options):
                check_pixels(decoded.width, decoded.height, self._limits)
                drop_stray_matrix(decoded)
                time_s = clock.time_of(self._stamp(decoded, container), decoded.duration)
                check_duration(time_s, self._limits)
                self._reached_s = clock.end_s
                if display is None or display.source_size != (decoded.width, decoded.height):
                    aspect = (stream.codec_context if display else stream).sample_aspect_ratio
                    is_png = stream.codec_context.name in ("png", "apng")
                    display = Display.of(_without_icc_profile(decoded) if is_png else decoded, aspect)
                yield TrackFrame(time_s, clock.end_s, decoded, display)

    def _stream(self, container: InputContainer) -> VideoStream:
        stream = container.streams[self._index]
        assert isinstance(stream, VideoStream)
        return stream

    def _clock(self, container: InputContainer, stream: VideoStream) -> Clock:
        return Clock(
            tick_s=float(stream.time_base or 0),
            frame_s=float(1 / stream.guessed_rate) if stream.guessed_rate else DEFAULT_FRAME_S,
            may_reset=Flags.ts_discont in Flags(container.format.flags),
            max_duration_s=self._limits.max_duration_s,
        )

    def _stamp(self, frame: VideoFrame, container: InputContainer) -> int | None:
        # AVI stores no presentation times: its frames are shown at the pace of its packets.
        return frame.dts if container.format.name == "avi" else frame.pts

    def _check_packet_durations(self) -> None:
        """Headers overstate, so only packets can show that a video is too long. Reading them is quick."""
        with self._source.open() as container:
            stream = self._stream(container)
            clock = self._clock(container, stream)
            try:
                for packet in container.demux(stream):
                    if packet.duration:
                        check_duration(clock.time_of(None, packet.duration), self._limits)
            except (av.FFmpegError, IndexError):
                return  # decoding will meet the same, and report any damage

    def _decode(
        self, container: InputContainer, stream: VideoStream, options: DecodeOptions
    ) -> Iterator[VideoFrame]:
        codec = _decoder(stream)
        codec.thread_count = options.threads
        codec.thread_type = "AUTO"
        codec.options = {"max_pixels": str(min(int(self._limits.max_pixels * PADDING), 2**31 - 1))}
        if options.rough_from and max(codec.width, codec.height) >= options.rough_from:
            codec.options["skip_loop_filter"] = "all"
        thinner = Thinner(options.max_gap_s / float(stream.time_base or 1))
        started = False  # a recording may begin between two key pictures, which is no damage
        has_packets = has_frames = False
        for packet in self._demux(container, stream):
            if packet is not None:
                has_packets = True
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
            has_frames |= bool(frames)
            yield from frames
        if has_packets and not has_frames:
            self._note_damage()

    def _demux(self, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[Any] | None]:
        """Yield the stream's packets, then the None that drains the decoder."""
        end_s, since_break = 0.0, math.inf
        ticks_s = {each.index: float(each.time_base or 0) for each in container.streams}
        try:
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None:
                    end_s = max(end_s, (stamp + (packet.duration or 0)) * ticks_s[packet.stream.index])
                if packet.stream is stream and packet.size:
                    since_break = (
                        math.inf if packet.is_keyframe else 0 if packet.is_corrupt else since_break + 1
                    )
                    if since_break == SPLICE_PACKETS:
                        self._note_damage()
                    yield packet
        except IndexError:
            pass  # PyAV's way to end a file in which another stream began part way
        except (av.FFmpegError, OSError):
            self._note_damage()
        yield None
        if _ends_early(container, stream, end_s):
            self.partial_cause = f"the file ends early, after {self._reached_s:.1f} s"

    def _note_damage(self) -> None:
        self.partial_cause = self.partial_cause or f"the file is damaged near {self._reached_s:.1f} s"


class CoverTrack(StreamTrack):
    """An attached picture, which is read without the rest of the file."""

    def decode(self, options: DecodeOptions) -> Iterator[TrackFrame]:
        # Its own duration is that of the whole file.
        return (frame._replace(end_s=frame.start_s + DEFAULT_FRAME_S) for frame in super().decode(options))

    def _demux(self, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[Any] | None]:
        yield from islice((packet for packet in container.demux(stream) if packet.size), 1)
        yield None


class HiddenTrack(StreamTrack):
    """The frames of an MP4 track that its edit list leaves out, and that some players show all the same."""

    is_hidden = True

    def __init__(self, name: str, source: Source, index: int, shown: frozenset[int]) -> None:
        """`shown` holds the file offsets of the other frames."""
        super().__init__(name, replace(source, ignore_edit_list=True), index)
        self._shown = shown
        self._hidden_stamps: set[int | None] = set()

    def _stamp(self, frame: VideoFrame, container: InputContainer) -> int | None:
        """They follow one another, without the gaps where the other frames were."""
        return None

    def _decode(
        self, container: InputContainer, stream: VideoStream, options: DecodeOptions
    ) -> Iterator[VideoFrame]:
        frames = super()._decode(container, stream, replace(options, max_gap_s=0))
        return (frame for frame in frames if frame.pts in self._hidden_stamps)

    def _demux(self, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet[Any] | None]:
        needed, since_key = set[int](), list[int]()
        for entry in stream.index_entries:
            if entry.is_keyframe:
                since_key = []
            since_key.append(entry.pos)
            if entry.pos not in self._shown:
                needed.update(since_key)
                since_key = []
        for packet in super()._demux(container, stream):
            if packet is not None and packet.pos not in self._shown:
                self._hidden_stamps.add(packet.pts)
            if packet is None or packet.pos in needed:
                yield packet

    def _note_damage(self) -> None:
        """Editors hide the frames that a cut has left without their references, which no player can show."""


def is_cover(stream: VideoStream) -> bool:
    """FFmpeg calls a track of chapter pictures attached too, though it may have any number of frames."""
    return (
        stream.disposition & (Disposition.attached_pic | Disposition.timed_thumbnails)
        == Disposition.attached_pic
    )


def _decoder(stream: VideoStream) -> VideoCodecContext:
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and (name := ALPHA_DECODERS.get(stream.codec_context.name)):
        codec = av.CodecContext.create(name, "r")
        assert isinstance(codec, VideoCodecContext)
        return codec
    return stream.codec_context


def _without_icc_profile(frame: VideoFrame) -> VideoFrame:
    """PyAV frees the name of a PNG's profile twice if the frame's side data is read, which is a crash."""
    graph = Graph()
    graph.link_nodes(
        graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)),
        graph.add("sidedata", "mode=delete:type=ICC_PROFILE"),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(frame)
    return graph.vpull()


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
