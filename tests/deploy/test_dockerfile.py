import sys
from pathlib import Path

from tests.deploy.tools import ROOT, run


def test_hadolint_passes():
    run(Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile")
