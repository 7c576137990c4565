"""Openly licensed pictures that every installation has, from scikit-image's wheel."""

from importlib.resources import files

import cv2
import numpy as np

from resight.models.arrays import Picture

_FILES = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "rocket.jpg",
    "camera.png",
    "motorcycle_left.png",
    "motorcycle_right.png",
)


def sample_pictures() -> dict[str, Picture]:
    """Photographs by name: a person, a cat, a cup, a rocket, a photographer and two views of a motorcycle."""
    folder = files("skimage") / "data"
    return {name.split(".")[0]: np.asarray(cv2.imread(str(folder / name))) for name in _FILES}


def varied_pictures(count: int, width: int, height: int, seed: int) -> list[Picture]:
    """The samples cropped, tiled, mirrored and lit anew, to stand in for the range of real footage."""
    random = np.random.default_rng(seed)
    samples = list(sample_pictures().values())

    def view(sample: Picture, width: int, height: int) -> Picture:
        share = random.uniform(0.5, 1)
        rows, columns = (round(side * share) for side in sample.shape[:2])
        top, left = (random.integers(side - round(side * share) + 1) for side in sample.shape[:2])
        crop = sample[top : top + rows, left : left + columns, :][:, :: random.choice([1, -1])]
        lit = cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA) * random.uniform(0.7, 1.3, 3)
        return np.asarray(lit.clip(0, 255), np.uint8)

    pictures = []
    for number in range(count):
        picture = view(samples[number % len(samples)], width, height)
        for _ in range(number % 3):
            inset = view(samples[random.integers(len(samples))], width // 3, height // 3)
            top, left = random.integers(height * 2 // 3), random.integers(width * 2 // 3)
            picture[top : top + height // 3, left : left + width // 3] = inset
        pictures.append(picture)
    return pictures
