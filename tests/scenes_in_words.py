"""Clips of photographs that words can tell apart. Their tests run the real SigLIP, and no detector."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests import clips

SIZE = (320, 240)
CAT, COFFEE, ROCKET, ASTRONAUT = "chelsea", "coffee", "rocket", "astronaut"


@cache
def clip(*shots, mirrored=False):
    """The bytes of a clip. Each shot is a photograph's name, or that and its seconds."""
    timed = (shot if isinstance(shot, tuple) else (shot, 1) for shot in shots)
    frames = [frame for name, seconds in timed for frame in clips.still(name, seconds, SIZE)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        return clips.write_video(
            path, [frame[:, ::-1].copy() for frame in frames] if mirrored else frames
        ).read_bytes()


def picture(name):
    return clips.encoded(clips.photo(name, SIZE), "PNG")
