"""Files of one clip and its re-uploads, for tests that go through the stores."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from resight.consumers.stages import Stages
from resight.matches.recorded_matches import object_id
from resight.search.stored_chunks import describe_chunks
from resight.v1.analysis_pb2 import Features
from tests import fakes
from tests.clips import write_video
from tests.scenes import FPS, black, branded, cut, mirrored, murky, scene

_CLIPS = {
    "original": lambda: scene(1, 4),
    "mirrored": lambda: mirrored(cut(scene(1, 4), 1, 4)),
    "branded": lambda: branded(scene(1, 4)),
    "other": lambda: scene(2, 2),
    "murky": lambda: murky(scene(3, 4)),
    "murky excerpt": lambda: murky(cut(scene(3, 4), 1, 4)),
    "blink": lambda: black(0.25),
}


@cache
def content(name):
    """The "mirrored" one starts a second into the original."""
    with TemporaryDirectory() as folder:
        return write_video(Path(folder) / "clip.mp4", _CLIPS[name](), FPS).read_bytes()


def write(path, name):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content(name))
    return path


def features_stage(blobs, settings):
    """Real local features, and in place of the networks' objects one dog, the same in every video."""

    def stage(found):
        features = Features(upload=found.upload, media=found.media)
        if found.keyframes:
            features = fakes.features_of(found.upload, ["dog"])
            [dog], [embedding] = features.objects, features.embeddings
            dog.object_id = embedding.object_id = object_id(found.upload.video_id, dog.tracklets[0])
            features.MergeFrom(Features(media=found.media, shots=found.shots, keyframes=found.keyframes))
            features.chunks.extend(describe_chunks(found, blobs, settings))
        return features

    return stage


class WithoutNetworks(Stages):
    def tracklets(self, settings, stores):
        return lambda shots: shots

    def features(self, settings, stores):
        return features_stage(stores.blobs, settings)


def without_networks(monkeypatch):
    fakes.install(monkeypatch, WithoutNetworks())


def grouped(library):
    return [[video.video_id for video in group.videos] for group in library.duplicates()]
