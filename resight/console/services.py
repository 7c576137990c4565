"""The operations that the pages call."""

import threading

from flask import current_app

from resight.admin.access import Access
from resight.admin.audit import Audit
from resight.moderation.banks.service import Banks
from resight.moderation.holds import Holds
from resight.moderation.verdicts.review_queue import ReviewQueue
from resight.moderation.verdicts.service import Verdicts
from resight.search.searcher import Searcher, SearchSlots
from resight.settings import Settings
from resight.storage.stores import Stores
from resight.submissions.service import Intake
from resight.videos.service import Videos


class Services:
    def __init__(
        self,
        settings: Settings,
        stores: Stores,
        intake: Intake,
        access: Access,
        searcher: Searcher,
        turns: SearchSlots,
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
