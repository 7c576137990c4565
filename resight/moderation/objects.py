"""Entries that are objects of stored videos, matched as objects are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from itertools import count

from resight.consumers.embeddings import read_look, read_vector
from resight.consumers.faces import _views, face_index
from resight.models.arrays import Array
from resight.models.faces import face_model_id, face_networks
from resight.moderation.matching import Match, Ranking, Tick, matching_entries, share_after
from resight.reid.faces import describe_face
from resight.reid.kinds import kind_of
from resight.reid.similarity import Likeness, scores
from resight.settings import Settings
from resight.storage.catalog import results
from resight.storage.catalog.moderation import entries
from resight.storage.catalog.objects import current_majors
from resight.storage.catalog.results import MajorObject, ObjectKey
from resight.storage.index.entries import ENTRY_REVISION, EntryIndex
from resight.storage.index.faces import FaceIndex
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Embedding, Features
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_OBJECT, Evidence

_DECIMALS = 4


class ObjectMatcher:
    """A `Matcher`. An entry's contents hold its object first, and then those around it."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        collections, folder = stores.index().collections, settings.face_models
        self._index = EntryIndex(collections, "objects", settings.reid.model_id)
        self._faces = face_index(settings, stores)
        self._entry_faces = FaceIndex(collections, f"{face_model_id(folder)} in banks") if folder else None

    def index(self, entry_id: str, contents: Features) -> None:
        self._index.add(entry_id, (read_vector(each.vector) for each in self._current(contents.embeddings)))
        found, folder = contents.objects[0], self._settings.face_models
        if self._entry_faces and folder and kind_of(found.label) == "person":
            views = _views(contents, found.object_id, self._settings, self._stores)
            if (face := describe_face(views, face_networks(folder), self._settings.reid.faces)) is not None:
                self._entry_faces.add({_face_key(entry_id): face})

    def check(self, video: Features) -> list[Evidence]:
        best: dict[str, tuple[float, MajorObject, str]] = {}
        majors = results.majors_of(self._stores.catalog, video.upload.video_id)
        for major, likeness in zip(majors, self._likenesses(majors), strict=True):
            for entry_id, contents in self._entries_like(major, likeness).items():
                entry = self._entry(entry_id, contents)
                score = self._score(entry, likeness, self._background(contents, outside=major.key.video_id))
                if score >= self._settings.reid.confident_score and score > best.get(entry_id, (0,))[0]:
                    best[entry_id] = score, major, entry.label
        stored = results.analysis_of(self._stores.catalog, video.upload.video_id) if best else Features()
        return [_evidence(entry_id, stored, *found) for entry_id, found in best.items() if stored.objects]

    def shown_in(self, allowed: Features, entry_id: str) -> Evidence:
        """No detector looks at a bank's videos, so an object is excused by its seconds alone."""
        return Evidence()

    def look_back(self, entry_id: str, contents: Features, known: set[str], tick: Tick) -> Iterator[Match]:
        entry, catalog = self._entry(entry_id, contents), self._stores.catalog
        rankings = [Ranking(partial(self._near_look, each)) for each in self._current(contents.embeddings)]
        if self._faces and entry.face is not None:
            rankings.append(Ranking(partial(self._faces.nearest, entry.face, outside="")))
        tried: set[ObjectKey] = set()
        for rounds in count():
            tick(share_after(rounds))
            proposed = {
                key
                for ranking in rankings
                for key in ranking.best(
                    self._settings.moderation.patience, lambda key: key.video_id not in known
                )
            }
            majors = list(current_majors(catalog, proposed - tried).values())
            tried |= proposed
            scored = [
                (self._score(entry, likeness, self._background(contents, outside=major.key.video_id)), major)
                for major, likeness in zip(majors, self._likenesses(majors), strict=True)
                if self._is_near(entry, likeness)
            ]
            sure = [pair for pair in scored if pair[0] >= self._settings.reid.confident_score]
            if not sure:
                return
            for score, major in sorted(sure, key=lambda pair: -pair[0]):
                if (video_id := major.key.video_id) not in known:
                    known.add(video_id)
                    video = results.analysis_of(catalog, video_id)
                    if any(each.object_id == major.key.object_id for each in video.objects):
                        yield Match(
                            video_id,
                            major.key.revision,
                            _evidence(entry_id, video, score, major, entry.label),
                        )

    def _entries_like(self, major: MajorObject, likeness: Likeness) -> dict[str, Features]:
        def if_near(entry_id: str) -> Features | None:
            contents = entries.matching_contents(self._stores.catalog, [entry_id]).get(entry_id)
            return contents if contents and self._is_near(self._entry(entry_id, contents), likeness) else None

        asks = [
            partial(self._index.entries, read_vector(each.vector)) for each in self._current(major.embeddings)
        ]
        if self._entry_faces and likeness.face is not None:
            asks.append(partial(self._near_faces, self._entry_faces, likeness.face))
        return matching_entries([(ask, self._settings.moderation.objects) for ask in asks], if_near)

    def _is_near(self, entry: Likeness, likeness: Likeness) -> bool:
        """Whether the two would match if nothing else were stored."""
        comparable = bool(entry.looks and likeness.looks)
        return comparable and self._score(entry, likeness, []) >= self._settings.reid.confident_score

    def _score(self, entry: Likeness, likeness: Likeness, background: Sequence[Likeness]) -> float:
        return float(scores(entry, [likeness, *background], self._settings.reid.scoring)[0])

    def _background(self, contents: Features, outside: str) -> list[Likeness]:
        """The stored objects that are most like an entry, since a common look proves less."""
        mean = self._current(contents.embeddings)[0]
        keys = self._near_look(mean, self._settings.matching.candidates, outside)
        majors = sorted(
            current_majors(self._stores.catalog, keys).values(), key=lambda each: astuple(each.key)
        )
        return self._likenesses(majors)

    def _entry(self, entry_id: str, contents: Features) -> Likeness:
        faces = self._entry_faces.of([_face_key(entry_id)]) if self._entry_faces else {}
        return self._likeness(contents.objects[0].label, contents.embeddings, faces.get(_face_key(entry_id)))

    def _likenesses(self, majors: Sequence[MajorObject]) -> list[Likeness]:
        faces = self._faces.of(major.key for major in majors) if self._faces else {}
        return [self._likeness(major.label, major.embeddings, faces.get(major.key)) for major in majors]

    def _likeness(self, label: str, embeddings: Iterable[Embedding], face: Array | None) -> Likeness:
        return Likeness(label, [read_look(each) for each in self._current(embeddings)], face)

    def _current(self, embeddings: Iterable[Embedding]) -> list[Embedding]:
        return [each for each in embeddings if each.model_id == self._settings.reid.model_id]

    def _near_look(self, embedding: Embedding, limit: int, outside: str = "") -> list[ObjectKey]:
        return [hit.key for hit in self._stores.index().nearest([embedding], limit, outside)[0]]

    def _near_faces(self, index: FaceIndex, face: Array, limit: int) -> list[str]:
        return [key.video_id for key in index.nearest(face, limit, outside="")]


def _face_key(entry_id: str) -> ObjectKey:
    return ObjectKey(entry_id, ENTRY_REVISION, "")


def _evidence(entry_id: str, video: Features, score: float, major: MajorObject, entry_label: str) -> Evidence:
    [found] = (each for each in video.objects if each.object_id == major.key.object_id)
    return Evidence(
        entry_id=entry_id,
        kind=KIND_OBJECT,
        score=round(score, _DECIMALS),
        object_id=found.object_id,
        likeness=any(kind_of(label) in ("person", "animal") for label in (found.label, entry_label)),
        segments=(
            Segment(start_s=each.boxes[0].time_s, end_s=each.boxes[-1].time_s) for each in found.tracklets
        ),
        boxes=(box for tracklet in found.tracklets for box in tracklet.boxes),
    )
