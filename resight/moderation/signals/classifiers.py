"""The classifier signal: runs a platform's own image classifiers over the sampled keyframes."""

import threading
from collections.abc import Iterator

from resight.models.classifier import ImageClassifier
from resight.moderation.banks import entries
from resight.moderation.signals import EntryCache, Match, Signal, Tick
from resight.moderation.signals.classifier_models import load_classifier
from resight.search.frame_outputs import FrameOutputs, kept_outputs, name_for
from resight.settings import Settings
from resight.storage.derived import DerivedData
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_CLASSIFIER, Evidence
from resight.v1.recognition_stored_pb2 import StoredClassifier
from resight.v1.stored_pb2 import EntryContents

_DECIMALS = 4


class ClassifierSignal(Signal):
    """Every label's probability is kept, so the entries of one model share one run of it."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        self._entries = EntryCache(stores.catalog, lambda _entry_id, contents: contents.classifier)
        self._networks: dict[str, ImageClassifier] = {}
        self._following, self._loading = threading.Lock(), threading.Lock()

    def index(self, entry_id: str, contents: EntryContents) -> None:
        """A classifier has no index."""

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        with self._following:
            self._entries.follow(set(entries.of_kind(self._stores.catalog, KIND_CLASSIFIER)))
            classifiers = dict(self._entries.items)
        by_model = {each.model_id: each for each in classifiers.values()}
        for unused in self._networks.keys() - by_model.keys():
            self._networks.pop(unused, None)
        frames = {
            model_id: FrameOutputs.parse(self._outputs(each).of(video)) for model_id, each in by_model.items()
        }
        found = (_evidence(entry_id, each, frames[each.model_id]) for entry_id, each in classifiers.items())
        return [each for each in found if each.segments]

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        for video in self._outputs(contents.classifier).every(known, tick):
            known.add(video.video_id)
            if (
                found := _evidence(entry_id, contents.classifier, FrameOutputs.parse(video.content))
            ).segments:
                yield Match(video.video_id, video.revision, found)

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        if (contents := entries.contents_of(self._stores.catalog, entry_id)) is None:
            return Evidence()
        frames = FrameOutputs.parse(self._outputs(contents.classifier).of(allowed))
        return _evidence(entry_id, contents.classifier, frames)

    def _outputs(self, classifier: StoredClassifier) -> DerivedData:
        def network() -> ImageClassifier:
            with self._loading:
                loaded = self._networks.get(classifier.model_id)
                loaded = loaded or load_classifier(classifier, self._settings, self._stores.blobs)
                self._networks[classifier.model_id] = loaded
                return loaded

        return kept_outputs(
            name_for(f"classifier {classifier.model_id}"), network, self._settings, self._stores
        )


def _evidence(entry_id: str, classifier: StoredClassifier, frames: FrameOutputs) -> Evidence:
    """It has no segment if no keyframe reaches the threshold."""
    probabilities = frames.outputs[:, classifier.output]
    best = probabilities.argmax()
    return Evidence(
        entry_id=entry_id,
        kind=KIND_CLASSIFIER,
        score=round(float(probabilities[best]), _DECIMALS),
        segments=frames.segments(probabilities >= classifier.threshold),
        keyframe_s=frames.times_s[best, 1],
    )
