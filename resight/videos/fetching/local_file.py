"""Turns an upload's URI into a local file, if it lies under the configured roots."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.videos import inbox
from resight.videos.fetching import download, roots


@contextmanager
def fetch(uri: str, settings: Settings) -> Iterator[Path]:
    """Yield the file itself, or a download that is removed when the block ends. Blocks.

    Raises VideoError if the URI or the file is at fault, FetchError if a later try may succeed, and
    StoreError if there is no room for the download.
    """
    if uri.startswith(inbox.SCHEME):
        with download.saved(inbox.Inbox(Blobs.open(settings)).streamed(uri), settings) as path:
            yield path
        return
    place = roots.locate(uri, settings.upload_roots)
    if isinstance(place, Path):
        download.require_present(place)
        yield place
    else:
        source = download.from_bucket if place.scheme == "s3" else download.from_host
        with download.saved(source(uri, settings), settings) as path:
            yield path
