"""Makes the demo's clips: slow camera moves over photographs, some of which show the same thing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from resight.errors import ResightError
from resight.models.samples import sample_pictures
from resight.operations.output import write_mp4
from resight.video.picture import Pixels

SIZE = (640, 480)
FPS = 12
SHOT_S = 1.5


@dataclass(frozen=True)
class Take:
    picture: str
    zoom: tuple[float, float] = (1.0, 1.08)
    """At the shot's start and end."""
    mirrored: bool = False
    light: float = 1.0


CLIPS = {
    "breakfast": (Take("chelsea"), Take("coffee")),
    "garage": (Take("motorcycle_left"), Take("astronaut")),
    "launch": (Take("rocket"), Take("astronaut", zoom=(1.2, 1.1), mirrored=True, light=1.1)),
    "ride": (Take("motorcycle_right", zoom=(1.1, 1.0)), Take("chelsea", mirrored=True, light=0.8)),
    "stranger": (Take("camera"),),
}


def make_clips(folder: Path) -> list[Path]:
    """Write the clips that are not there yet, and return the paths of all."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ResightError(f"cannot make {folder}: {error.strerror}") from error
    pictures = sample_pictures()
    paths = {folder / f"{name}.mp4": takes for name, takes in CLIPS.items()}
    for path, takes in paths.items():
        if not path.exists():
            write_mp4(path, ((number / FPS, frame) for number, frame in enumerate(_film(takes, pictures))))
    return list(paths)


def _film(takes: Sequence[Take], pictures: dict[str, Pixels]) -> Iterator[Pixels]:
    for take in takes:
        picture = cv2.convertScaleAbs(pictures[take.picture], alpha=take.light)
        if take.mirrored:
            picture = cv2.flip(picture, 1)
        height, width = picture.shape[:2]
        for zoom in np.linspace(*take.zoom, round(SHOT_S * FPS)):
            scale = zoom * max(SIZE[0] / width, SIZE[1] / height)
            # The top edge stays in view, because that is where faces are.
            view = np.array([[scale, 0, (SIZE[0] - scale * width) / 2], [0, scale, 0]])
            yield cv2.warpAffine(picture, view, SIZE, borderMode=cv2.BORDER_REPLICATE)
