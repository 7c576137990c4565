"""The first stage: accept an upload, decode it once, and keep its shots, keyframes and strip."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from queue import LifoQueue

from resight.damage.blobs import set_aside, set_aside_if_damaged
from resight.errors import DamagedBlobError, VideoError
from resight.matches.recorded_matches import object_id
from resight.moderation.hash_lists.failed_files import is_listed
from resight.settings import Settings
from resight.settings.video import VideoSettings
from resight.storage import files
from resight.storage.blobs import Blobs
from resight.storage.catalog import videos
from resight.storage.retained_blobs import repoint_blobs
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features, Media, Shots
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING
from resight.video.decoder import Decoder
from resight.videos import late_sound, results, revisions, uris
from resight.videos.fetching import fetch
from resight.videos.scanning import scan_video

CORES_PER_DECODER = 2
"""So many cores share one decoding process. Fewer would mean more processes, each with its own start-up."""


class _DecodedError(Exception):
    """Ends a trial decode at its first keyframe."""


class ShotsStage:
    """Many threads may call this stage at once, and each waits for a free decoder."""

    def __init__(
        self,
        settings: Settings,
        stores: Stores,
        new_decoder: Callable[[VideoSettings, int], Decoder] = Decoder,
    ) -> None:
        self._settings, self._stores = settings, stores
        cores = settings.inference.cores
        threads = min(CORES_PER_DECODER, cores)
        self._decoders = [new_decoder(settings.video, threads) for _ in range(math.ceil(cores / threads))]
        # Last in, first out: a decoder's process starts only when the others are busy.
        self._idle: LifoQueue[Decoder] = LifoQueue()
        for decoder in self._decoders:
            self._idle.put(decoder)

    def __call__(self, request: Upload) -> Shots | None:
        """Process a local file that the operator has named, wherever it lies.

        Return None if the request leaves nothing to do. Raises VideoError if its file is at fault.
        """
        if request.delete:
            revisions.delete(self._stores.catalog, request)
            return Shots(upload=Upload(video_id=request.video_id, revision=request.revision, delete=True))
        return self._scan(request, files.path_of(request.uri))

    def from_roots(self, request: Upload) -> Shots | None:
        """Process a request from outside, whose file must be under the roots. May raise FetchError."""
        if request.delete:
            return self(request)
        catalog = self._stores.catalog
        revisions.describe(catalog, request)  # first, so that "private" never waits for a file
        if not request.uri or not revisions.is_wanted(videos.record_of(catalog, request.video_id), request):
            return None
        request = uris.put_signed_aside(catalog, request)
        with fetch(uris.uri_to_fetch(catalog, request), self._settings) as path:
            return self._scan(request, path)

    def close(self) -> None:
        """Stop the decoders, even in the middle of a video."""
        for decoder in self._decoders:
            decoder.close()

    def _scan(self, request: Upload, path: Path) -> Shots | None:
        file = files.fingerprint(path, self._settings.video.limits.max_bytes)
        set_aside_if_damaged(self._stores, request.video_id)  # so that the same bytes mend it
        record = videos.record_of(self._stores.catalog, request.video_id)
        if record and record.status != STATUS_PENDING and record.sha256 not in ("", file.sha256):
            self._require_video(path, file)  # a host's error page must not displace results or a block
        revision = revisions.accept(self._stores.catalog, request, file)
        if revision is None:
            self._add_late_sound(request.video_id, path, file.sha256)
            return None
        upload = copy(request)
        upload.revision = revision
        if reused := _reuse_analysis(upload, file.sha256, self._settings.reid.model_id, self._stores):
            return reused
        with self._decoder() as decoder:
            return scan_video(decoder, path, upload, file, self._stores.blobs)

    def _add_late_sound(self, video_id: str, path: Path, sha256: str) -> None:
        if (video := late_sound.lacking_sound(self._stores.catalog, video_id)) and video.sha256 == sha256:
            with self._decoder() as decoder:
                late_sound.add_sound(video, path, decoder, self._stores)

    def _require_video(self, path: Path, file: files.Fingerprint) -> None:
        """Raise VideoError unless a file decodes as far as its first keyframe, or a hash list knows it."""

        def stop(_keyframe: object) -> None:
            raise _DecodedError

        try:
            with self._decoder() as decoder, suppress(_DecodedError):
                decoder.scan(path, stop, None)
        except VideoError:
            if not is_listed(self._stores.catalog, file):
                raise

    @contextmanager
    def _decoder(self) -> Iterator[Decoder]:
        decoder = self._idle.get()
        try:
            yield decoder
        finally:
            self._idle.put(decoder)


def _reuse_analysis(upload: Upload, sha256: str, model_id: str, stores: Stores) -> Shots | None:
    """Copy the analysis of a finished video that has the same bytes, or return None if there is none.

    The message has no keyframes, which gives the networks nothing to do.
    """
    features = results.analysis_of_duplicate(stores.catalog, sha256)
    if features is None or any(each.model_id != model_id for each in features.embeddings):
        return None
    if not features.media.renditions or not features.media.HasField("sound"):  # less of it was examined
        return None
    original_id = features.upload.video_id
    try:
        _hand_over(features, upload, stores.blobs)
    except DamagedBlobError as error:  # or it was replaced or deleted meanwhile
        set_aside(stores, error, original_id)
        return None
    blob = stores.blobs.put(upload, "analysis", features.SerializeToString())
    return Shots(upload=upload, media=Media(duration_s=features.media.duration_s, reused_analysis=blob))


def _hand_over(features: Features, upload: Upload, blobs: Blobs) -> None:
    features.upload.CopyFrom(upload)
    repoint_blobs(features, lambda path: blobs.put(upload, path.rpartition(".")[2], blobs.get(path)))
    new_ids = {each.object_id: object_id(upload.video_id, each.tracklets[0]) for each in features.objects}
    for named in features.objects, features.embeddings:
        for each in named:
            each.object_id = new_ids[each.object_id]
