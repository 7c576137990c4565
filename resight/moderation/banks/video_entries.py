"""Makes the contents of an entry from a video: its footage, or one of its objects."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from resight.damage.blobs import reading_video
from resight.errors import ConflictError, UnknownObjectError, VideoError
from resight.search.stored_chunks import describe_chunks
from resight.settings import Settings
from resight.storage import files, retained_blobs
from resight.storage.blobs import Blobs
from resight.storage.catalog import analyses, videos
from resight.storage.packs import read_keyframes
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Object, Shots, Tracklet, Tracklets
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DELETED
from resight.video.decoder import Decoder
from resight.video.frame_hashes import read_hashes
from resight.video.results import STRIP_RATE
from resight.videos.scanning import scan_video

OBJECT_KEYFRAMES = 12
"""The number of an object's keyframes that are kept, to show it and to describe it under another model."""


def of_file(
    entry_id: str, path: Path, file: files.Fingerprint, decoder: Decoder, settings: Settings, blobs: Blobs
) -> EntryContents:
    """Make the contents of a video file. It is decoded into a scratch folder, so a bad one leaves nothing."""
    with TemporaryDirectory(prefix="resight-entry-") as folder:
        scratch = Blobs(Path(folder))
        found = scan_video(decoder, path, Upload(video_id=entry_id), file, scratch)
        if found.media.partial_cause:
            raise VideoError(f"a bank takes only whole videos, and {found.media.partial_cause}")
        contents = _footage(found)
        video = Tracklets(upload=found.upload, shots=contents.shots, keyframes=contents.keyframes)
        contents.chunks.extend(describe_chunks(video, scratch, settings))
        retained_blobs.retain(contents, scratch, blobs, retained_blobs.entry_folder(entry_id))
    return contents


def of_stored_video(video: Analysis, stores: Stores, entry_id: str) -> EntryContents:
    contents = _footage(video)
    with while_stored(video.upload, stores):
        stored = analyses.stored_features(stores.catalog, video.upload.video_id)
        contents.chunks.extend(chunk for chunk in stored.chunks if chunk.shot < len(contents.shots))
        retained_blobs.retain(contents, stores.blobs, stores.blobs, retained_blobs.entry_folder(entry_id))
    return contents


def _footage(video: Shots | Analysis) -> EntryContents:
    """Whoever banks a video means its tracks, and not its cover art, thumbnail or trimmed frames."""
    contents = EntryContents(media=video.media)
    media, renditions = contents.media, contents.media.renditions
    while len(renditions) > 1 and (
        renditions[-1].is_hidden or renditions[-1].end_s - renditions[-1].start_s <= 1 / STRIP_RATE
    ):
        del renditions[-1]
        media.duration_s = renditions[-1].end_s
    contents.shots.extend(shot for shot in video.shots if shot.start_s < media.duration_s)
    contents.keyframes.extend(each for each in video.keyframes if each.shot < len(contents.shots))
    hashes = read_hashes(media.frame_hashes)
    media.frame_hashes = hashes[hashes["start_s"] < media.duration_s].tobytes()
    return contents


@contextmanager
def while_stored(video: Upload, stores: Stores) -> Iterator[None]:
    """What is copied from a video is whole only if the video was not replaced or deleted meanwhile."""
    try:
        with reading_video(stores, video.video_id):
            yield
    finally:
        now = videos.record_of(stores.catalog, video.video_id)
        if now is None or now.revision != video.revision or now.status == STATUS_DELETED:
            raise ConflictError(f"{video.video_id} was replaced or deleted meanwhile")


def of_object(video: Analysis, object_id: str, stores: Stores, entry_id: str) -> EntryContents:
    with while_stored(video.upload, stores):
        return _copy_object(video, object_id, stores, entry_id)


def _copy_object(analysis: Analysis, object_id: str, stores: Stores, entry_id: str) -> EntryContents:
    video_id = analysis.upload.video_id
    majors = {major.key.object_id: major for major in analyses.majors_of(stores.catalog, video_id)}
    if object_id not in majors:
        raise UnknownObjectError(f"{video_id} has no major object with the id {object_id}")
    objects = sorted(analysis.objects, key=lambda each: each.object_id != object_id)
    seen_s = {box.time_s for tracklet in objects[0].tracklets for box in tracklet.boxes}
    shown = [keyframe for keyframe in analysis.keyframes if keyframe.time_s in seen_s]
    kept = shown[:: -(-len(shown) // OBJECT_KEYFRAMES)]

    contents = EntryContents(embeddings=majors[object_id].embeddings)
    contents.objects.extend(filter(None, (_at(each, {one.time_s for one in kept}) for each in objects)))
    jpegs, offset = list(read_keyframes(stores.blobs, kept)), 0
    path = stores.blobs.keep(retained_blobs.entry_folder(entry_id), "keyframes", b"".join(jpegs))
    for keyframe, jpeg in zip(kept, jpegs, strict=True):
        contents.keyframes.add(
            time_s=keyframe.time_s, shot=keyframe.shot, blob=path, offset=offset, size=len(jpeg)
        )
        offset += len(jpeg)
    return contents


def _at(found: Object, times_s: set[float]) -> Object | None:
    """Return an object with only its boxes at these times, or None if it has none."""
    tracklets = [
        Tracklet(shot=each.shot, label=each.label, score=each.score, boxes=boxes)
        for each in found.tracklets
        if (boxes := [box for box in each.boxes if box.time_s in times_s])
    ]
    return Object(object_id=found.object_id, label=found.label, tracklets=tracklets) if tracklets else None
