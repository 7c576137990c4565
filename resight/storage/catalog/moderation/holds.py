"""Videos whose keyframes and verdict must outlive them."""

from sqlalchemy import Connection, select

from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation import cases
from resight.storage.catalog.moderation.tables import holds
from resight.storage.catalog.videos import lock
from resight.v1.analysis_pb2 import Features
from resight.v1.moderation_pb2 import Hold, Verdict


def place(catalog: Catalog, hold: Hold, revision: int, features: Features) -> bool:
    """Return False if the video has a hold already, or no longer has that revision's verdict."""
    with catalog.writing() as connection:
        lock(connection, {hold.video_id})
        verdict = cases.read(connection, hold.video_id)
        if not verdict or not verdict.action or verdict.revision != revision:
            return False
        hold.verdict.CopyFrom(verdict)
        row = {"video_id": hold.video_id, "revision": revision, "features": features.SerializeToString()}
        insert = insert_new(connection, holds).returning(holds.c.video_id)
        if placed := bool(connection.scalar(insert, row | {"hold": hold.SerializeToString()})):
            audit.add(connection, hold.placed_by, "hold.place", hold.video_id, note=hold.note)
        return placed


def note_verdict(connection: Connection, verdict: Verdict) -> None:
    """Keep the hold on these bytes, if there is one, up to date."""
    this = holds.c.video_id == verdict.video_id, holds.c.revision == verdict.revision
    if stored := connection.scalar(select(holds.c.hold).where(*this)):
        hold = Hold.FromString(stored)
        hold.verdict.CopyFrom(verdict)
        connection.execute(holds.update().where(*this).values(hold=hold.SerializeToString()))


def release(catalog: Catalog, actor: str, video_id: str) -> bool:
    with catalog.writing() as connection:
        if released := connection.execute(holds.delete().where(holds.c.video_id == video_id)).rowcount > 0:
            audit.add(connection, actor, "hold.release", video_id)
        return released


def on_video(catalog: Catalog, video_id: str) -> tuple[Hold, Features] | None:
    with catalog.reading() as connection:
        row = connection.execute(select(holds).where(holds.c.video_id == video_id)).first()
    return None if row is None else (Hold.FromString(row.hold), Features.FromString(row.features))


def page(catalog: Catalog, after: str, limit: int) -> list[Hold]:
    query = select(holds.c.hold).where(holds.c.video_id > after).order_by(holds.c.video_id).limit(limit)
    with catalog.reading() as connection:
        return list(map(Hold.FromString, connection.scalars(query)))


def all_ids(catalog: Catalog) -> list[str]:
    with catalog.reading() as connection:
        return list(connection.scalars(select(holds.c.video_id)))
