"""An operator's work with events: submitting uploads, replaying dead letters, and exporting results."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.storage.stores import Stores
from resight.v1.events_pb2 import DeadLetter, ExportedEmbedding, ExportedVideoVector, MatchEvent
from resight.v1.video_pb2 import Outcome

if TYPE_CHECKING:
    from resight.submissions.sources import FoundRequest


class Events:
    """Opens the catalog and no other store. Only the calls that need Kafka import its client."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._catalog = settings, Catalog.open(settings)

    def submit(self, requests: Iterable["FoundRequest"], lane: str, again: bool) -> Iterator[Outcome]:
        """Send upload events. Those that an earlier run sent are skipped, unless `again` is set."""
        from resight.submissions.submit import submit_events

        return submit_events(self._settings, self._catalog, requests, lane, again)

    def is_replayable(self, letter: DeadLetter) -> bool:
        from resight.consumers.kafka.dead_letters import request_to_replay

        return request_to_replay(self._catalog, letter) is not None

    def replay(self, letters: Iterable[DeadLetter]) -> list[str]:
        """Send the videos that are still failed through the stages again, and return their ids."""
        from resight.consumers.kafka.dead_letters import replay

        return replay(self._settings, self._catalog, letters)

    def current_matches(self) -> Iterator[MatchEvent]:
        from resight.matches.export import current_matches

        return current_matches(self._catalog)

    def current_embeddings(self) -> Iterator[ExportedEmbedding]:
        from resight.matches.export import current_embeddings

        return current_embeddings(self._catalog)

    def current_video_vectors(self) -> Iterator[ExportedVideoVector]:
        """This also opens the blobs, to read the keyframes of videos that have no topic yet."""
        from resight.matches.export import current_video_vectors

        with closing(Stores(self._settings)) as stores:
            yield from current_video_vectors(self._settings, stores)

    def close(self) -> None:
        self._catalog.close()
