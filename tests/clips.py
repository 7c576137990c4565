"""Makes test videos. A picture is an RGB or RGBA array, and a clip is any iterable of pictures."""

import io
import struct
from contextlib import ExitStack
from fractions import Fraction
from functools import cache
from itertools import chain, count

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image

SIZE = (320, 180)
FPS = 25


@cache
def photo(name, size=SIZE):
    """One of scikit-image's photos (astronaut, chelsea, coffee, rocket), stretched to a width and height."""
    return cv2.resize(getattr(skimage.data, name)(), size, interpolation=cv2.INTER_AREA)


def still(name, seconds, size=SIZE, fps=FPS):
    return [photo(name, size)] * round(seconds * fps)


def pan(name, seconds, size=SIZE, fps=FPS, speed=0.05, zoom=1.25):
    """A camera that sweeps over a photo and its mirror images, at `speed` picture widths a second."""
    width, height = size
    scene = photo(name, (round(width * zoom), round(height * zoom)))
    top = (scene.shape[0] - height) / 2
    shifts = (
        np.float32([[1, 0, -speed * width * i / fps], [0, 1, -top]]) for i in range(round(seconds * fps))
    )
    return [cv2.warpAffine(scene, shift, size, borderMode=cv2.BORDER_REFLECT) for shift in shifts]


def join(first, second, transition, frames):
    """Overlap two clips by some frames of a dissolve, fade, wipe or slide."""
    shares = np.linspace(0, 1, frames + 2)[1:-1]
    mixed = [
        _mix(a, b, share, transition) for a, b, share in zip(first[-frames:], second, shares, strict=False)
    ]
    return first[:-frames] + mixed + second[frames:]


def _mix(a, b, share, transition):
    edge = round(share * a.shape[1])
    match transition:
        case "dissolve":
            return cv2.addWeighted(a, 1 - share, b, share, 0)
        case "fade":
            return cv2.addWeighted(a, max(0, 1 - 2 * share), b, max(0, 2 * share - 1), 0)
        case "wipe":
            return np.hstack([b[:, :edge], a[:, edge:]])
        case "slide":
            return np.hstack([a[:, edge:], b[:, :edge]])
    raise ValueError(transition)


def write_video(
    path, pictures, fps=FPS, *, codec="libx264", pix_fmt="yuv420p", times_s=None, prepare=None, muxer=None
):
    """Encode a clip in the container that the path's suffix names, and return the path.

    `times_s` gives each picture's time, `prepare` is called with the stream before the first
    picture, and `muxer` holds the container's options.
    """
    pictures = iter(pictures)
    first = next(pictures)
    tick = Fraction(1, 1000) if times_s else 1 / Fraction(fps)
    stamps = (round(time_s / tick) for time_s in times_s) if times_s else count()
    with av.open(str(path), "w", options=muxer) as container:
        options = (
            {"preset": "veryfast", "crf": "20", "mbtree": "0", "threads": "1"} if codec == "libx264" else {}
        )
        stream = container.add_stream(codec, rate=fps, options=options)
        stream.height, stream.width = first.shape[:2]
        stream.pix_fmt = pix_fmt
        stream.codec_context.time_base = tick
        if prepare:
            prepare(stream)
        for picture, stamp in zip(chain([first], pictures), stamps, strict=False):
            layout = "rgba" if picture.shape[2] == 4 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), layout)
            frame.pts, frame.time_base = stamp, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_sound(path, seconds=1, cover=None):
    """Write silence as AAC, with a picture as its cover art if one is given, and return the path."""
    rate = 16_000
    with av.open(str(path), "w") as container:
        sound = container.add_stream("aac", rate=rate, layout="mono")
        if cover is not None:
            _attach_cover(container, cover)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, seconds * rate), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = rate, 0
        container.mux(sound.encode(silence) + sound.encode())
    return path


def join_tracks(path, *sources, cover=None, muxer=None):
    """Copy each file's video into one container as a track of its own, and return the path."""
    with av.open(str(path), "w", options=muxer) as container, ExitStack() as stack:
        inputs = [stack.enter_context(av.open(str(source))) for source in sources]
        tracks = [container.add_stream_from_template(each.streams.video[0]) for each in inputs]
        if cover is not None:
            _attach_cover(container, cover)
        for each, track in zip(inputs, tracks, strict=True):
            for packet in each.demux(video=0):
                if packet.size:
                    packet.stream = track
                    container.mux(packet)
    return path


def _attach_cover(container, cover):
    art = container.add_stream("png")
    art.height, art.width = cover.shape[:2]
    art.pix_fmt = "rgb24"
    art.disposition = av.stream.Disposition.attached_pic
    container.mux(art.encode(av.VideoFrame.from_ndarray(cover, "rgb24")) + art.encode())


def encoded(picture, kind, *more, **options):
    """The bytes of a picture file. With more pictures, they are its further frames or pages."""
    first, *others = (
        Image.fromarray(each) if isinstance(each, np.ndarray) else each for each in (picture, *more)
    )
    file = io.BytesIO()
    first.save(file, kind, **options | ({"save_all": True, "append_images": others} if others else {}))
    return file.getvalue()


def trim_by_edit_list(path, start_s, end_s):
    """Trim an MP4 file as a phone does, keeping every frame in it, and return the path."""
    with av.open(str(path)) as container:
        ticks_a_second = container.streams.video[0].time_base.denominator
    data = bytearray(path.read_bytes())
    entry = data.rindex(b"elst") + 12
    _, delay = struct.unpack_from(">II", data, entry)
    struct.pack_into(
        ">II", data, entry, round(1000 * (end_s - start_s)), delay + round(start_s * ticks_a_second)
    )
    path.write_bytes(data)
    return path
