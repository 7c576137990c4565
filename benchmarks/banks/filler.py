"""Made-up pictures to fill a bank with: parts of real photographs, and drawn logos."""

import string
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from resight.evaluation.sets import read_truth
from resight.models.arrays import Picture

LOGO_SIZE = (400, 260)


def photographs(sets: Path) -> list[Picture]:
    """A frame of each clip. Products are left out, as some examples show the same ones."""
    folder, frames = sets / "instances", []
    for name, labels in sorted(read_truth(folder).items()):
        if labels["category"] != "product":
            with av.open(folder / name) as container:
                frames += (each.to_ndarray(format="bgr24") for each in islice(container.decode(video=0), 1))
    return frames


def filler_picture(number: int, photos: Sequence[Picture]) -> Picture:
    """Every other one is a logo."""
    random = np.random.default_rng(number)
    return _logo(random) if number % 2 else _part_of(photos[number // 2 % len(photos)], random)


def _part_of(photo: Picture, random: np.random.Generator) -> Picture:
    whole = np.array(photo.shape[:2])
    height, width = (whole * random.uniform(0.45, 1, 2)).astype(int)
    top, left = random.integers(whole - (height, width) + 1)
    stretch = random.uniform(0.75, 1.33)
    return cv2.resize(photo[top : top + height, left : left + width], None, fx=stretch, fy=1 / stretch)


def _logo(random: np.random.Generator) -> Picture:
    def colour(low: int, high: int) -> tuple[int, ...]:
        return tuple(random.integers(low, high, 3).tolist())

    logo = Image.new("RGB", LOGO_SIZE, colour(190, 256))
    draw = ImageDraw.Draw(logo)
    for _ in range(random.integers(1, 5)):
        corners = random.uniform(0, LOGO_SIZE, (random.integers(3, 7), 2))
        if random.random() < 0.5:
            draw.polygon(corners.ravel().tolist(), colour(60, 220))
        else:
            box = [*corners.min(0), *corners.max(0)]
            draw.ellipse(box, colour(60, 220), colour(0, 120), int(random.integers(12)))
    name = "".join(random.choice(list(string.ascii_letters), random.integers(2, 9)))
    font = ImageFont.load_default(min(150, 560 / len(name)))
    middle = LOGO_SIZE[0] / 2, LOGO_SIZE[1] * random.uniform(0.3, 0.7)
    draw.text(middle, name, colour(0, 90), font, "mm", stroke_width=int(random.integers(4)))
    slant = np.array([[1, random.uniform(-0.3, 0.3), 0], [random.uniform(-0.1, 0.1), 1, 0]])
    return cv2.warpAffine(np.asarray(logo), slant, LOGO_SIZE, borderMode=cv2.BORDER_REPLICATE)
