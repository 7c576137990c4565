"""The benchmark's videos, made from the clips of the `speed` set and kept in the cache."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.measuring import Bench
from resight.models.arrays import Array
from resight.videos.admission import discover

FPS = 30
SIZE = (720, 1280)
"""Upright, as most of the clips are."""
SIZE_4K = (2160, 3840)
SHORT_SIZE, SHORT_FPS = (480, 270), 15
RAPID_SHOT_FRAMES = 12

ENCODERS = {
    "libx264": {"preset": "superfast", "crf": "26"},
    "libx265": {"preset": "ultrafast", "crf": "28", "x265-params": "log-level=error"},
    "libsvtav1": {"preset": "11", "crf": "38"},
}


def clips(bench: Bench) -> list[Path]:
    """A trial takes only the start of one."""
    return [two_seconds(bench)] if bench.trial else list(_sources(bench))


def repeated(bench: Bench, times: int, *, with_sound: bool = False) -> Path:
    """A folder of the clips several times over, each time with other bytes."""

    def write(folder: Path) -> None:
        folder.mkdir()
        for number, (_, clip) in enumerate(product(range(times), clips(bench))):
            (_copy_distinctly if with_sound else _remux)(clip, folder / f"{number:03}.mp4")

    return _kept(bench, f"clips-{times}{'-with-sound' * with_sound}", write)


def _copy_distinctly(source: Path, target: Path) -> None:
    """End the copy in an MP4 `free` box that holds its name, so that it is the duplicate of no other."""
    name = target.name.encode()
    target.write_bytes(source.read_bytes() + (8 + len(name)).to_bytes(4) + b"free" + name)


def two_seconds(bench: Bench) -> Path:
    return encoded(bench, "2-seconds", lambda: _pictures(_sources(bench)[0], 2 * FPS))


def joined(bench: Bench) -> Path:
    return encoded(bench, "joined", lambda: chain.from_iterable(map(_pictures, clips(bench))))


def looped(bench: Bench, minutes: float) -> Path:
    return _kept(bench, f"{minutes:g}-minutes.mp4", lambda path: _remux(joined(bench), path, 60 * minutes))


def variety(bench: Bench) -> Iterator[tuple[str, Path]]:
    """Most hold the same footage: the first five seconds of each clip."""
    sources, frames = _sources(bench), RAPID_SHOT_FRAMES if bench.trial else 5 * FPS

    def medley(size: tuple[int, int] = SIZE) -> Iterator[Array]:
        return chain.from_iterable(_pictures(source, frames, size) for source in sources)

    def doubled() -> Iterator[Array]:
        for first, second in pairwise(medley()):
            yield from (first, cv2.addWeighted(first, 0.5, second, 0.5, 0))

    def slides() -> Iterator[Array]:
        for source in sources:
            yield from list(_pictures(source, 1)) * frames

    def rapid() -> Iterator[Array]:
        running = [_pictures(source, frames) for source in sources]
        for _, pictures in product(range(0, frames, RAPID_SHOT_FRAMES), running):
            yield from islice(pictures, RAPID_SHOT_FRAMES)

    yield "A 2-second clip", two_seconds(bench)
    yield "720p, H.264", encoded(bench, "720p", medley)
    yield "4K", encoded(bench, "4k", lambda: medley(SIZE_4K))
    yield "60 frames a second", encoded(bench, "60-fps", doubled, fps=2 * FPS)
    yield "HEVC", encoded(bench, "hevc", medley, encoder="libx265")
    yield "AV1", encoded(bench, "av1", medley, encoder="libsvtav1")
    yield "A still slideshow", encoded(bench, "slides", slides)
    yield f"A cut every {RAPID_SHOT_FRAMES / FPS:g} s", encoded(bench, "rapid-cuts", rapid)
    crowd = "TUD-Campus" if bench.trial else "MOT16-09"
    yield f"A crowd ({crowd})", bench.sets / f"crowds/videos/{crowd}.mp4"


def short_clips(bench: Bench, count: int) -> Path:
    """A folder of one-second clips, none of which is a copy of another."""

    def write(folder: Path) -> None:
        folder.mkdir()
        for seed in range(count):
            write_distinct(bench, folder / f"{seed:04}.mp4", seed, 1)

    return _kept(bench, f"short-{count}", write)


def write_distinct(
    bench: Bench,
    path: Path,
    seed: int,
    seconds: int,
    size: tuple[int, int] = SHORT_SIZE,
    *,
    mirrored: bool = False,
) -> Path:
    """Footage of the seed's own: a moment of a clip, bent in a way that no edit of another would undo."""
    random = np.random.default_rng(seed)
    reels = _reels(bench)
    reel = reels[random.integers(len(reels))]
    start = random.integers(max(1, len(reel) - seconds * SHORT_FPS))
    knots = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 4)] * 2), -1) + random.uniform(-0.1, 0.1, (4, 4, 2))
    bend = cv2.resize((knots * reel[0].shape[1::-1]).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    bend = cv2.flip(bend, 1) if mirrored else bend
    pictures = (
        cv2.remap(picture, bend, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for picture in reel[start : start + seconds * SHORT_FPS]
    )
    _encode(path, pictures, SHORT_FPS, "libx264")
    return path


def duration_s(videos: Iterable[Path]) -> float:
    total_s = 0.0
    for video in videos:
        with av.open(video) as container:
            stream = container.streams.video[0]
            total_s += float(stream.duration * stream.time_base)
    return total_s


def _sources(bench: Bench) -> Sequence[Path]:
    return discover([bench.sets / "speed/videos"]).paths


@cache
def _reels(bench: Bench) -> list[list[Array]]:
    return [list(_pictures(source, size=(480, 480), step=FPS // SHORT_FPS)) for source in _sources(bench)]


def _pictures(
    source: Path, count: int | None = None, size: tuple[int, int] = SIZE, step: int = 1
) -> Iterator[Array]:
    """The middle of each frame, filling the size."""
    with av.open(source) as container:
        for frame in islice(container.decode(video=0), 0, count, step):
            scale = min(frame.width / size[0], frame.height / size[1])
            width, height = (round(side * scale) for side in size)
            left, top = (frame.width - width) // 2, (frame.height - height) // 2
            yield cv2.resize(frame.to_ndarray(format="bgr24")[top : top + height, left : left + width], size)


def _kept(bench: Bench, name: str, write: Callable[[Path], None]) -> Path:
    """A file or folder in the cache, which appears there only once it is whole."""
    path = bench.cache / f"{'trial-' * bench.trial}{name}"
    if not path.exists():
        with TemporaryDirectory(dir=bench.cache) as scratch:
            write(draft := Path(scratch, path.name))
            draft.rename(path)
    return path


def encoded(
    bench: Bench, name: str, pictures: Callable[[], Iterable[Array]], fps: int = FPS, encoder: str = "libx264"
) -> Path:
    return _kept(bench, f"{name}.mp4", lambda path: _encode(path, pictures(), fps, encoder))


def _encode(path: Path, pictures: Iterable[Array], fps: int, encoder: str) -> None:
    with av.open(path, "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(encoder, rate=fps, options=ENCODERS[encoder])
        for number, picture in enumerate(pictures):
            if not number:
                stream.height, stream.width = picture.shape[:2]
            planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())


def _remux(source: Path, target: Path, length_s: float | None = None) -> None:
    """Copy a video's packets: once, or end to end up to a length."""
    with av.open(source) as container, av.open(target, "w") as output:
        output.metadata["title"] = target.name  # so that no two targets have the same bytes
        own = container.streams.video[0]
        stream, ticks = output.add_stream_from_template(own), 0
        while True:
            start = ticks
            for packet in container.demux(own):
                if length_s and ticks * own.time_base >= length_s:
                    return
                if packet.dts is not None:
                    ticks += packet.duration
                    packet.pts, packet.dts, packet.stream = packet.pts + start, packet.dts + start, stream
                    output.mux(packet)
            if not length_s:
                return
            container.seek(0)
