"""Picture files, as uploads."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from resight.errors import VideoError
from resight.video.images import is_still
from tests.clips import encoded, photo, still, write_video
from tests.video.scanned import scanned

COFFEE, ROCKET = photo("coffee"), photo("rocket")
HEIC = (Path(__file__).parent / "coffee_and_rocket.heic").read_bytes()
PEAK_MEMORY = """
import sys
from pathlib import Path
from resight.settings.video import Limits
from resight.video.frames import Frames

[frame] = Frames(Path(sys.argv[1]), Limits())
print(frame.display.width, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024)
"""


@pytest.fixture
def write(tmp_path):
    def run(data):
        (tmp_path / "no suffix").write_bytes(data)
        return tmp_path / "no suffix"

    return run


def rotated(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return encoded(np.rot90(COFFEE), kind, exif=exif)


STILLS = {
    **{
        kind: lambda kind=kind: encoded(COFFEE, kind)
        for kind in ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
    },
    **{
        f"rotated {kind}": lambda kind=kind: rotated(kind) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF")
    },
    "CMYK": lambda: encoded(Image.fromarray(COFFEE).convert("CMYK"), "JPEG"),
    "progressive": lambda: encoded(COFFEE, "JPEG", progressive=True, restart_marker_rows=1),
    "no end marker": lambda: encoded(COFFEE, "JPEG")[:-2],
    "progressive with no end marker": lambda: encoded(COFFEE, "JPEG", progressive=True)[:-2],
    "junk for an end marker": lambda: encoded(COFFEE, "JPEG")[:-2] + np.random.default_rng(0).bytes(9000),
    "damaged EXIF": lambda: encoded(COFFEE, "JPEG", exif=b"Exif\0\0nonsense"),
}


@pytest.mark.parametrize("kind", STILLS)
def test_a_photo_is_a_video_of_one_frame(write, kind):
    found = scanned(path := write(STILLS[kind]()))
    assert (found.photos, len(found.pictures[0]), found.summary.partial_cause) == (["coffee"], 1, None)
    assert (found.summary.width, found.summary.height) == (320, 180)
    assert is_still(path)


@pytest.mark.parametrize("kind", ["MPO", "TIFF", "HEIC"])
def test_each_picture_in_a_file_is_examined(write, kind):
    path = write(HEIC if kind == "HEIC" else encoded(COFFEE, kind, ROCKET))
    assert scanned(path).photos == ["coffee", "rocket"]
    assert is_still(path)


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "AVIF"])
def test_an_animation_is_not_still(write, kind):
    assert not is_still(write(encoded(COFFEE, kind, ROCKET)))


@pytest.mark.parametrize("end", [None, -2])
def test_a_motion_photo_is_still_and_its_clip_is_examined(write, tmp_path, end):
    clip = write_video(tmp_path / "clip.mp4", still("chelsea", 1))
    found = scanned(path := write(encoded(COFFEE, "JPEG")[:end] + bytes(8) + clip.read_bytes()))
    assert (found.photos, found.summary.partial_cause) == (["coffee", "chelsea"], None)
    assert (is_still(path), is_still(clip)) == (True, False)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("repeats", [8, 60])
def test_a_long_picture_is_examined_in_parts_too(write, axis, repeats):
    found = scanned(write(encoded(np.concatenate([COFFEE] * repeats, axis), "JPEG")))
    whole, *parts = (min(own[0].shape[:2]) for own in found.pictures)
    assert (found.names[1], found.summary.partial_cause) == ("part 1 of picture 1", None)
    assert min(parts) > 2 * whole


def test_a_jpeg_that_is_cut_short_is_partial(write):
    assert "cut short" in scanned(write(encoded(COFFEE, "JPEG")[:5000])).summary.partial_cause


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "AVIF", "BMP", "TIFF", "HEIC"])
def test_another_picture_that_is_cut_short_fails(write, kind):
    data = HEIC if kind == "HEIC" else encoded(COFFEE, kind)
    with pytest.raises(VideoError, match="unreadable"):
        scanned(write(data[: len(data) // 3]))


@pytest.mark.parametrize(("kind", "limit"), [("PNG", 50_000), ("JPEG", 25_000), ("WEBP", 100_000)])
def test_a_picture_past_its_limit_fails(write, kind, limit):
    with pytest.raises(VideoError, match=r"too large: 320 × 180.* 50,000 pixels"):
        scanned(write(encoded(COFFEE, kind)), max_picture_pixels=limit)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc")
@pytest.mark.parametrize(("kind", "size"), [("PNG", (10_900, 10_900)), ("JPEG", (16_320, 12_240))])
def test_a_huge_picture_takes_little_memory(write, kind, size):
    Image.new("L", size, 99).save(file := io.BytesIO(), kind, compress_level=1)
    command = [sys.executable, "-c", PEAK_MEMORY, write(file.getvalue())]
    width, megabytes = map(int, subprocess.check_output(command).split())
    assert width == size[0]
    assert megabytes < 400
