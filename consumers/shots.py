"""The first stage: accept an upload, decode it once, and keep its shots, keyframes and strip."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from queue import LifoQueue

from resight.consumers.reuse import reuse_analysis
from resight.damage.blobs import set_aside_if_damaged
from resight.settings import Settings
from resight.storage import files
from resight.storage.catalog import videos
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Shots
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING
from resight.video.decoder import Decoder
from resight.videos import revisions, signed_uris
from resight.videos.fetching.local_file import fetch
from resight.videos.scanning import scan_video


class _DecodedError(Exception):
    """Ends a trial decode at its first keyframe."""


class ShotsStage:
    """Safe to call from many threads, which wait their turn for a decoder."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        cores = settings.inference.cores
        threads = min(settings.pipeline.decoder_threads, cores)
        self._decoders = [Decoder(settings.video, threads) for _ in range(math.ceil(cores / threads))]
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
        """The same for a request from outside, whose file must be under the roots. May raise FetchError."""
        if request.delete:
            return self(request)
        catalog = self._stores.catalog
        revisions.describe(catalog, request)  # first, so that "private" never waits for a file
        if not request.uri or not revisions.is_wanted(videos.record_of(catalog, request.video_id), request):
            return None
        request = signed_uris.put_aside(catalog, request)
        with fetch(signed_uris.uri_to_fetch(catalog, request), self._settings) as path:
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
            self._require_video(path)  # a host's error page must not displace results or a block
        revision = revisions.accept(self._stores.catalog, request, file)
        if revision is None:
            return None
        upload = copy(request)
        upload.revision = revision
        if reused := reuse_analysis(upload, file.sha256, self._settings.reid.model_id, self._stores):
            return reused
        with self._decoder() as decoder:
            return scan_video(decoder, path, upload, file.sha256, self._stores.blobs)

    def _require_video(self, path: Path) -> None:
        """Raise VideoError unless a file decodes as far as its first keyframe."""

        def stop(_keyframe: object) -> None:
            raise _DecodedError

        with self._decoder() as decoder, suppress(_DecodedError):
            decoder.scan(path, stop, None)

    @contextmanager
    def _decoder(self) -> Iterator[Decoder]:
        decoder = self._idle.get()
        try:
            yield decoder
        finally:
            self._idle.put(decoder)
