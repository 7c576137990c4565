import os

import pytest
from sqlalchemy import MetaData, create_engine

from resight.pipeline import Pipeline
from resight.settings import Settings
from resight.storage.stores import Stores
from tests import fakes

# An SQLAlchemy URL. If it is set, the tests that use `settings` empty that database and run on it.
OTHER_CATALOG = os.environ.get("TEST_CATALOG_URL")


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
def settings(tmp_path):
    if OTHER_CATALOG:
        engine, tables = create_engine(OTHER_CATALOG), MetaData()
        tables.reflect(engine)
        tables.drop_all(engine)
        engine.dispose()
    return Settings(data=tmp_path / "data", catalog=OTHER_CATALOG)


@pytest.fixture
def stores(settings):
    stores = Stores(settings)
    yield stores
    stores.close()


@pytest.fixture
def fake_vision(monkeypatch):
    """Stand in for the decoder and the networks, so that a "video" is a text file: see tests/fakes.py."""
    vision = fakes.Vision()
    monkeypatch.setattr("resight.consumers.shots.Decoder", lambda *_: vision)
    monkeypatch.setattr(Pipeline, "_load_tracklets", lambda _: vision.tracklets)
    monkeypatch.setattr(Pipeline, "_load_features", lambda pipeline: vision.features(pipeline._stores.blobs))
    return vision
