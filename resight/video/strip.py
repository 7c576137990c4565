"""The strip: a video as tiny grey thumbnails at a steady rate, in pieces that decode on their own."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext

from resight.video.picture import Pixels
from resight.video.results import PIECE_LENGTH, STRIP_RATE, StripPiece, strip_length
from resight.video.samples import Sample

X264_OPTIONS = {
    "preset": "superfast",
    "tune": "psnr",
    "bf": "0",
    "crf": "14",
    "maxrate": "56k",
    "bufsize": "64k",
}
"""A strip takes at most about 8 kB a second. JPEG needs more, and its noise looks like motion."""


class StripRecorder:
    """Makes one video's strip. A thumbnail is the mean of what is on the screen during its tick.

    That blur in time lets two strips agree when their ticks fall at different moments of the footage.
    """

    def __init__(self, on_piece: Callable[[StripPiece], None]) -> None:
        self._on_piece = on_piece
        self._shown: Pixels | None = None
        self._ticks = 0.0
        self._exposure: Pixels | float = 0.0
        self._thumbnails: list[Pixels] = []
        self._pieces = 0
        self._held_piece: bytes | None = None

    def record(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        """Add each sample to the strip, and pass them all on."""
        for sample in samples:
            self._expose(sample.time_s * STRIP_RATE)
            self._shown, self._held_piece = sample.grey.astype(np.float32), None
            yield sample

    def finish(self, duration_s: float) -> None:
        self._expose(strip_length(duration_s))
        if self._thumbnails:
            self._close_piece()

    def _expose(self, until_ticks: float) -> None:
        while self._shown is not None and self._ticks < until_ticks:
            if self._ticks == self._pieces * PIECE_LENGTH <= until_ticks - PIECE_LENGTH:
                self._hold_for_a_piece(self._shown)
                continue
            tick_end = int(self._ticks) + 1
            reached = min(tick_end, until_ticks)
            self._exposure = self._exposure + self._shown * (reached - self._ticks)
            self._ticks = reached
            if reached == tick_end:
                self._thumbnails.append(np.rint(self._exposure).astype(np.uint8))
                self._exposure = 0.0
                if len(self._thumbnails) == PIECE_LENGTH:
                    self._close_piece()

    def _hold_for_a_piece(self, shown: Pixels) -> None:
        """A frame may stay for hours, and is packed only once."""
        self._held_piece = self._held_piece or pack_thumbnails([shown.astype(np.uint8)] * PIECE_LENGTH)
        self._ticks += PIECE_LENGTH
        self._close_piece(self._held_piece)

    def _close_piece(self, packed: bytes | None = None) -> None:
        self._on_piece(StripPiece(self._pieces, packed or pack_thumbnails(self._thumbnails)))
        self._pieces += 1
        self._thumbnails = []


def pack_thumbnails(thumbnails: list[Pixels]) -> bytes:
    """Encode grey thumbnails as H.264 that decodes on its own."""
    codec = av.CodecContext.create("libx264", "w")
    assert isinstance(codec, VideoCodecContext)
    codec.height, codec.width = thumbnails[0].shape
    codec.pix_fmt = "gray"
    codec.framerate, codec.time_base = Fraction(STRIP_RATE), Fraction(1, STRIP_RATE)
    codec.thread_count = 1
    codec.options = dict(X264_OPTIONS)
    frames = [av.VideoFrame.from_ndarray(thumbnail, "gray") for thumbnail in thumbnails]
    return b"".join(bytes(packet) for frame in [*frames, None] for packet in codec.encode(frame))


def unpack_thumbnails(packed: bytes) -> Pixels:
    """A piece's thumbnails, as bytes by tick, row and column."""
    codec = av.CodecContext.create("h264", "r")
    codec.thread_count = 1
    packets = [*codec.parse(packed), *codec.parse(None), None]
    planes = (frame.planes[0] for packet in packets for frame in codec.decode(packet))
    return np.stack(
        [
            np.frombuffer(memoryview(luma), np.uint8).reshape(luma.height, -1)[:, : luma.width]
            for luma in planes
        ]
    )
