"""What is peculiar to PostgreSQL as people run it: an English collation, and a pooler in front."""

import pytest
from sqlalchemy import text

from resight import Library
from resight.settings import Settings
from resight.v1.video_pb2 import STATUS_DONE, STATUS_UNSPECIFIED
from resight.videos import browsing
from tests.servers import on_both_catalogs
from tests.servers.postgres import PgBouncer


@pytest.mark.parametrize("catalog_url", ["postgres"], indirect=True)
def test_the_tests_server_sorts_as_english_does(stores):
    with stores.catalog.reading() as connection:
        assert connection.scalar(text("SELECT 'a' < 'B'"))


@on_both_catalogs
def test_ids_are_found_by_their_start_page_after_page(library, stores, write):
    ids = ["Cat.mp4", "cat.mp4", "CAT1.mp4", "cat2.mp4", "Cat3.mp4", "cát4.mp4", "cat_5.mp4", "dog.mp4"]
    library.ingest(write(name, "cat") for name in ids)

    for prefix in ("cat", "Cat", "cá", "cat_", "e"):
        found = [""]
        while page := browsing.by_id(stores.catalog, found[-1], 1, STATUS_UNSPECIFIED, prefix):
            found.append(page[0].video_id)
        assert found[1:] == sorted(each for each in ids if each.startswith(prefix))


def test_processes_share_a_pool_by_transaction(postgres, fake_vision, write, tmp_path):
    with PgBouncer(postgres) as pooler:
        settings = Settings(data=tmp_path / "data", catalog=pooler.new_database())
        for turn in ("first", "second"):
            with Library(settings) as library:
                outcomes = library.ingest(write(tmp_path / f"{turn}{n}.mp4", f"cat {n}") for n in range(7))
                assert [each.status for each in outcomes] == [STATUS_DONE] * 7
