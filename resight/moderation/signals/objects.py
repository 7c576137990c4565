"""The object signal: re-identifies a banked object among the major objects of uploads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import count

from resight.matches.embeddings import current_majors, read_appearance, read_vector
from resight.matches.faces import face_index, face_of
from resight.models.arrays import Array
from resight.models.faces import face_model_id
from resight.moderation.banks import entries
from resight.moderation.signals import Match, Ranking, Signal, Tick, share_after
from resight.settings import Settings
from resight.storage.catalog import analyses
from resight.storage.catalog.analyses import MajorObject, ObjectKey
from resight.storage.index.entries import ENTRY_REVISION, EntryIndex
from resight.storage.index.objects import FaceIndex
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Embedding
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_OBJECT, Evidence
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.vision.reid.kinds import kind_of
from resight.vision.reid.similarity import ObjectAppearance, scores

CANDIDATE_ENTRIES = 8
"""The number of entries that the index proposes for each view of an object, besides those that match."""
CANDIDATE_OBJECTS = 100
"""Looking back ends once this many stored objects in a row, likeliest first, have failed to match."""
_DECIMALS = 4


@dataclass(frozen=True, slots=True)
class _Entry:
    entry_id: str
    embeddings: Sequence[Embedding]
    """The embeddings that the present model made, with their mean first."""
    appearance: ObjectAppearance


@dataclass(frozen=True, slots=True)
class _Scored:
    entry: _Entry
    key: ObjectKey
    score: float


class ObjectSignal(Signal):
    """An entry's contents hold its object first, and then those around it."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        collections, folder = stores.index().collections, settings.face_models
        self._index = EntryIndex(collections, "objects", settings.reid.model_id)
        self._faces = face_index(settings, stores)
        self._entry_faces = FaceIndex(collections, f"{face_model_id(folder)} in banks") if folder else None

    def index(self, entry_id: str, contents: EntryContents) -> None:
        self._index.add(entry_id, (read_vector(each.vector) for each in self._current(contents.embeddings)))
        found = contents.objects[0]
        is_person = kind_of(found.label) == "person"
        face = face_of(contents, found.object_id, self._settings, self._stores) if is_person else None
        if self._entry_faces and face is not None:
            self._entry_faces.add({_face_key(entry_id): face})

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        best: dict[str, _Scored] = {}
        majors = analyses.majors_of(self._stores.catalog, video.upload.video_id)
        for major, appearance in zip(majors, self._appearances(majors), strict=True):
            for entry in self._entries_like(major, appearance):
                scored = self._if_sure(entry, major, appearance)
                if scored and (entry.entry_id not in best or scored.score > best[entry.entry_id].score):
                    best[entry.entry_id] = scored
        stored = analyses.analysis_of(self._stores.catalog, video.upload.video_id) if best else Analysis()
        return [found for scored in best.values() if (found := _evidence(scored, stored))]

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        """No detector looks at a bank's videos, so an object is exempted by its seconds alone."""
        return Evidence()

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        entry = self._entry(entry_id, contents)
        rankings = [Ranking(partial(self._nearest_objects, each)) for each in entry.embeddings]
        if self._faces and entry.appearance.face is not None:
            rankings.append(Ranking(partial(self._faces.nearest, entry.appearance.face, outside="")))
        tried: set[ObjectKey] = set()
        for rounds in count():
            tick(share_after(rounds))
            best = (each.best(CANDIDATE_OBJECTS, lambda key: key.video_id not in known) for each in rankings)
            proposed = set[ObjectKey]().union(*best) - tried
            tried |= proposed
            if not (sure := self._sure_among(proposed, entry)):
                return
            for scored in sure:
                if (video_id := scored.key.video_id) not in known:
                    known.add(video_id)
                    if found := _evidence(scored, analyses.analysis_of(self._stores.catalog, video_id)):
                        yield Match(video_id, scored.key.revision, found)

    def _entries_like(self, major: MajorObject, appearance: ObjectAppearance) -> Iterable[_Entry]:
        """Verify the nearest entries of each view. One that matches gives up its place to the next."""

        def if_near(entry_id: str) -> _Entry | None:
            contents = entries.matching_contents(self._stores.catalog, [entry_id]).get(entry_id)
            entry = None if contents is None else self._entry(entry_id, contents)
            return entry if entry and self._is_near(entry, appearance) else None

        asks = [
            partial(self._index.entries, read_vector(each.vector)) for each in self._current(major.embeddings)
        ]
        if self._entry_faces and appearance.face is not None:
            asks.append(partial(_near_faces, self._entry_faces, appearance.face))
        rankings, tried, matched = [Ranking(ask) for ask in asks], set[str](), dict[str, _Entry]()
        while True:
            best = (
                each.best(CANDIDATE_ENTRIES, lambda entry_id: entry_id not in matched) for each in rankings
            )
            if not (proposed := set[str]().union(*best) - tried):
                return matched.values()
            tried |= proposed
            matched.update((entry_id, entry) for entry_id in sorted(proposed) if (entry := if_near(entry_id)))

    def _sure_among(self, keys: Iterable[ObjectKey], entry: _Entry) -> list[_Scored]:
        """Return those of some stored objects that match the entry, best first."""
        majors = list(current_majors(self._stores.catalog, keys).values())
        pairs = zip(majors, self._appearances(majors), strict=True)
        near = (self._if_sure(entry, major, seen) for major, seen in pairs if self._is_near(entry, seen))
        return sorted(filter(None, near), key=lambda each: -each.score)

    def _is_near(self, entry: _Entry, appearance: ObjectAppearance) -> bool:
        """Say whether the two would match if nothing else were stored."""
        comparable = bool(entry.embeddings and appearance.views)
        return comparable and self._score(entry, [appearance]) >= self._settings.reid.confident_score

    def _if_sure(self, entry: _Entry, major: MajorObject, appearance: ObjectAppearance) -> _Scored | None:
        """Score an object beside those most like the entry, since a common appearance proves less."""
        keys = self._nearest_objects(
            entry.embeddings[0], self._settings.matching.candidates, major.key.video_id
        )
        others = sorted(
            current_majors(self._stores.catalog, keys).values(), key=lambda each: astuple(each.key)
        )
        score = self._score(entry, [appearance, *self._appearances(others)])
        return _Scored(entry, major.key, score) if score >= self._settings.reid.confident_score else None

    def _score(self, entry: _Entry, candidates: Sequence[ObjectAppearance]) -> float:
        """Score the first candidate. The others show how common its appearance is."""
        return float(scores(entry.appearance, candidates, self._settings.reid.scoring)[0])

    def _entry(self, entry_id: str, contents: EntryContents) -> _Entry:
        faces = self._entry_faces.of([_face_key(entry_id)]) if self._entry_faces else {}
        appearance = self._appearance(
            contents.objects[0].label, contents.embeddings, faces.get(_face_key(entry_id))
        )
        return _Entry(entry_id, self._current(contents.embeddings), appearance)

    def _appearances(self, majors: Sequence[MajorObject]) -> list[ObjectAppearance]:
        faces = self._faces.of(major.key for major in majors) if self._faces else {}
        return [self._appearance(major.label, major.embeddings, faces.get(major.key)) for major in majors]

    def _appearance(
        self, label: str, embeddings: Iterable[Embedding], face: Array | None
    ) -> ObjectAppearance:
        return ObjectAppearance(label, [read_appearance(each) for each in self._current(embeddings)], face)

    def _current(self, embeddings: Iterable[Embedding]) -> list[Embedding]:
        return [each for each in embeddings if each.model_id == self._settings.reid.model_id]

    def _nearest_objects(self, embedding: Embedding, limit: int, outside: str = "") -> list[ObjectKey]:
        return [hit.key for hit in self._stores.index().nearest([embedding], limit, outside)[0]]


def _near_faces(index: FaceIndex, face: Array, limit: int) -> list[str]:
    return [key.video_id for key in index.nearest(face, limit, outside="")]


def _face_key(entry_id: str) -> ObjectKey:
    return ObjectKey(entry_id, ENTRY_REVISION, "")


def _evidence(scored: _Scored, video: Analysis) -> Evidence | None:
    """Return None if the video has been replaced or deleted meanwhile."""
    found = next((each for each in video.objects if each.object_id == scored.key.object_id), None)
    if found is None:
        return None
    labels = found.label, scored.entry.appearance.label, *(each.label for each in found.tracklets)
    return Evidence(
        entry_id=scored.entry.entry_id,
        kind=KIND_OBJECT,
        score=round(scored.score, _DECIMALS),
        object_id=found.object_id,
        likeness=any(kind_of(label) in ("person", "animal") for label in labels),
        segments=(
            Segment(start_s=each.boxes[0].time_s, end_s=each.boxes[-1].time_s) for each in found.tracklets
        ),
        boxes=(box for tracklet in found.tracklets for box in tracklet.boxes),
    )
