"""Runs the entries' jobs and updates the moderation gauges, in the background of a service."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from resight import metrics
from resight.moderation.banks.service import Banks
from resight.moderation.texts import action_word
from resight.moderation.verdicts import cases
from resight.moderation.verdicts.service import Verdicts
from resight.periodic import LEAVING_S, repeating
from resight.storage.catalog import Catalog

GAUGE_INTERVAL_S = 15.0
RECENT_S = 300


@contextmanager
def watching(banks: Banks, catalog: Catalog) -> Iterator[None]:
    stopping = threading.Event()
    jobs = threading.Thread(target=banks.run, args=(stopping,), name="entries", daemon=True)
    jobs.start()
    try:
        with repeating("gauges", partial(_set_gauges, banks, catalog), GAUGE_INTERVAL_S):
            yield
    finally:
        stopping.set()
        jobs.join(LEAVING_S)  # one that is still at work loses its lease to another process


def _set_gauges(banks: Banks, catalog: Catalog) -> None:
    verdicts, now = Verdicts(catalog), time.time()
    for action, count in cases.changed_since(catalog, now - RECENT_S).items():
        metrics.RECENT_VERDICTS.labels(action_word(action)).set(count)
    waiting, since = verdicts.backlog()
    metrics.REVIEW_BACKLOG.set(waiting)
    metrics.REVIEW_WAIT_SECONDS.set(0 if since is None else max(now - since, 0))
    metrics.SUSPENDED_ENTRIES.set(verdicts.held_entries())
    metrics.ENTRY_JOBS.set(banks.unsettled())
