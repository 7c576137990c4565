"""Gives a classifier's entry its own copy of the model, so that every worker runs the same one."""

import difflib
import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from filelock import FileLock

from resight.errors import ModelError, RequestError
from resight.models.classifier import ImageClassifier, files_of
from resight.models.recipe import cache_folder
from resight.moderation.texts import MAX_NAME, MAX_PATH, checked_text
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.retained_blobs import entry_folder
from resight.v1.recognition_pb2 import Classifier
from resight.v1.recognition_stored_pb2 import StoredClassifier
from resight.v1.stored_pb2 import EntryContents

DEFAULT_THRESHOLD = 0.5
LISTED_LABELS = 8


class NewClassifier:
    """A classifier that is fetched, compiled and found to have the label. Raises RequestError if not."""

    def __init__(self, choice: Classifier, settings: Settings) -> None:
        threshold = choice.threshold if choice.HasField("threshold") else DEFAULT_THRESHOLD
        if not 0 < threshold <= 1:
            raise RequestError(f"a threshold is a probability above 0 and at most 1, unlike {threshold:g}")
        if not (source := checked_text(choice.model, "the model", MAX_PATH).strip()):
            raise RequestError("a classifier needs a model: a hub id or a folder")
        self._files = {file.name: file for file in files_of(os.path.expanduser(source))}  # noqa: PTH111
        model_id = _digest_of(self._files.values())
        try:
            folder = _cached(model_id, {name: file.read_bytes for name, file in self._files.items()})
            labels = ImageClassifier(folder, settings.inference).labels
        except ModelError as error:
            raise RequestError(f"{source} does not run as an image classifier: {error}") from error
        output = _output_named(checked_text(choice.label, "the label", MAX_NAME), labels)
        self.stored = StoredClassifier(
            model_id=model_id, label=labels[output], output=output, threshold=threshold
        )
        self.name = f"{labels[output].partition(',')[0]}, from {threshold:g}, by {PurePosixPath(source).name}"

    def keep(self, entry_id: str, blobs: Blobs) -> EntryContents:
        contents = EntryContents(classifier=self.stored)
        for name, file in self._files.items():
            blob = blobs.keep(entry_folder(entry_id), "model", content := file.read_bytes())
            contents.classifier.files.add(name=name, blob=blob, size=len(content))
        return contents


def load_classifier(stored: StoredClassifier, settings: Settings, blobs: Blobs) -> ImageClassifier:
    readers = {file.name: partial(blobs.get, file.blob) for file in stored.files}
    return ImageClassifier(_cached(stored.model_id, readers), settings.inference)


def _cached(model_id: str, readers: Mapping[str, Callable[[], bytes]]) -> Path:
    """Return the folder that holds a model on this machine. It appears whole or not at all."""
    folder = cache_folder() / "classifiers" / model_id
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with TemporaryDirectory(dir=folder.parent) as scratch:
                (draft := Path(scratch, model_id)).mkdir()
                for name, read in readers.items():
                    (draft / name).write_bytes(read())
                draft.rename(folder)
    return folder


def _digest_of(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for file in files:
        try:
            with file.open("rb") as content:
                whole.update(file.name.encode() + hashlib.file_digest(content, "sha256").digest())
        except OSError as error:
            raise RequestError(f"cannot read {file}: {error.strerror}") from error
    return whole.hexdigest()[:32]


def _output_named(typed: str, labels: Mapping[int, str]) -> int:
    """Find a label by its whole name or, as ImageNet's have several, by one name between its commas."""
    wanted = typed.strip().casefold()
    names = {
        output: [name.strip() for name in label.casefold().split(",")] for output, label in labels.items()
    }
    found = [output for output, label in labels.items() if label.casefold() == wanted]
    found = found or [output for output, own in names.items() if wanted in own]
    if len(found) > 1:
        raise RequestError(
            f"the model has several labels named {typed}: {_some([labels[each] for each in found])}"
        )
    if not found:
        every = [name for own in names.values() for name in own]
        near = difflib.get_close_matches(wanted, every, LISTED_LABELS) or every
        raise RequestError(f"the model has no label named {typed!r}, but has {_some(near)}")
    return found[0]


def _some(labels: Sequence[str]) -> str:
    return "; ".join(labels[:LISTED_LABELS]) + ("; and more" if len(labels) > LISTED_LABELS else "")
