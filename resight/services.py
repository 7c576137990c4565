"""Opens the stores of an installation, and builds the services that the front ends call."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from resight.admin import retention
from resight.admin.access import Access, Tokens
from resight.admin.audit import Audit
from resight.errors import ResightError
from resight.moderation.banks.service import Banks
from resight.moderation.holds import Holds
from resight.moderation.learning.service import Examples
from resight.moderation.verdicts.service import Verdicts
from resight.settings import Settings
from resight.storage.catalog import listing
from resight.storage.stores import Stores

if TYPE_CHECKING:
    from resight.search.by_words import WordSearcher
    from resight.search.searcher import Searcher
    from resight.submissions.service import Intake, Queue


class Services:
    """The services that both the Python API and a server use. `actor` is the default name for the audit.

    `stores` is for the Python API: gRPC, the console and the commands never touch it.
    Every command imports this module, so whatever is slow to import is imported where it is first needed.
    """

    def __init__(self, settings: Settings, actor: str = "") -> None:
        self.settings = settings
        self.stores = stores = Stores(settings)
        self.banks = Banks(settings, stores, actor)
        self.verdicts = Verdicts(stores.catalog, actor)
        self.holds = Holds(stores, actor)
        self.examples = Examples(settings, stores.catalog, self.banks, actor)
        self.audit = Audit(stores.catalog)
        self.tokens = Tokens(stores.catalog, actor)

    @cached_property
    def searcher(self) -> "Searcher":
        from resight.search.searcher import Searcher

        return Searcher(self.settings, self.stores)

    @cached_property
    def word_searcher(self) -> "WordSearcher":
        from resight.search.by_words import WordSearcher

        return WordSearcher(self.settings, self.stores)

    def close(self) -> None:
        """Close the services, and then their stores."""
        if "word_searcher" in vars(self):
            self.word_searcher.close()
        self.banks.close()
        self.stores.close()


class ServerServices(Services):
    """The services that gRPC and the console share between their threads. Making them starts no work."""

    intake: "Intake"
    """It takes submissions, and exists once `start_queue` has been called."""

    def __init__(self, settings: Settings) -> None:
        from resight.matches.lookups import Lookups
        from resight.moderation.verdicts.review_queue import ReviewQueue
        from resight.rendering.thumbnails import Keyframes
        from resight.search.searcher import SearchSlots
        from resight.videos.playback import Playback
        from resight.videos.service import Videos
        from resight.videos.uris import parse_root

        for root in settings.upload_roots:  # a malformed one is refused before any store is opened
            parse_root(root)
        super().__init__(settings)
        stores = self.stores
        try:
            self.access = Access(settings, stores.catalog)
        except ResightError:
            self.close()
            raise
        self.videos = Videos(stores.catalog)
        self.lookups = Lookups(settings, stores)
        self.review_queue = ReviewQueue(stores.catalog)
        self.keyframes = Keyframes(stores.blobs)
        self.playback = Playback(settings)
        self.search_slots = SearchSlots(settings)

    def start_queue(self) -> "Queue":
        """Connect to Kafka or, without it, start processing submissions here. The caller closes the queue."""
        from resight.submissions.service import Intake

        if self.settings.kafka:
            from resight.submissions.kafka_queue import KafkaQueue

            queue: Queue = KafkaQueue(self.settings, self.stores)
        else:
            from resight.submissions.local_queue import LocalQueue

            queue = LocalQueue(self.settings, self.stores)
        self.intake = Intake(self.settings, self.stores, queue)
        return queue

    @contextmanager
    def background_jobs(self) -> Iterator[None]:
        """Apply retention, run the banks' jobs and keep the gauges current, while the block lasts."""
        from resight.moderation.background import watching

        with retention.applied(self.settings), watching(self.banks, self.stores.catalog):
            yield

    def check_catalog(self) -> None:
        """Raise StoreError unless the catalog answers."""
        listing.page(self.stores.catalog, after="", limit=1)
