import shutil
import tempfile
from pathlib import Path

import pytest

from tests.deploy.image import Image
from tests.deploy.tools import run


@pytest.fixture(scope="package")
def image():
    """Not under pytest's own folder, which only its owner may enter."""
    folder = Path(tempfile.mkdtemp(prefix="resight-image-")).resolve()
    folder.chmod(0o755)
    try:
        yield Image(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="package")
def demo(image):
    """What `resight demo` printed. It leaves its clips in /tmp, and the networks in /cache."""
    return run(*image.entrypoint, "demo", "--json", **image.as_container())
