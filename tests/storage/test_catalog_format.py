from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

from resight.errors import ResightError, StoreError
from resight.storage.catalog import Catalog, versioning, videos
from resight.storage.catalog.schema import FORMAT_VERSION, metadata
from tests.servers import on_both_catalogs


@on_both_catalogs
def test_migrations_make_the_same_catalog_as_the_schema(settings):
    engine = create_engine(settings.catalog or "sqlite://")
    with engine.begin() as connection:
        versioning.upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert versioning.format_of(connection) == FORMAT_VERSION
    engine.dispose()


def test_alembic_takes_a_new_catalog_for_up_to_date(stores):
    with stores.catalog.writing() as connection:
        versioning.upgrade(connection)
        assert MigrationContext.configure(connection).get_current_revision() == FORMAT_VERSION


def test_a_catalog_from_a_newer_version_is_refused(stores, settings):
    with stores.catalog.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer resight"):
        Catalog.open(settings)


@on_both_catalogs
def test_many_may_create_one_catalog_at_once(settings):
    with ThreadPoolExecutor(6) as pool:
        catalogs = list(pool.map(Catalog.open, [settings] * 6))
    for catalog in catalogs:
        assert list(videos.all_ids(catalog)) == []
        catalog.close()


def test_a_file_that_is_no_catalog_is_a_fault_of_the_store(tmp_path):
    (tmp_path / "catalog").write_text("Dear diary, " * 100)
    with pytest.raises(StoreError, match="not a database"):
        Catalog(f"sqlite:///{tmp_path / 'catalog'}")


def test_a_writer_does_not_block_readers(stores):
    with stores.catalog.writing():
        assert list(videos.all_ids(stores.catalog)) == []


@pytest.mark.parametrize("url", ["postgres://me:hun@ter2@127.0.0.1/db", "postgres://me:ter2/db"])
def test_a_mistyped_url_is_refused_without_its_password(url):
    with pytest.raises(ResightError, match="malformed") as refusal:
        Catalog(url)
    assert "ter2" not in str(refusal.value)
