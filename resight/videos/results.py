"""Stores and reuses a video's analysis, and finishes or withdraws the video in a single transaction."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from resight.copies import recorded_copies
from resight.copies.recorded_copies import FoundCopy
from resight.damage import marks
from resight.matches import backgrounds, dismissals, recorded_matches, withholding
from resight.matches.backgrounds import Neighbourhood
from resight.moderation.learning import examples
from resight.moderation.verdicts import evidence, issuing, rechecks
from resight.moderation.verdicts.evidence import Findings
from resight.storage import derived
from resight.storage.catalog import chunks, outlines, schema
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.schema import analyses, major_objects, videos
from resight.storage.catalog.videos import Record, lock
from resight.v1.analysis_pb2 import Features
from resight.v1.match_pb2 import Matches
from resight.v1.stored_pb2 import Analysis, ObjectEmbeddings
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL, STATUS_PENDING
from resight.videos import unread_sound, uris

_DUPLICATE = (
    select(videos.c.video_id, videos.c.revision, analyses.c.features)
    .join(analyses, analyses.c.video_id == videos.c.video_id)
    .join(schema.outlines, schema.outlines.c.video_id == videos.c.video_id)
    # The sum keeps SQLite off the index by status, which would lead it through every finished video.
    .where(videos.c.sha256 == bindparam("sha256"), videos.c.status + 0 == STATUS_DONE)
    .limit(1)
)


def record_analysis(catalog: Catalog, features: Features) -> bool:
    """Store an analysis, unless its revision has one. Return False if that revision is not pending."""
    video_id, revision = features.upload.video_id, features.upload.revision
    kept = Analysis(
        media=features.media, shots=features.shots, keyframes=features.keyframes, objects=features.objects
    )
    embeddings: dict[str, ObjectEmbeddings] = defaultdict(ObjectEmbeddings)
    for embedding in features.embeddings:
        embeddings[embedding.object_id].embeddings.append(embedding)
    majors = [
        {
            "video_id": video_id,
            "revision": revision,
            "object_id": found.object_id,
            "label": found.label,
            "embeddings": embeddings[found.object_id].SerializeToString(),
        }
        for found in features.objects
        if found.object_id in embeddings
    ]
    with catalog.writing() as connection:
        if not _is_pending(lock(connection, {video_id}).get(video_id), revision):
            return False
        insert = insert_new(connection, analyses).returning(analyses.c.video_id)
        first = connection.execute(insert, {"video_id": video_id, "features": kept.SerializeToString()}).all()
        if first:
            withholding.set_withheld(connection, video_id, True)
            chunks.insert(connection, features)
            outlines.insert(connection, features)
        if first and majors:
            connection.execute(major_objects.insert(), majors)
        return True


def analysis_of_duplicate(catalog: Catalog, sha256: str) -> Features | None:
    """Return the analysis as the features stage gave it, or None if no finished video has these bytes."""
    with catalog.reading() as connection:
        duplicate = connection.execute(_DUPLICATE, {"sha256": sha256}).one_or_none()
        if duplicate is None:
            return None
        analysis = Analysis.FromString(duplicate.features)
        features = Features(
            media=analysis.media, shots=analysis.shots, keyframes=analysis.keyframes, objects=analysis.objects
        )
        features.upload.video_id, features.upload.revision = duplicate.video_id, duplicate.revision
        for stored in connection.scalars(
            select(major_objects.c.embeddings).filter_by(video_id=duplicate.video_id)
        ):
            features.embeddings.extend(ObjectEmbeddings.FromString(stored).embeddings)
        features.chunks.extend(chunks.places_of(connection, duplicate.video_id))
    return features


def finish(
    catalog: Catalog,
    features: Features,
    near: Sequence[Neighbourhood],
    found: Sequence[FoundCopy] = (),
    findings: Findings | None = None,
    owed: Collection[str] = (),
) -> Matches | None:
    """Record the matches and copies whose other side is still current, and the verdict, as one change.

    `owed` names the checks that could not be made: see `rechecks`. Return what was newly recorded, or None
    if its revision is no longer pending.
    """
    video_id = features.upload.video_id
    copied = {each.ours.other_video_id for each in found}
    with catalog.writing() as connection:
        records = lock(connection, {video_id, *copied, *recorded_matches.videos_to_lock(connection, near)})
        if not _is_pending(records.get(video_id), features.upload.revision):
            return None
        found = _current_copies(connection, video_id, found, records)
        uris.forget_signed(connection, video_id, records[video_id].newest_revision)
        cause = unread_sound.partial_cause(connection, features.media)
        status = STATUS_PARTIAL if cause else STATUS_DONE
        connection.execute(
            videos.update().where(videos.c.video_id == video_id), {"status": status, "error": cause}
        )
        findings = findings or Findings()
        if owed:
            marks.owe_checks(connection, video_id, owed, [each.entry_id for each in findings.evidence])
        evidence.record(connection, video_id, findings)
        issuing.issue(connection, video_id)
        # Copies may wait for the lock on the groups, so they come late, but backgrounds need the groups.
        copies = recorded_copies.record(connection, video_id, found)
        kept = recorded_matches.record(connection, near, _matchable(connection, video_id, records), records)
        return Matches(video_id=video_id, status=status, objects=kept, copies=copies)


def replace_matches(catalog: Catalog, video_id: str, revision: int, near: Sequence[Neighbourhood]) -> None:
    """Put these in place of the neighbours that a video found earlier, if its revision is still current."""
    with catalog.writing() as connection:
        records = lock(connection, {video_id, *recorded_matches.videos_to_lock(connection, near)})
        if records[video_id].revision != revision or not _has_results(records[video_id]):
            return
        recorded_matches.record(connection, near, _matchable(connection, video_id, records), records)


def add_copies(catalog: Catalog, video_id: str, revision: int, found: Sequence[FoundCopy]) -> None:
    """Record the copies that a stored video lacks, if its revision is still current."""
    with catalog.writing() as connection:
        records = lock(connection, {video_id, *(each.ours.other_video_id for each in found)})
        if records[video_id].revision == revision and _has_results(records[video_id]):
            recorded_copies.record(
                connection, video_id, _current_copies(connection, video_id, found, records)
            )


def withdraw(connection: Connection, video_id: str) -> None:
    """Remove a video's results, within the transaction that holds its row."""
    recorded_matches.retract(connection, video_id)
    backgrounds.forget(connection, video_id)
    dismissals.forget(connection, video_id)
    rechecks.forget(connection, video_id)
    marks.forget_video(connection, video_id)
    issuing.retract(connection, video_id)
    examples.forget_video(connection, video_id)
    recorded_copies.withdraw(connection, video_id)
    outlines.remove(connection, video_id)
    connection.execute(major_objects.delete().where(major_objects.c.video_id == video_id))
    chunks.remove(connection, video_id)
    derived.remove(connection, video_id)
    connection.execute(analyses.delete().where(analyses.c.video_id == video_id))


def _current_copies(
    connection: Connection, video_id: str, found: Sequence[FoundCopy], locked: Mapping[str, Record]
) -> list[FoundCopy]:
    current = _matchable(connection, video_id, locked) if found else set()
    return [each for each in found if (each.ours.other_video_id, each.other_revision) in current]


def _matchable(connection: Connection, video_id: str, locked: Mapping[str, Record]) -> set[tuple[str, int]]:
    """Return the ids and revisions of the videos that have results and are not dismissed with this one."""
    dismissed = dismissals.read(connection, video_id)
    return {
        (each.video_id, each.revision)
        for each in locked.values()
        if _has_results(each) and each.video_id not in dismissed
    }


def _is_pending(record: Record | None, revision: int) -> bool:
    return record is not None and (record.revision, record.status) == (revision, STATUS_PENDING)


def _has_results(record: Record) -> bool:
    return record.status in (STATUS_PENDING, STATUS_DONE, STATUS_PARTIAL)
