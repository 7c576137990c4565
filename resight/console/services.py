"""The operations that the pages call."""

import threading

from flask import current_app

from resight.operations.access import Access
from resight.operations.audit import Audit
from resight.operations.intake import Intake
from resight.operations.moderation import Banks, Holds, Verdicts
from resight.operations.search import Searcher
from resight.operations.search_turns import SearchTurns
from resight.operations.viewing.review_queue import ReviewQueue
from resight.operations.viewing.videos import Videos
from resight.settings import Settings
from resight.storage.stores import Stores


class Services:
    def __init__(
        self,
        settings: Settings,
        stores: Stores,
        intake: Intake,
        access: Access,
        searcher: Searcher,
        turns: SearchTurns,
    ) -> None:
        self.settings, self.stores, self.intake = settings, stores, intake
        self.access, self.searcher, self.turns = access, searcher, turns
        self.videos = Videos(stores.catalog)
        self.banks, self.verdicts, self.holds = (
            Banks(settings, stores),
            Verdicts(stores.catalog),
            Holds(stores),
        )
        self.review_queue = ReviewQueue(stores.catalog)
        self.audit = Audit(stores.catalog)
        # An upload holds a thread for as long as it lasts, and pages must keep some.
        self.upload_places = threading.Semaphore(settings.console.threads // 2)


def services() -> Services:
    """Those of the console that is answering this request."""
    found: Services = current_app.extensions["resight"]
    return found
