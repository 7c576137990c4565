"""Builds the four stages for a runner. Only a process that runs a network imports its packages."""

from resight.consumers.jobs import Step
from resight.consumers.shots import ShotsStage
from resight.settings import Settings
from resight.storage.stores import Stores


class Stages:
    """Both runners take one of these, so a subclass can replace any stage.

    Building a stage blocks: for a minute, the first time that a network is used on a machine.
    """

    def shots(self, settings: Settings, stores: Stores) -> ShotsStage:
        """The caller closes this stage, which ends its decoders."""
        return ShotsStage(settings, stores)

    def tracklets(self, settings: Settings, stores: Stores) -> Step:
        from resight.consumers.tracklets import TrackletsStage

        stage = TrackletsStage(settings, stores.blobs)
        stage.prepare()
        return stage

    def features(self, settings: Settings, stores: Stores) -> Step:
        from resight.consumers.features import FeaturesStage

        stage = FeaturesStage(settings, stores.blobs)
        stage.prepare()
        return stage

    def matcher(self, settings: Settings, stores: Stores) -> Step:
        from resight.consumers.matcher import MatcherStage

        stage = MatcherStage(settings, stores)
        stage.prepare()
        return stage


DEFAULT = Stages()
"""The stages of a runner that is given none, such as one that the command line starts."""


def stages_or_default(stages: Stages | None) -> Stages:
    return stages or DEFAULT
