"""Runs the networks on each labelled video once, and caches the results."""

import hashlib
import pickle
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from resight.errors import ResightError
from resight.evaluation.labels import read_truth
from resight.evaluation.scoring import Progress
from resight.library import Library
from resight.matches.embeddings import read_appearance
from resight.models.arrays import Array
from resight.models.detector import Detector
from resight.models.recipe import cache_folder
from resight.settings import Settings
from resight.settings.vision import CpsnSettings
from resight.storage.catalog import analyses
from resight.storage.packs import read_keyframes
from resight.storage.stores import Stores
from resight.storage.vision_messages import decode_picture, read_tracklet
from resight.v1.video_pb2 import STATUS_FAILED
from resight.vision.reid.majors import choose_views, prominence
from resight.vision.reid.similarity import ObjectAppearance
from resight.vision.tracking import cpsn

PAPERS_CPSN = CpsnSettings(stages=(2, 4), cross_layer=True)


@dataclass(frozen=True)
class Subject:
    """The subject is a video's most prominent major object, which its label is taken to name."""

    appearance: ObjectAppearance
    cpsn_cells: Array
    """CPSN compares these: views × stages × cells × channels."""


@dataclass(frozen=True)
class TrainingExample:
    instance: str
    subject: Subject


def read_examples(folder: Path, settings: Settings, progress: Progress = None) -> list[TrainingExample]:
    """Read a set, leaving out videos that fail or show nothing. A failure is not cached, as it may pass."""
    truth = read_truth(folder)
    if unlabelled := [name for name, labels in truth.items() if "instance" not in labels]:
        raise ResightError(f"{folder / 'truth.json'} gives no instance for {unlabelled[0]}")
    caches = {name: _cache_file(folder / name, settings) for name in truth}
    if new := {folder / name: file for name, file in caches.items() if not file.exists()}:
        _analyse(new, settings, progress)
    subjects = {name: pickle.loads(file.read_bytes()) for name, file in caches.items() if file.exists()}
    return [
        TrainingExample(truth[name]["instance"], subject) for name, subject in subjects.items() if subject
    ]


def _cache_file(video: Path, settings: Settings) -> Path:
    status = video.stat()
    analysis = settings.model_dump_json(include={"video", "detection", "tracking", "reid"})
    method = version("resight"), settings.inference.precision, analysis
    key = repr((video.resolve(), status.st_size, status.st_mtime_ns, method))
    return cache_folder() / "training" / hashlib.sha256(key.encode()).hexdigest()[:32]


def _analyse(caches: dict[Path, Path], settings: Settings, progress: Progress) -> None:
    with TemporaryDirectory(prefix="resight-") as data:
        settings = settings.embedded_in(Path(data))
        with Library(settings) as library:
            outcomes = library.ingest(caches, progress=progress)
        detector = Detector(settings.detection, settings.inference)
        with closing(Stores(settings)) as stores:
            for outcome, file in zip(outcomes, caches.values(), strict=True):
                if outcome.status != STATUS_FAILED:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    draft = file.with_suffix(".draft")
                    draft.write_bytes(pickle.dumps(_subject(outcome.video_id, stores, detector, settings)))
                    draft.replace(file)


def _subject(video_id: str, stores: Stores, detector: Detector, settings: Settings) -> Subject | None:
    analysis = analyses.analysis_of(stores.catalog, video_id)
    majors = {major.key.object_id: major for major in analyses.majors_of(stores.catalog, video_id)}
    showings = [
        (read_tracklet(tracklet), majors[found.object_id])
        for found in analysis.objects
        if found.object_id in majors
        for tracklet in found.tracklets
    ]
    if not showings:
        return None
    tracklet, major = max(showings, key=lambda showing: prominence(showing[0]))
    views = choose_views(
        tracklet, np.array([keyframe.time_s for keyframe in analysis.keyframes]), most=2, gap_s=0.01
    )
    jpegs = read_keyframes(stores.blobs, [analysis.keyframes[number] for number in views])
    maps = (detector.encode(decode_picture(jpeg), settings.detection.pixels).maps for jpeg in jpegs)
    cells = [
        cpsn.appearances(own, box[None], PAPERS_CPSN) for own, box in zip(maps, views.values(), strict=True)
    ]
    return Subject(
        ObjectAppearance(major.label, [read_appearance(one) for one in major.embeddings]),
        np.concatenate(cells),
    )
