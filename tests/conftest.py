import os
from pathlib import Path

import pytest

from resight import Library
from resight.settings import Settings
from resight.storage.stores import Stores
from tests import fakes

pytest_plugins = ["tests.servers.fixtures"]


@pytest.fixture(scope="session", autouse=True)
def _no_personal_settings(tmp_path_factory):
    """Keep the developer's own settings and data folder out of every test."""
    home = tmp_path_factory.mktemp("home")
    (home / "empty.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RESIGHT_")]:
            patch.delenv(name)
        patch.setenv("RESIGHT_CONFIG", str(home / "empty.toml"))
        patch.setenv("RESIGHT_DATA", str(home / "data"))
        yield


@pytest.fixture
def catalog_url(request):
    """SQLite, unless a test or a module is marked with `on_both_catalogs`."""
    on_postgres = getattr(request, "param", None) == "postgres"
    return request.getfixturevalue("postgres").new_database() if on_postgres else None


@pytest.fixture
def settings(tmp_path, catalog_url):
    return Settings(data=tmp_path / "data", catalog=catalog_url)


@pytest.fixture
def stores(settings):
    stores = Stores(settings)
    yield stores
    stores.close()


@pytest.fixture
def fake_vision(monkeypatch):
    """Stand in for the decoder and the networks, so that a "video" is a text file: see tests/fakes.py."""
    return fakes.install(monkeypatch, fakes.Vision())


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
