"""Adds its sound to a video that was stored without, when its file comes again. Nothing else is redone."""

from pathlib import Path

from resight.moderation.verdicts import rechecks
from resight.storage.catalog import analyses, outlines, schema, videos
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.videos import Record
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE
from resight.video.decoder import Decoder
from resight.videos import unread_sound
from resight.videos.scanning import store_sound


def lacking_sound(catalog: Catalog, video_id: str) -> Record | None:
    """Return a video's record if it is done, and its sound was never examined."""
    record, outline = videos.record_of(catalog, video_id), outlines.outline_of(catalog, video_id)
    is_lacking = outline is not None and not outline.media.HasField("sound")
    return record if record and record.status == STATUS_DONE and is_lacking else None


def add_sound(video: Record, path: Path, decoder: Decoder, stores: Stores) -> None:
    """Store the sound of a video's file. The video is then owed a check, which `Recovery` makes."""
    catalog, upload = stores.catalog, Upload(video_id=video.video_id, revision=video.revision)
    analysis = analyses.analysis_of(catalog, video.video_id)
    analysis.media.sound.CopyFrom(store_sound(decoder.listen(path), upload, stores.blobs))
    stores.blobs.sync(upload)
    with catalog.writing() as connection:
        now = videos.lock(connection, {video.video_id})[video.video_id]
        if is_current := (now.revision, now.status) == (video.revision, STATUS_DONE):
            stored = schema.analyses.update().filter_by(video_id=video.video_id)
            connection.execute(stored, {"features": analysis.SerializeToString()})
            analysis.upload.CopyFrom(upload)
            outlines.remove(connection, video.video_id)
            outlines.insert(connection, analysis)
            if analysis.media.sound.tracks or analysis.media.sound.partial_cause:
                rechecks.add(connection, video.video_id, rechecks.OTHER_VIDEOS)
    if is_current:
        unread_sound.make_partial(catalog, [video.video_id])
    elif now.revision != video.revision:  # it was replaced or deleted, and perhaps swept already
        for track in analysis.media.sound.tracks:
            stores.blobs.remove(track.blob)
