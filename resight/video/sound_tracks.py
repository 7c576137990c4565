"""Decodes every sound track of a file that some player could play, and keeps the peaks of each."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard

from resight.errors import VideoError
from resight.models.arrays import Array
from resight.video import images
from resight.video.container import SOUND_FORMATS, Source, check_duration, open_file
from resight.video.contents import HEADERLESS_FORMATS
from resight.video.results import Sound, SoundTrack
from resight.video.sound_peaks import SAMPLE_RATE, PeakFinder, silence
from resight.video.stream_tracks import is_cover
from resight.video.track import Clock

if TYPE_CHECKING:
    from resight.settings.video import Limits

MAX_DRIFT_S = 0.1
"""Sound whose timestamps run this far ahead of its samples has a gap, which players fill with silence."""
MAX_LOST_S = 0.5
"""A recording may begin or end in the middle of a packet. To lose more than this is damage."""
MIN_HIDDEN_S = 2.0
"""Edit lists hide a moment of ordinary tracks. Less than this could match nothing."""
PIECE_S = 1.0
"""Sound is resampled this much at a time, since a call costs more than a packet's samples."""


def listen(path: Path, limits: Limits, on_progress: Callable[[], None] = lambda: None) -> Sound:
    """Read a file's sound in this process. What cannot be read is named in the result, and raises nothing."""
    tracks, causes = list[SoundTrack](), list[str]()
    try:
        for number, stream in enumerate(sound_streams(path, limits)):
            if number == limits.max_tracks:
                raise VideoError(f"the file has too many sound tracks (max_tracks is {limits.max_tracks})")
            tracks.append(stream.read(on_progress))
            if stream.cause:
                causes.append(f"{stream.name} was not wholly examined: {stream.cause}")
    except VideoError as error:
        causes.append(f"the sound was not wholly examined: {error}")
    return Sound(tuple(tracks), next(iter(causes), None))


def is_sound_file(path: Path, limits: Limits) -> bool:
    """Say whether a file has sound, and no picture but cover art."""
    with suppress(VideoError), Source(path, limits).open() as container:
        return bool(container.streams.audio) and all(map(is_cover, container.streams.video))
    return False


def origin_s(container: InputContainer) -> float:
    """Return the timestamp of a file's first frame, or else of its first sound, at which its clock begins."""
    streams = [each for each in container.streams.video if not is_cover(each)] or container.streams.audio
    return min((float((each.start_time or 0) * (each.time_base or 0)) for each in streams), default=0)


def _sources(path: Path, limits: Limits) -> Iterator[Source]:
    """A picture has sound only as a sequence, or in the clip of a motion photo."""
    with open_file(path, limits) as file:
        is_picture = images.is_picture(file.read(images.HEAD_BYTES))
        file.seek(0)
        data = file.read() if is_picture else b""
    if not is_picture or images.has_sequence(io.BytesIO(data)):
        yield Source(path, limits)
    if is_picture and (start := images.clip_start(data)):
        yield Source(path, limits, start)


def sound_streams(path: Path, limits: Limits) -> Iterator[SoundStream]:
    """Raises VideoError, perhaps after some, for a bad file."""
    for source in _sources(path, limits):
        with ExitStack() as opened:
            container = opened.enter_context(source.peek())
            hidden = [each.index for each in container.streams.audio if _hides_sound(container, each)]
            if container.format.name in HEADERLESS_FORMATS:
                source = replace(source, probe_whole=True)
                container = opened.enter_context(source.peek())
            indexes = [each.index for each in container.streams.audio]
            for number, index in enumerate(indexes, 1):
                yield SoundStream(f"sound track {number}", source, index)
        for index in hidden:
            name = f"untrimmed sound track {indexes.index(index) + 1}"
            yield SoundStream(name, replace(source, ignore_edit_list=True), index)


def _hides_sound(container: InputContainer, stream: AudioStream) -> bool:
    """Say whether an MP4 track has sound that its edit list leaves out, and that some players play."""
    if not container.format.name.startswith("mov") or not stream.frames or not stream.duration:
        return False
    shown = sum(not entry.is_discard for entry in stream.index_entries)
    is_pcm = stream.codec_context is not None and stream.codec_context.name.startswith("pcm")
    shown_s = float(stream.duration * (stream.time_base or 0))
    if is_pcm:  # it counts samples, and its index lists runs of them
        return stream.frames / (stream.sample_rate or 1) - shown_s >= MIN_HIDDEN_S
    return (stream.frames - shown) * shown_s >= MIN_HIDDEN_S * shown


class SoundStream:
    """One audio stream of a container."""

    def __init__(self, name: str, source: Source, index: int) -> None:
        self.name, self._source, self._index = name, source, index
        self.cause: str | None = None
        """Why some of it could not be read. It is final after the last sample."""
        self._reached_s = self._lost_s = 0.0

    def read(self, on_progress: Callable[[], None]) -> SoundTrack:
        finder = PeakFinder()
        for samples in self.samples(SAMPLE_RATE):
            finder.add(samples)
            on_progress()
        peaks = finder.finish().tobytes()
        return SoundTrack(self.name, round(self._reached_s, 3), peaks, self._source.ignore_edit_list)

    def samples(self, rate: int) -> Iterator[Array]:
        """Yield stereo sound as a player would time it, from the start of the file's clock. Call it once."""
        try:
            with self._source.open() as container:
                yield from self._samples(container, rate)
        except VideoError as error:
            self.cause = str(error)
        except MemoryError:
            raise
        except (av.FFmpegError, OSError, ValueError):
            self.cause = f"it cannot be read after {self._reached_s:.1f} s"

    def _samples(self, container: InputContainer, rate: int) -> Iterator[Array]:
        stream = container.streams[self._index]
        if not isinstance(stream, AudioStream) or stream.codec_context is None:
            raise VideoError("its codec is not supported")
        limits, tick_s = self._source.limits, float(stream.time_base or 0)
        may_reset = Flags.ts_discont in Flags(container.format.flags)
        clock = Clock(tick_s, 0, may_reset, limits.max_duration_s)
        lead_s = max(0, (stream.start_time or 0) * tick_s - origin_s(container))
        lead_s = lead_s if lead_s < limits.max_duration_s / 2 else 0  # the two clocks are unrelated
        has_stamps = container.format.name not in SOUND_FORMATS.split(",")  # FFmpeg only guesses theirs
        resampler = _Resampler(rate)
        for frame in self._frames(container, stream):
            length_s = frame.samples / frame.sample_rate
            ticks = round(length_s / tick_s) if tick_s else None
            time_s = lead_s + clock.time_of(frame.pts, ticks) if has_stamps else self._reached_s
            check_duration(max(time_s, self._reached_s), limits)
            if time_s - self._reached_s > (MAX_DRIFT_S if self._reached_s else 0):
                yield from resampler.drain()
                for left in range(round((time_s - self._reached_s) * rate), 0, -rate):
                    yield silence(min(left, rate))
                self._reached_s = time_s
            self._reached_s += length_s
            yield from resampler.take(frame)
        yield from resampler.drain()

    def _frames(self, container: InputContainer, stream: AudioStream) -> Iterator[AudioFrame]:
        for other in container.streams:
            other.discard = Discard.default if other is stream else Discard.all
        with suppress(IndexError):  # PyAV's way to end a file in which another stream began part way
            for packet in container.demux(stream):
                try:
                    frames = stream.codec_context.decode(packet)
                except MemoryError:
                    raise
                except av.FFmpegError:
                    self._note_loss(packet)
                else:
                    yield from (frame for frame in frames if frame.samples and frame.sample_rate)

    def _note_loss(self, packet: av.Packet[Any]) -> None:
        self._lost_s += float((packet.duration or 0) * (packet.time_base or 0)) or MAX_DRIFT_S
        if self._lost_s > MAX_LOST_S:
            self.cause = self.cause or f"it is damaged near {self._reached_s:.1f} s"


class _Resampler:
    """Turns frames into stereo at one rate. Their own rate, format and channels may change part way."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._kind: tuple[str, str, int] | None = None
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler()

    def take(self, frame: AudioFrame) -> Iterator[Array]:
        if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._kind:
            yield from self.drain()
            self._kind, self._waiting = kind, av.AudioFifo()
            self._resampler = av.AudioResampler("flt", "stereo", self._rate)
        frame.pts = None
        self._waiting.write(frame)
        if self._waiting.samples >= PIECE_S * frame.sample_rate:
            yield from self._resampled(self._waiting.read())

    def drain(self) -> Iterator[Array]:
        if self._kind:
            if self._waiting.samples:
                yield from self._resampled(self._waiting.read())
            yield from self._resampled(None)
        self._kind = None

    def _resampled(self, frame: AudioFrame | None) -> Iterator[Array]:
        return (each.to_ndarray().reshape(-1, 2) for each in self._resampler.resample(frame))
