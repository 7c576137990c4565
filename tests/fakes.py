"""Stand-ins for the vision stages. A video is a text file that names the things in it, as in "cat dog".

It has no strip, so it is never a copy, and two files with one text are each analysed.
"""

import zlib

import numpy as np

from resight.consumers import stages
from resight.consumers.shots import ShotsStage
from resight.errors import VideoError
from resight.settings.reid import ReidSettings
from resight.storage.packs import read_keyframes
from resight.v1.analysis_pb2 import Box, Embedding, Features, Media, Object, Tracklet
from resight.v1.upload_pb2 import Upload
from resight.video.results import Keyframe, Shot, Summary

MODEL_ID = ReidSettings().model_id


def embedding_of(thing, object_id="", model_id=MODEL_ID):
    vector = np.random.default_rng(zlib.crc32(thing.encode())).normal(size=256)
    unit = (vector / np.linalg.norm(vector)).astype("<f2")
    return Embedding(object_id=object_id, model_id=model_id, vector=unit.tobytes())


def features_of(upload: Upload, things, model_id=MODEL_ID):
    features = Features(upload=upload, media=Media(duration_s=1))
    for number, thing in enumerate(things):
        object_id = f"{zlib.crc32(upload.video_id.encode()):x}-{number}"
        tracklet = Tracklet(label=thing, boxes=[Box(x=0.25, y=0.25, w=0.5, h=0.5)])
        features.objects.append(Object(object_id=object_id, label=thing, major=True, tracklets=[tracklet]))
        features.embeddings.append(embedding_of(thing, object_id, model_id))
    return features


def install(monkeypatch, fake_stages):
    """Give the stages to every runner that is given none, such as the command line's."""
    monkeypatch.setattr(stages, "DEFAULT", fake_stages)
    return fake_stages


class Vision(stages.Stages):
    """It is its own decoder. The word "broken" fails a video, and "cut" makes it partial."""

    def __init__(self):
        self.decoded = []
        self.while_tracking = lambda shots: None

    def scan(self, path, on_keyframe, on_strip):
        self.decoded.append(path.name)
        text = path.read_bytes()
        if b"broken" in text:
            raise VideoError("not a video")
        on_keyframe(Keyframe(time_s=0, shot=0, jpeg=text))
        return Summary(1, 64, 48, (Shot(0, 1),), "the file ends early" if b"cut" in text else None)

    def close(self):
        pass

    def shots(self, settings, stores):
        return ShotsStage(settings, stores, new_decoder=lambda *_: self)

    def tracklets(self, settings, stores):
        def stage(shots):
            self.while_tracking(shots)
            return shots

        return stage

    def features(self, settings, stores):
        def stage(shots):
            if shots.upload.delete:
                return Features(upload=shots.upload)
            things = next(read_keyframes(stores.blobs, shots.keyframes)).decode().split()
            features = features_of(shots.upload, things)
            features.MergeFrom(Features(media=shots.media, shots=shots.shots, keyframes=shots.keyframes))
            return features

        return stage
