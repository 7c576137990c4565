from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

from resight.errors import ResightError, StoreError
from resight.moderation.verdicts import cases
from resight.storage.catalog import Catalog, database, listing, videos
from resight.storage.catalog.schema import FORMAT_VERSION, metadata
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_REVIEW, ACTION_UNSPECIFIED
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL, STATUS_PENDING
from tests.servers import on_both_catalogs


@on_both_catalogs
def test_migrations_make_the_same_catalog_as_the_schema(settings):
    engine = create_engine(settings.catalog or "sqlite://")
    with engine.begin() as connection:
        database.upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert database.format_of(connection) == FORMAT_VERSION
    engine.dispose()


@on_both_catalogs
def test_videos_stored_before_there_were_verdicts_are_given_theirs(settings, tmp_path):
    url = settings.catalog or f"sqlite:///{tmp_path / 'old'}"
    engine = create_engine(url)
    with engine.begin() as connection:
        database.upgrade(connection, to="0001")
        for name, status in {"done": STATUS_DONE, "cut": STATUS_PARTIAL, "new": STATUS_PENDING}.items():
            columns = "video_id, newest_revision, revision, status, error, uri, stamp, sha256"
            connection.execute(
                text(f"INSERT INTO videos ({columns}) VALUES ('{name}', 1, 1, {status}, '', '', '', '')")
            )
    engine.dispose()

    with closing(Catalog(url)) as catalog:
        actions = {verdict.video_id: verdict.action for verdict in cases.every(catalog)}
        assert actions == {"done": ACTION_ALLOW, "cut": ACTION_REVIEW, "new": ACTION_UNSPECIFIED}
        assert (cases.backlog(catalog)[0], listing.recommendable(catalog, ["done", "cut"])) == (1, {"done"})


def test_alembic_takes_a_new_catalog_for_up_to_date(stores):
    with stores.catalog.writing() as connection:
        database.upgrade(connection)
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
