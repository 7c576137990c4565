"""A video with the bytes of a finished one takes over its analysis, in blobs of its own that outlive it."""

from resight.consumers.object_ids import object_id
from resight.damage.blobs import set_aside
from resight.errors import DamagedBlobError
from resight.storage.blobs import Blobs
from resight.storage.keepsakes import move_places
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features, Media, Shots
from resight.v1.upload_pb2 import Upload
from resight.videos import exact_duplicates


def reuse_analysis(upload: Upload, sha256: str, model_id: str, stores: Stores) -> Shots | None:
    """A message with no keyframes, which gives the networks nothing to do. None if there is no twin."""
    features = exact_duplicates.analysis_with(stores.catalog, sha256)
    if features is None or any(each.model_id != model_id for each in features.embeddings):
        return None
    if not features.media.renditions:  # only its main track was examined
        return None
    twin_id = features.upload.video_id
    try:
        _hand_over(features, upload, stores.blobs)
    except DamagedBlobError as error:  # or it was replaced or deleted meanwhile
        set_aside(stores, error, twin_id)
        return None
    blob = stores.blobs.put(upload, "analysis", features.SerializeToString())
    return Shots(upload=upload, media=Media(duration_s=features.media.duration_s, reused_analysis=blob))


def whole_analysis(features: Features, blobs: Blobs) -> Features:
    """What reaches the matcher, or the analysis that it stands for."""
    blob = features.media.reused_analysis
    return Features.FromString(blobs.get(blob)) if blob else features


def _hand_over(features: Features, upload: Upload, blobs: Blobs) -> None:
    features.upload.CopyFrom(upload)
    move_places(features, lambda path: blobs.put(upload, path.rpartition(".")[2], blobs.get(path)))
    new_ids = {each.object_id: object_id(upload.video_id, each.tracklets[0]) for each in features.objects}
    for named in features.objects, features.embeddings:
        for each in named:
            each.object_id = new_ids[each.object_id]
