"""Adds many entries to a bank, where one that is refused stops no other."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from resight import identifiers
from resight.errors import (
    ConflictError,
    PictureError,
    RequestError,
    UnknownObjectError,
    UnknownVideoError,
    VideoError,
)
from resight.moderation.banks.service import Banks
from resight.moderation.texts import Label
from resight.settings.cores import available_cores
from resight.storage.catalog import Catalog, videos
from resight.v1.moderation_pb2 import Entry
from resight.v1.moderation_service_pb2 import Addition
from resight.v1.recognition_pb2 import Classifier
from resight.videos.admission import PICTURE_SUFFIXES, SOUND_SUFFIXES, SUFFIXES, VIDEO_SUFFIXES, discover

if TYPE_CHECKING:
    from resight.vision.instance_search.example_files import Box

logger = logging.getLogger(__name__)

Progress = Callable[[str, float], None]
"""A callback that is given the step, "adding" or "looking back", and the share of it that is done."""

_REFUSALS = (VideoError, PictureError, RequestError, UnknownVideoError, UnknownObjectError, ConflictError)


class BulkAdder:
    """Each method blocks until the earlier uploads are checked against what it added."""

    def __init__(self, banks: Banks, bank: str, label: Label, progress: Progress | None) -> None:
        self._banks, self._label = banks, label
        self._bank = banks.get(bank).name
        self._progress = progress or (lambda step, share: None)

    def files(self, paths: Iterable[Path], box: "Box | None", sound: bool = False) -> list[Addition]:
        found = discover(paths, SOUND_SUFFIXES | (VIDEO_SUFFIXES if sound else SUFFIXES))
        if found.skipped:
            logger.info(
                "Skipped %d hidden or other files, not named as videos, pictures or sounds.", found.skipped
            )
        add = self._banks.add.file
        sources: dict[str, Callable[[], Entry]] = {}
        # Videos stay in this thread, where an interruption reaches them.
        ahead = ThreadPoolExecutor(available_cores(), "picture")
        try:
            for path in found.paths:
                adding = partial(add, self._bank, path, self._label, box, sound=sound)
                is_picture = path.suffix.lower() in PICTURE_SUFFIXES - VIDEO_SUFFIXES
                sources[str(path)] = ahead.submit(adding).result if is_picture else adding
            return self._fill(sources)
        finally:
            ahead.shutdown(cancel_futures=True)

    def stored(
        self,
        catalog: Catalog,
        typed: Iterable[str],
        object_id: str | None,
        at_s: float | None,
        box: "Box | None",
        sound: bool = False,
    ) -> list[Addition]:
        if sound and (at_s is not None or object_id is not None):
            raise RequestError("a video's sound is taken whole, with no moment or object")
        if at_s is None and box:
            raise RequestError("a box in a stored video needs a time")
        if at_s is not None and object_id is not None:
            raise RequestError("take either an object or a moment of a video, and not both")

        def add(video: str) -> Entry:
            video_id = videos.find_record(catalog, video).video_id
            if at_s is not None:
                return self._banks.add.moment(self._bank, video_id, at_s, self._label, box)
            if object_id is not None:
                return self._banks.add.object(self._bank, video_id, object_id, self._label)
            if sound:
                return self._banks.add.sound(self._bank, video_id, self._label)
            return self._banks.add.video(self._bank, video_id, self._label)

        return self._fill({video: partial(add, video) for video in typed})

    def texts(self, typed: Iterable[str]) -> list[Addition]:
        return self._fill(
            {text: partial(self._banks.add.text, self._bank, text, self._label) for text in typed}
        )

    def descriptions(self, texts: Iterable[str]) -> list[Addition]:
        return self._fill(
            {each: partial(self._banks.add.description, self._bank, each, self._label) for each in texts}
        )

    def classifier(self, choice: Classifier) -> list[Addition]:
        return self._fill(
            {choice.model: partial(self._banks.add.classifier, self._bank, choice, self._label)}
        )

    def _fill(self, sources: Mapping[str, Callable[[], Entry]]) -> list[Addition]:
        additions = list(self._add(sources))
        added = [each.entry for each in additions if not each.error]
        self._banks.settle({entry.entry_id for entry in added}, partial(self._progress, "looking back"))
        for entry in added:
            entry.CopyFrom(self._banks.entry(entry.entry_id))  # now with its matches
        return additions

    def _add(self, sources: Mapping[str, Callable[[], Entry]]) -> Iterator[Addition]:
        for done, (source, add) in enumerate(sources.items()):
            self._progress("adding", done / len(sources))
            try:
                yield Addition(source=identifiers.as_text(source), entry=add())
            except _REFUSALS as error:
                yield Addition(source=identifiers.as_text(source), error=identifiers.as_text(str(error)))
