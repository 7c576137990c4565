"""Tunes `resight serve` for the tests that run it in their own process."""

from resight.admin import access
from resight.moderation.banks import job_worker
from tests.servers.server import PATIENCE_S


def without_waits_or_deadlines(monkeypatch):
    """It looks for new tokens and jobs often, and gives a search as long as a busy machine needs."""
    monkeypatch.setattr(access, "LEASE_S", 0.05)
    monkeypatch.setattr(job_worker, "IDLE_S", 0.1)
    monkeypatch.setenv("RESIGHT_SEARCH__SERVING__LIMIT_S", str(PATIENCE_S))
