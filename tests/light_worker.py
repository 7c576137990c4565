"""`resight`, with text files for videos (see fakes.py). All else is real.

In the tracklets stage, "slow" in a video's text holds it until a file named "go" appears, "poison" kills the
process, and "bug" raises. Each video that the stage begins is noted in the file "tracked".
"""

import os
import signal
import time
from pathlib import Path

from resight.cli import main
from resight.consumers import stages
from resight.consumers.kafka import producer
from resight.storage.packs import read_keyframes
from resight.v1.analysis_pb2 import Tracklets
from tests import fakes

really_send = producer.Producer.send


class Misbehaving(fakes.Vision):
    def tracklets(self, settings, stores):
        def stage(found):
            if not found.upload.delete:
                with Path("tracked").open("a") as journal:
                    print(found.upload.video_id, file=journal)
                words = next(read_keyframes(stores.blobs, found.keyframes)).decode().split()
                time.sleep(float(os.environ.get("TRACKING_S", 0)))
                while "slow" in words and not Path("go").exists():
                    time.sleep(0.1)
                if "poison" in words:
                    os.kill(os.getpid(), signal.SIGKILL)
                if "bug" in words:
                    raise ZeroDivisionError
            return Tracklets(
                upload=found.upload, media=found.media, shots=found.shots, keyframes=found.keyframes
            )

        return stage


def die_before_publishing(self, events):
    if any(event.topic.endswith(".matches") for event in events):
        os.kill(os.getpid(), signal.SIGKILL)
    really_send(self, events)


if __name__ == "__main__":
    stages.DEFAULT = Misbehaving()
    if os.environ.get("DIE_BEFORE_PUBLISHING"):
        producer.Producer.send = die_before_publishing
    main()
