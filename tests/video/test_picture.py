from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import Colorspace, ColorTrc

from resight.settings.video import Limits
from resight.video.frames import Frames
from resight.video.picture import Display, Frame
from tests.clips import photo, still, write_video

ORANGE = (200, 90, 30)


def first_frame(path):
    return next(iter(Frames(path, Limits())))


def shown(decoded):
    """The mean RGB of a frame that has been through the steps that a keyframe takes."""
    return Frame(0, decoded, Display.of(decoded, None)).reduced(64).bgr(64).mean((0, 1))[::-1]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_every_orientation_is_shown_upright(tmp_path, quarters, mirrored):
    def orient(stream):
        stream.set_display_rotation(90 * quarters, hflip=mirrored)

    frame = first_frame(write_video(tmp_path / "a.mp4", still("coffee", 0.1), prepare=orient))
    expected = np.rot90(photo("coffee"), quarters)[:, :: -1 if mirrored else 1, ::-1].copy()
    assert cv2.PSNR(frame.bgr(), expected) > 27
    luma = frame.thumbnail(frame.display.size(80))[..., 0]
    grey = cv2.resize(cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY), luma.shape[::-1])
    assert np.corrcoef(luma.ravel(), grey.ravel())[0, 1] > 0.95


def test_an_absurd_pixel_aspect_is_ignored():
    decoded = av.VideoFrame.from_ndarray(photo("coffee"), "rgb24")
    assert Display.of(decoded, Fraction(500)).size() == (320, 180)


def test_wide_pixels_are_stretched_before_rotating(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    frame = first_frame(write_video(tmp_path / "a.mp4", still("coffee", 0.1, (100, 100)), prepare=prepare))
    assert frame.bgr().shape == (200, 100, 3)


@pytest.mark.parametrize("color_range", ["MPEG", "JPEG"])
@pytest.mark.parametrize("matrix", ["ITU601", "ITU709"])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "nv12"])
def test_colour_follows_the_matrix_and_range(pixel_format, matrix, color_range):
    rgb = av.VideoFrame.from_ndarray(np.full((144, 256, 3), ORANGE, np.uint8), "rgb24")
    decoded = rgb.reformat(format=pixel_format, dst_colorspace=matrix, dst_color_range=color_range)
    assert shown(decoded) == pytest.approx(ORANGE, abs=4)


@pytest.mark.parametrize("pixel_format", ["rgb24", "bgra", "gbrp"])
def test_rgb_video_keeps_its_colours(pixel_format):
    rgb = av.VideoFrame.from_ndarray(np.full((144, 256, 3), ORANGE, np.uint8), "rgb24")
    assert shown(rgb.reformat(format=pixel_format)) == pytest.approx(ORANGE, abs=4)


@pytest.mark.parametrize(
    ("shape", "matrix"), [((480, 640), Colorspace.ITU601), ((720, 1280), Colorspace.ITU709)]
)
def test_untagged_colour_is_guessed_from_the_size(shape, matrix):
    rgb = av.VideoFrame.from_ndarray(np.full((*shape, 3), ORANGE, np.uint8), "rgb24")
    decoded = rgb.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range="MPEG")
    decoded.colorspace = 2
    assert shown(decoded) == pytest.approx(ORANGE, abs=4)


@pytest.mark.parametrize(
    ("transfer", "signal", "level"),
    [  # BT.2408's levels for an 18% grey card and for white paper, then the brightest signal
        (ColorTrc.SMPTE2084, 0.38, 100),
        (ColorTrc.SMPTE2084, 0.58, 230),
        (ColorTrc.SMPTE2084, 1.0, 255),
        (ColorTrc.ARIB_STD_B67, 0.38, 100),
        (ColorTrc.ARIB_STD_B67, 0.75, 230),
    ],
)
def test_hdr_is_tone_mapped(transfer, signal, level):
    rgb = av.VideoFrame.from_ndarray(np.full((144, 256, 3), signal * 65535, np.uint16), "rgb48le")
    decoded = rgb.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")
    decoded.color_trc = transfer
    assert shown(decoded) == pytest.approx([level] * 3, abs=5)


@pytest.mark.parametrize("tag", [*range(20), 255])
def test_any_colour_tag_gives_a_picture(tmp_path, tag):
    def prepare(stream):
        stream.codec_context.colorspace = tag

    frame = first_frame(write_video(tmp_path / "a.mkv", still("coffee", 0.04), codec="ffv1", prepare=prepare))
    assert cv2.PSNR(frame.reduced(320).bgr(), photo("coffee")[..., ::-1].copy()) > 22
