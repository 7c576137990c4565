"""Loads a stage for the runner. The networks' packages are imported only by a process that needs them."""

from contextlib import ExitStack, closing

from resight.consumers.jobs import Step
from resight.consumers.matcher import MatcherStage
from resight.consumers.shots import ShotsStage
from resight.settings import Settings
from resight.storage.stores import Stores


def load_step(stage: str, settings: Settings, stores: Stores, cleanup: ExitStack) -> Step:
    """Blocks: for a minute, the first time that a network is used on a machine."""
    if stage == "shots":
        return cleanup.enter_context(closing(ShotsStage(settings, stores))).from_roots
    if stage == "matcher":
        matcher = MatcherStage(settings, stores)
        matcher.prepare()
        return matcher

    from resight.consumers.features import FeaturesStage
    from resight.consumers.tracklets import TrackletsStage

    step = (
        TrackletsStage(settings, stores.blobs)
        if stage == "tracklets"
        else FeaturesStage(settings, stores.blobs)
    )
    step.prepare()
    return step
