"""The catalog, the index and the blobs of one installation."""

import threading
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.catalog import Catalog
from resight.storage.catalog.videos import mark_swept, unswept

if TYPE_CHECKING:
    from resight.storage.index.chunks import ChunkIndex
    from resight.storage.index.objects import ObjectIndex


class Stores:
    """The stores of one installation, which threads may share."""

    def __init__(self, settings: Settings) -> None:
        self.catalog = Catalog.open(settings)
        self.blobs = Blobs.open(settings)
        self._settings = settings
        self._index: ObjectIndex | None = None
        self._index_lock = threading.Lock()

    def index(self) -> "ObjectIndex":
        """Open the index on first use, since it is slow to import, and most lookups need only the catalog."""
        with self._index_lock:
            if self._index is None:
                from resight.storage.index import integrity
                from resight.storage.index.objects import ObjectIndex

                with ExitStack() as unless_claimed:
                    index = unless_claimed.enter_context(
                        closing(ObjectIndex.open(self._settings, self.catalog))
                    )
                    integrity.claim(index.collections, self.catalog, self._settings)
                    unless_claimed.pop_all()
                self._index = index
            return self._index

    def claim_index(self) -> None:
        """Make sure again that the index is this catalog's, since it may be replaced while it is open."""
        collections = self.index().collections
        from resight.storage.index import integrity

        with self._index_lock:
            integrity.claim(collections, self.catalog, self._settings)

    def chunk_index(self) -> "ChunkIndex":
        collections = self.index().collections
        from resight.storage.index.chunks import ChunkIndex

        return ChunkIndex(collections)

    def sweep(self) -> None:
        """Remove the points and blobs of every revision that the catalog lists as superseded."""
        if listed := unswept(self.catalog):
            self.claim_index()
        for video_id, revision in listed:
            self.index().remove(video_id, revision)
            self.blobs.sweep(video_id, before=revision + 1)
            mark_swept(self.catalog, video_id, revision)

    def close(self) -> None:
        if self._index:
            self._index.close()
        self.catalog.close()
