"""Videos that show a known thing, analysed by the real decoder and local features but by no network."""

import io
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import skimage.data
from PIL import Image

from resight.consumers.stages import Stages
from resight.search.stored_chunks import describe_chunks
from resight.v1.analysis_pb2 import Features
from tests import clips, fakes

SIZE = (480, 320)
THING = cv2.resize(skimage.data.astronaut()[20:320, 100:400], (100, 100), interpolation=cv2.INTER_AREA)
BOX = (200 / SIZE[0], 60 / SIZE[1], 100 / SIZE[0], 100 / SIZE[1])
"""Where the thing is, in the second shot of a video that shows it: from 1 s to 2 s."""


def png(pixels=THING):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


@cache
def video(shows_it):
    picture = clips.photo("coffee", SIZE).copy()
    if shows_it:
        picture[60:160, 200:300] = THING
    with TemporaryDirectory() as folder:
        clip = clips.still("chelsea", 1, SIZE) + [picture] * clips.FPS
        return clips.write_video(Path(folder) / "video.mp4", clip).read_bytes()


class WithoutNetworks(Stages):
    def tracklets(self, settings, stores):
        return lambda shots: shots

    def features(self, settings, stores):
        def stage(found):
            parts = {name: getattr(found, name) for name in ("upload", "media", "shots", "keyframes")}
            return Features(chunks=describe_chunks(found, stores.blobs, settings), **parts)

        return stage


def without_networks(monkeypatch):
    fakes.install(monkeypatch, WithoutNetworks())


def sure(found):
    """The videos of the confident hits."""
    return sorted(hit.video_id for hit in found.hits if hit.confident)
