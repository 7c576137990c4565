"""Hours of footage in which no frame repeats, made cheaply and written straight to the stores.

Each shot is a seeded collage of four warped frames from other sets, seen in three views a second apart.
Each video is then stored four ways: plain, mirrored, inverted, and both. Those have words of their own,
and need no SIFT of their own, as mirroring and inverting a descriptor only changes its signs.
"""

import json
import math
import pickle
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import islice, product
from pathlib import Path

import av
import cv2
import numpy as np

from resight.consumers.matcher import MatcherStage
from resight.models.arrays import Array
from resight.search.stored_chunks import store_chunks
from resight.settings import Settings
from resight.storage.files import Fingerprint
from resight.storage.packs import KeyframeWriter
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Chunk, Features, Media, Shot
from resight.v1.upload_pb2 import Upload
from resight.video.results import Keyframe
from resight.videos import revisions
from resight.vision.local_features.chunks import cut_chunks
from resight.vision.local_features.described_frames import (
    DescribedFrame,
    decoded,
    describe_frames,
    pack_frames,
    unpack_frames,
)
from resight.vision.local_features.features import scaled

SETS = ("instances", "copies/originals", "subjects", "broadcasts", "speed")
FRAMES_A_SOURCE = 40
WIDTH, HEIGHT = 480, 270
SHOTS, SHOT_S = 20, 3
WAYS = list(product((False, True), repeat=2))


def add_distractors(hours: float, sets: Path, cache_folder: Path, settings: Settings) -> None:
    """What is slow to make is kept in `cache_folder`, and outlasts a change of the stores' formats."""
    cache_folder.mkdir(parents=True, exist_ok=True)
    sources = cache(lambda: list(real_frames(sets, SETS)))
    with closing(Stores(settings)) as stores:
        for seed in range(math.ceil(hours * 3600 / (len(WAYS) * SHOTS * SHOT_S))):
            if not (path := cache_folder / f"{seed}.pickle").exists():
                made = list(_film(sources(), np.random.default_rng(seed)))
                path.write_bytes(
                    pickle.dumps((made, pack_frames(describe_frames(made, settings.search.features))))
                )
            keyframes, packed = pickle.loads(path.read_bytes())
            for way, (mirrored, inverted) in enumerate(WAYS):
                pairs = zip(keyframes, unpack_frames(packed), strict=True)
                changed = (_changed(keyframe, frame, mirrored, inverted) for keyframe, frame in pairs)
                _store(f"distractor-{seed}-{way}", changed, stores, settings)
        stores.index().collections.settle()


def real_frames(sets: Path, names: Sequence[str]) -> Iterator[Array]:
    """A grey frame a second. Products are left out, as some examples show the same ones."""
    labels = json.loads((sets / "instances/truth.json").read_bytes())
    products = {sets / "instances" / name for name, its in labels.items() if its["category"] == "product"}
    for name in names:
        for path in sorted(set((sets / name).rglob("*.mp4")) - products):
            with av.open(path) as container:
                frames = islice(
                    container.decode(video=0), 0, 1 if name == "instances" else 25 * FRAMES_A_SOURCE, 25
                )
                yield from (scaled(frame.to_ndarray(format="gray"), WIDTH) for frame in frames)


def _film(sources: Sequence[Array], random: np.random.Generator) -> Iterator[Keyframe]:
    for shot in range(SHOTS):
        collage = np.empty((HEIGHT, WIDTH), np.uint8)
        x, y = (random.uniform(0.2, 0.8, 2) * (WIDTH, HEIGHT)).astype(int)
        for tile in (collage[:y, :x], collage[:y, x:], collage[y:, :x], collage[y:, x:]):
            tile[:] = warped(sources[random.integers(len(sources))], tile.shape, 0.4, random)
        for second in range(SHOT_S):
            view = warped(collage, collage.shape, 0.05, random)
            yield Keyframe(shot * SHOT_S + second + 0.5, shot, jpeg_of(view))


def warped(picture: Array, shape: tuple[int, ...], strength: float, random: np.random.Generator) -> Array:
    """About its middle: zoomed, sheared, rotated and shifted."""
    linear = (np.eye(2) + random.uniform(-1, 1, (2, 2)) * strength / 2) * np.exp(
        random.uniform(-1, 1) * strength
    )
    centre = np.array(picture.shape[::-1]) * (1 + random.uniform(-1, 1, 2) * strength) / 2
    shift = np.array(shape[::-1]) / 2 - linear @ centre
    return cv2.warpAffine(
        picture, np.column_stack([linear, shift]), shape[::-1], borderMode=cv2.BORDER_REFLECT
    )


def _changed(
    keyframe: Keyframe, frame: DescribedFrame, mirrored: bool, inverted: bool
) -> tuple[Keyframe, DescribedFrame]:
    grey, features = decoded(keyframe), frame.features
    if mirrored:
        grey, features = cv2.flip(grey, 1), features.mirrored()
    if inverted:
        grey, features = 255 - grey, features.inverted()
    return replace(keyframe, jpeg=jpeg_of(grey)), replace(frame, features=features)


def jpeg_of(grey: Array) -> bytes:
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _store(
    video_id: str, video: Iterator[tuple[Keyframe, DescribedFrame]], stores: Stores, settings: Settings
) -> None:
    upload = Upload(video_id=video_id, revision=1, uri=f"file:///{video_id}")
    if revisions.accept(stores.catalog, upload, Fingerprint("", video_id)) is None:
        return
    writer, frames = KeyframeWriter(stores.blobs, upload), []
    for keyframe, frame in video:
        writer.add(keyframe)
        frames.append(frame)
    shots = [Shot(start_s=shot * SHOT_S, end_s=(shot + 1) * SHOT_S) for shot in range(SHOTS)]
    packed = (
        (Chunk(start_s=chunk.start_s, end_s=chunk.end_s, shot=chunk.shot), pack_frames(chunk.frames))
        for chunk in cut_chunks(frames, shots)
    )
    features = Features(
        upload=upload,
        media=Media(duration_s=SHOTS * SHOT_S, width=WIDTH, height=HEIGHT),
        shots=shots,
        keyframes=writer.finish(),
        chunks=store_chunks(packed, upload, stores.blobs),
    )
    MatcherStage(settings, stores)(features)
