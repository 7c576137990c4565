import cv2
import numpy as np
import pytest

from resight.consumers.detecting import DetectorPass
from resight.models.detector import Encoding
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.packs import KeyframeWriter
from resight.v1.upload_pb2 import Upload
from resight.video.results import Keyframe


class ShadeDetector:
    """Sees one box, as far to the right as the picture is light."""

    def encode(self, picture, pixels):
        return Encoding({4: np.zeros((1, 1, 1))}, (picture.mean() / 255,))

    def decode(self, encoding, attention):
        return np.array([[1.0, 0]]), np.array([[encoding.state[0], 0.3, 0.3, 0.3]])


def numbers_seen(lefts, folder, cores=2):
    blobs = Blobs(folder)
    writer = KeyframeWriter(blobs, Upload(video_id="clip"))
    for number, left in enumerate(lefts):
        jpeg = cv2.imencode(".jpg", np.full((16, 16, 3), round(255 * left), np.uint8))[1].tobytes()
        writer.add(Keyframe(number / 4, 0, jpeg))
    settings = Settings(inference={"cores": cores}, detection={"anchor_stride": 4})
    detecting = DetectorPass(writer.finish(), blobs, ShadeDetector(), settings)
    return [seen.number for seen in detecting]


def test_an_object_that_drifts_is_sought_in_anchors_alone(tmp_path):
    assert numbers_seen(np.linspace(0.1, 0.2, 13), tmp_path) == [0, 4, 8, 12]


@pytest.mark.parametrize("cores", [1, 2, 5])
def test_a_leap_is_narrowed_down_to_two_keyframes(tmp_path, cores):
    assert numbers_seen([0.1] * 7 + [0.6] * 6, tmp_path, cores) == [0, 4, 6, 7, 8, 12]


@pytest.mark.parametrize("count", [0, 1])
def test_the_shortest_videos_are_seen_whole(tmp_path, count):
    assert numbers_seen([0.1] * count, tmp_path) == list(range(count))
