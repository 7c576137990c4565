import os
import signal
import subprocess
import sys

from resight.storage.catalog import videos
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_FAILED
from resight.videos.inbox import Inbox
from tests.servers.server import PATIENCE_S, wait_for
from tests.service import ROOT


def test_a_video_that_kills_the_server_is_not_tried_at_every_start(settings, stores, tmp_path):
    (tmp_path / "killer").write_text("poison")
    inbox = Inbox(stores.blobs)
    inbox.add(Upload(video_id="killer", uri=(tmp_path / "killer").as_uri(), revision=1))
    command = [
        sys.executable,
        "-P",
        "-m",
        "tests.light_worker",
        "serve",
        "--data",
        settings.data,
        "--port",
        "0",
    ]
    for setting in ("console.enabled=false", "monitoring.port=0", "consumer.max_crashes=1"):
        command += ["--set", setting]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "RESIGHT_UPLOAD_ROOTS": tmp_path.as_uri()}

    for _ in range(2):  # once in unknown company, and once alone
        ended = subprocess.run(command, cwd=tmp_path, env=environment, timeout=PATIENCE_S, check=False)
        assert ended.returncode == -signal.SIGKILL
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            wait_for(lambda: not inbox.requests(), "the inbox to empty")
            assert server.poll() is None
        finally:
            server.terminate()
    record = videos.record_of(stores.catalog, "killer")
    assert (record.status, "workers died" in record.error) == (STATUS_FAILED, True)
