import pytest

from resight.settings.video import VideoSettings
from resight.video.scan import scan
from tests.clips import FPS, write_video


@pytest.fixture
def scan_clip(tmp_path):
    """Encode pictures and scan them in this process, giving the summary and the keyframes."""

    def run(pictures, fps=FPS, keyframes=None, **encoding):
        settings, kept = VideoSettings(keyframes=keyframes or {}), []
        path = write_video(tmp_path / "clip.mp4", pictures, fps, **encoding)
        return scan(path, settings, 1, kept.append), kept

    return run
