from pathlib import Path

import pytest

from resight import Library


@pytest.fixture
def library(settings, fake_vision, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Library(settings) as library:
        yield library


@pytest.fixture
def write():
    """Write a fake video, and return its path."""

    def write(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write
