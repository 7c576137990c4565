"""No lookup or page reads more rows as the catalog grows. Work is counted, not timed."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import event

from resight import Library
from resight.matches import match_listing
from resight.matches.embeddings import current_majors
from resight.matches.match_listing import START
from resight.matches.related import related_videos
from resight.moderation.verdicts import cases
from resight.search import scopes
from resight.search.scopes import Scope
from resight.storage.catalog import analyses, chunks, listing, schema, videos
from resight.storage.catalog.analyses import ObjectKey
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED
from resight.v1.video_service_pb2 import GetRelatedVideosRequest
from resight.videos import browsing, results
from tests.servers import on_both_catalogs

VIDEOS = 10_000
FIRST = datetime(2026, 1, 1, tzinfo=UTC)

LOOKUPS = {
    "by path": lambda catalog: videos.find_record(catalog, "/7"),
    "whole": lambda catalog: listing.whole(catalog, "7"),
    "page": lambda catalog: listing.page(catalog, "7", 10),
    "page of a rare status": lambda catalog: listing.page(catalog, "", 10, STATUS_FAILED),
    "page of a common status": lambda catalog: listing.page(catalog, "", 10, STATUS_DONE),
    "sample": listing.some_finished_objects,
    "recommendable": lambda catalog: listing.recommendable(catalog, ["7", "8"]),
    "majors": lambda catalog: analyses.majors_of(catalog, "7"),
    "candidates": lambda catalog: current_majors(catalog, [ObjectKey("7", 1, "7")]),
    "matches": lambda catalog: match_listing.matches_of(catalog, "7", START, 10),
    "a viral clip's copies": lambda catalog: match_listing.matches_of(catalog, "0", START, 10),
    "an uploader's chunks": lambda catalog: scopes.count_chunks(catalog, Scope(uploader_ids=["7"]), 10),
    "recent chunks": lambda catalog: scopes.video_ids(
        catalog, Scope(uploaded_from=FIRST + timedelta(minutes=VIDEOS - 5)), 100
    ),
    "all chunks, again": lambda catalog: scopes.count_chunks(catalog, Scope(include_private=False), 10),
    "shortlist": lambda catalog: chunks.current(catalog, ["7"], *Scope(include_private=False).on_chunks()),
    "same bytes": lambda catalog: results.analysis_of_duplicate(catalog, "new"),
    "verdict": lambda catalog: cases.of_video(catalog, "7"),
    "verdicts": lambda catalog: cases.page(catalog, "7", 10),
    "newest": lambda catalog: browsing.newest(catalog, (FIRST + timedelta(days=1), ""), 10),
    "newest failures": lambda catalog: browsing.newest(catalog, None, 10, STATUS_FAILED),
    "unread": lambda catalog: browsing.unread(catalog, None, 10),
    "by prefix": lambda catalog: browsing.by_id(catalog, "", 10, STATUS_DONE, "77"),
    "failures": lambda catalog: browsing.count_with_status(catalog, STATUS_FAILED, 1000),
    "all matches": lambda catalog: match_listing.matches_of(catalog, "7", START, 10, withheld_too=True),
}


def rows_of(number):
    own, at = str(number), FIRST + timedelta(minutes=number)
    key = {"video_id": own, "revision": 1}
    file = {"uri": f"file:///{own}", "stamp": "", "sha256": own, "error": ""}
    said = {"uploader_id": own, "uploaded_at": at, "arrived_at": at}
    yield schema.videos, key | file | said | {"newest_revision": 1, "status": STATUS_DONE}
    yield schema.analyses, {"video_id": own, "features": b""}
    yield schema.major_objects, key | {"object_id": own, "label": "", "embeddings": b""}
    place = {"start_s": 0, "end_s": 1, "blob": "", "offset": 0, "size": 0}
    yield schema.chunks, key | place | {"chunk_id": own, "keyframes": b""}
    yield schema.outlines, {"video_id": own, "shots": b""}
    pair = {"match_id": own, "score": number / VIDEOS, "other_video_id": str(number + 1)}
    objects = dict.fromkeys(("object_id", "label", "other_object_id", "other_label"), "")
    yield schema.matches, pair | objects | {"video_id": own}
    yield schema.copies, pair | {"video_id": "0", "whole_sides": 2, "copy": b""}
    yield schema.copy_groups, {"video_id": own, "earliest_id": own}


def rows_read(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return own + sum(map(rows_read, plan.get("Plans", ())))


def work_of(catalog, lookup):
    """In rows read by PostgreSQL, or in tens of SQLite's instructions, which come to about the same."""
    asked, work = [], []

    def note(_connection, _cursor, statement, parameters, *_):
        asked.append((statement, parameters))

    lookup(catalog)
    event.listen(catalog._engine, "before_cursor_execute", note)
    lookup(catalog)
    event.remove(catalog._engine, "before_cursor_execute", note)
    with catalog.reading() as connection:
        driver = connection.connection.driver_connection
        for statement, parameters in (each for each in asked if each[0] != "BEGIN"):
            if catalog.is_sqlite:
                driver.set_progress_handler(lambda: work.append(1), 10)
                driver.execute(statement, parameters).fetchall()
            else:
                [plans] = driver.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).fetchone()
                work.append(rows_read(plans[0]["Plan"]))
    return sum(work)


def filled(catalog):
    with catalog.writing() as connection:
        for rows in zip(*map(rows_of, range(VIDEOS)), strict=True):
            connection.execute(rows[0][0].insert(), [row for _, row in rows])
        if not catalog.is_sqlite:
            connection.exec_driver_sql("ANALYZE")  # as autovacuum would
    return catalog


@on_both_catalogs
def test_no_lookup_reads_a_whole_table(settings, stores, monkeypatch):
    catalog = filled(stores.catalog)
    monkeypatch.setattr(scopes, "RECOUNT_S", float("inf"))
    related = GetRelatedVideosRequest(video_id="7", omit_thumbnails=True)
    lookups = LOOKUPS | {"related": lambda _: related_videos(related, settings, stores)}
    work = {name: work_of(catalog, lookup) for name, lookup in lookups.items()}
    assert {name: done for name, done in work.items() if done > VIDEOS / 20} == {}
    assert work_of(catalog, listing.count) > VIDEOS / 20


def test_sqlite_reads_no_whole_table_for_an_upload_or_a_deletion(settings, fake_vision, tmp_path):
    """It keeps no statistics, and so can take an index by status for a selective one."""
    work, path = [], tmp_path / "new.mp4"
    path.write_text("cat")
    (first := tmp_path / "first.mp4").write_text("dog")
    with Library(settings) as library:
        library.ingest(first)  # a catalog that has videos before it has an index would be repaired
        filled(library._stores.catalog)

        @event.listens_for(library._stores.catalog._engine, "checkout")
        def count(driver, *_):
            driver.set_progress_handler(lambda: work.append(1), 10)

        library.ingest(path)
        library.delete(str(path))
    assert 0 < len(work) < VIDEOS / 20
