from contextlib import closing

import numpy as np
import pytest

from resight.settings.video import VideoSettings
from resight.video.decoder import Decoder
from resight.video.results import PIECE_LENGTH, STRIP_RATE
from resight.video.scan import scan
from resight.video.strip import unpack_thumbnails
from tests.clips import pan, write_video


def flat(level, size=(160, 90)):
    return np.full((size[1], size[0], 3), level, np.uint8)


def strip_of(path):
    pieces = []
    scan(path, VideoSettings(), 1, lambda _: None, pieces.append)
    return np.concatenate([unpack_thumbnails(piece.packed) for piece in pieces])


def test_decoder_hands_over_pieces_that_decode_alone(tmp_path):
    path = write_video(tmp_path / "a.mp4", pan("astronaut", 10, size=(160, 90)))
    pieces = []
    with closing(Decoder(VideoSettings())) as decoder:
        decoder.scan(path, lambda _: None, pieces.append)
    assert [piece.number for piece in pieces] == [0, 1]
    assert unpack_thumbnails(pieces[1].packed).shape == (10 * STRIP_RATE - PIECE_LENGTH, 72, 128)


def test_thumbnail_is_the_mean_of_its_tick_whatever_the_frame_rate(tmp_path):
    pictures = [flat(0), flat(255), flat(0), flat(0)]
    path = write_video(tmp_path / "a.mp4", pictures, times_s=[0, 2.0625, 3, 3.96])
    levels = strip_of(path)[: 4 * STRIP_RATE].mean(axis=(1, 2))
    assert levels == pytest.approx([16] * 16 + [126] + [235] * 7 + [16] * 8, abs=3)


def test_one_file_always_gives_the_same_strip(tmp_path):
    path = write_video(tmp_path / "a.mp4", pan("astronaut", 3, speed=0.5))
    first, *others = (strip_of(path) for _ in range(4))
    assert all(np.array_equal(first, other) for other in others)


def test_single_tall_frame_has_a_tall_thumbnail(tmp_path):
    assert strip_of(write_video(tmp_path / "a.mp4", [flat(90, (90, 160))])).shape == (1, 128, 72)


def test_noise_stays_within_the_byte_budget(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 72, 128, 3), np.uint8)
    pieces = []
    scan(write_video(tmp_path / "a.mp4", noise, fps=8), VideoSettings(), 1, lambda _: None, pieces.append)
    assert sum(len(piece.packed) for piece in pieces) < 8 * 8500


def test_a_held_frame_fills_the_strip_until_the_next(tmp_path):
    pictures = [np.full((36, 64, 3), level, np.uint8) for level in (40, 120, 200)]
    path, pieces = write_video(tmp_path / "a.mkv", pictures, times_s=[0, 1, 3001]), []
    scan(path, VideoSettings(), 1, lambda _: None, pieces.append)
    assert [piece.number for piece in pieces] == list(range(376))
    assert len({piece.packed for piece in pieces[1:-1]}) == 1
    assert unpack_thumbnails(pieces[200].packed) == pytest.approx(
        np.full((PIECE_LENGTH, 72, 128), 119), abs=2
    )
