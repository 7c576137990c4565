import io

import numpy as np
import pytest
import skimage.data
from PIL import ExifTags, Image

from resight.errors import PictureError
from resight.settings.search import ExampleSettings
from resight.vision.instance_search.example_files import read_flattenings, read_picture

SETTINGS = ExampleSettings()
PHOTO = Image.fromarray(skimage.data.coffee()).resize((120, 80))
BGR = np.asarray(PHOTO)[:, :, ::-1]


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("mode", "kind"), [("RGB", "WEBP"), ("RGB", "JPEG"), ("CMYK", "JPEG"), ("P", "GIF"), ("RGBA", "PNG")]
)
def test_every_format_gives_the_same_colours(mode, kind):
    image = PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)
    assert difference(read_picture(saved(image, kind, quality=95), SETTINGS), BGR) < 4


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_grey_keeps_its_shades(depth):
    grey = np.asarray(PHOTO.convert("L"))
    deep = Image.fromarray(grey.astype(depth) * (np.iinfo(depth).max // 255))
    assert difference(read_picture(saved(deep), SETTINGS), grey[:, :, None]) < 2


def test_a_box_is_taken_after_exif_rotation():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    data = saved(PHOTO.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=98, subsampling=0)
    assert difference(read_picture(data, SETTINGS, (0.5, 0.25, 0.5, 0.5)), BGR[20:60, 60:]) < 3


@pytest.mark.parametrize("ink", [0, 255])
def test_a_shape_held_only_in_transparency_shows_and_is_trimmed(ink):
    pixels = np.full((100, 100, 4), (ink, ink, ink, 0), np.uint8)
    pixels[20:60, 30:40, 3] = pixels[50:60, 30:80, 3] = 255
    picture = read_picture(saved(Image.fromarray(pixels)), SETTINGS)
    assert picture.shape == (40, 50, 3)
    assert (picture[0, 0, 0], picture[0, -1, 0]) == (ink, 255 - ink)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "unreadable"),
        (saved(PHOTO, "JPEG")[:900], "unreadable"),
        (saved(PHOTO.resize((200, 9))), "too small: 200 × 9"),
        (saved(Image.new("RGB", (64, 64), "red")), "blank"),
        (saved(Image.new("RGBA", (64, 64))), "wholly transparent"),
        (saved(Image.new("1", (12_000, 11_000))), "120,000,000 pixels"),
        (saved(Image.new("1", (20_000, 10_000))), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_useless_picture_is_refused_with_its_cause(data, cause):
    with pytest.raises(PictureError, match=cause):
        read_picture(data, SETTINGS)


def test_too_many_bytes_are_refused():
    with pytest.raises(PictureError, match="100 bytes"):
        read_picture(saved(PHOTO), ExampleSettings(max_bytes=100))


@pytest.mark.parametrize(
    "box", [(10, 10, 50, 50), (0.8, 0, 0.5, 1), (0.5, 0.5, -0.2, 0.2), (np.nan, 0, 1, 1)]
)
def test_a_box_outside_the_picture_is_refused(box):
    with pytest.raises(PictureError, match="not within the picture"):
        read_picture(saved(PHOTO), SETTINGS, box)


def test_a_transparent_picture_keeps_its_light_and_dark_parts():
    pixels = np.zeros((40, 100, 4), np.uint8)
    pixels[:, :40], pixels[:, 60:] = (0, 0, 0, 255), 255
    flattenings = read_flattenings(saved(Image.fromarray(pixels)), SETTINGS)
    assert [each[20, [20, 50, 80], 0].tolist() for each in flattenings] == [
        [0, 128, 255],
        [0, 255, 255],
        [0, 0, 255],
    ]
