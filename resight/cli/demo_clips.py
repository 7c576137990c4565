"""The demo's clips and banks. A clip is a slow camera move over photographs, some of the same thing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from resight.errors import ResightError, UnknownBankError
from resight.library import Library
from resight.models.samples import sample_pictures
from resight.moderation.texts import Label
from resight.rendering.output import whole_file, write_mp4
from resight.video.picture import Pixels

SIZE = (640, 480)
FPS = 12
SHOT_S = 1.5


@dataclass(frozen=True)
class CameraMove:
    picture: str
    zoom: tuple[float, float] = (1.0, 1.08)
    """The zoom goes from the first value to the second during the shot."""
    mirrored: bool = False
    light: float = 1.0


CLIPS = {
    "breakfast": (CameraMove("coffee"),),
    "garage": (CameraMove("motorcycle_left"), CameraMove("astronaut")),
    "launch": (CameraMove("rocket"), CameraMove("astronaut", zoom=(1.2, 1.1), mirrored=True, light=1.1)),
    "nap": (CameraMove("chelsea", zoom=(1.15, 1.0)),),
    "ride": (
        CameraMove("motorcycle_right", zoom=(1.1, 1.0)),
        CameraMove("chelsea", mirrored=True, light=0.8),
    ),
    "stranger": (CameraMove("camera"), CameraMove("camera", zoom=(1.6, 1.4))),
}
ORIGINAL, REPOST = "stranger", "repost"
RIGHTS, PRODUCTS, WORDS = "demo-rights", "demo-products", "demo-words"
DESCRIPTION, SOUGHT = "a motorcycle", "a rocket on its launch pad"
BAR = 48
"""The repost is framed with bars of this height."""
CUP = np.s_[10:330, 150:440]
"""The cup lies here in the photograph "coffee"."""


@dataclass(frozen=True)
class DemoFiles:
    clips: list[Path]
    original: Path
    """Another clip is a re-upload of this one."""
    example: Path
    """This picture is of a thing that one clip shows."""


def make_files(folder: Path) -> DemoFiles:
    """Write the clips that are not there yet, and the example picture."""
    try:
        (folder / "clips").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ResightError(f"cannot make {folder / 'clips'}: {error.strerror}") from error
    pictures = sample_pictures()
    films = {name: _film(moves, pictures) for name, moves in CLIPS.items()}
    films[REPOST] = map(_reposted, _film(CLIPS[ORIGINAL], pictures))
    paths = {name: folder / "clips" / f"{name}.mp4" for name in films}
    for name, frames in films.items():
        if not paths[name].exists():
            write_mp4(paths[name], ((number / FPS, frame) for number, frame in enumerate(frames)))
    with whole_file(example := folder / "cup.png") as file:
        file.write(cv2.imencode(".png", pictures["coffee"][CUP])[1].tobytes())
    return DemoFiles(list(paths.values()), paths[ORIGINAL], example)


def remove_banks(library: Library) -> None:
    """Remove an earlier run's banks, since matches name no video that is flagged."""
    for bank in (RIGHTS, PRODUCTS, WORDS):
        with suppress(UnknownBankError):
            library.banks.remove(bank)
            library.banks.settle()


def fill_banks(library: Library, files: DemoFiles) -> None:
    for bank, action, file, label in (
        (RIGHTS, "block", files.original, Label("Claimed by its owner", "claim-1")),
        (PRODUCTS, "review", files.example, Label("A recalled product", "recall-7")),
    ):
        library.banks.create(bank, action)
        if cause := library.bank_files(bank, file, label)[0].error:
            raise ResightError(f"{file}: {cause}")


def describe(library: Library) -> None:
    library.banks.create(WORDS)
    if cause := library.bank_words(WORDS, DESCRIPTION, Label("Stunts need an age check"))[0].error:
        raise ResightError(cause)


def _reposted(frame: Pixels) -> Pixels:
    """Mirror, shrink, frame and caption a picture."""
    small = cv2.resize(cv2.flip(frame, 1), None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    framed = cv2.copyMakeBorder(small, BAR, BAR, 0, 0, cv2.BORDER_CONSTANT)
    return cv2.putText(framed, "WAIT FOR IT", (140, 34), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)


def _film(moves: Sequence[CameraMove], pictures: dict[str, Pixels]) -> Iterator[Pixels]:
    for move in moves:
        picture = cv2.convertScaleAbs(pictures[move.picture], alpha=move.light)
        if move.mirrored:
            picture = cv2.flip(picture, 1)
        height, width = picture.shape[:2]
        for zoom in np.linspace(*move.zoom, round(SHOT_S * FPS)):
            scale = zoom * max(SIZE[0] / width, SIZE[1] / height)
            # The top edge stays in view, because that is where faces are.
            view = np.array([[scale, 0, (SIZE[0] - scale * width) / 2], [0, scale, 0]])
            yield cv2.warpAffine(picture, view, SIZE, borderMode=cv2.BORDER_REPLICATE)
