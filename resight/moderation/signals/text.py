"""The text signal: finds banked phrases, domains and addresses in captions, cards and QR codes.

A video is read once, when it first meets a text entry, and what was read is kept. text_passages.py finds the
entries in it, and text_patterns.py decides which of those matches are sure.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from resight.errors import RequestError
from resight.models.runtime import load_once
from resight.models.text_reader import MODEL_ID, TextNetworks, alphabet
from resight.moderation.banks import entries
from resight.moderation.signals import EntryCache, Match, Signal, Tick
from resight.moderation.signals.text_passages import Finding, PatternIndex, box_at
from resight.moderation.signals.text_patterns import Pattern
from resight.moderation.signals.text_spelling import canonical, spellings
from resight.moderation.texts import MAX_NAME, checked_text
from resight.settings import Settings
from resight.storage.derived import DerivedData
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.packs import load_keyframes
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Box
from resight.v1.moderation_pb2 import KIND_TEXT, Evidence
from resight.v1.stored_pb2 import EntryContents
from resight.v1.text_pb2 import Reading, ScreenText, TextLine
from resight.video.results import Keyframe
from resight.vision.text.reader import Line, read_video

READER_VERSION = 1
"""Raising it makes each stored video be read again, when a text entry next looks back."""
MIN_LETTERS = 3
"""A shorter entry would match by chance. One Chinese or Japanese character counts as two."""
MAX_READINGS = 5
"""Evidence quotes this many different readings, so that a verdict fits in an event."""
DOUBTFUL_SCORE = 0.5
"""The score of an inconclusive match is its confidence times this."""


class TextSignal(Signal):
    """The entries are indexed in memory, and follow the catalog. The networks load for the first reading."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._stores = stores
        self._networks = load_once(partial(TextNetworks, settings.inference))
        self._screen_text = DerivedData(
            stores, f"text {READER_VERSION}, {MODEL_ID}", self._read, settings.inference.cores
        )
        self._cache = EntryCache(stores.catalog, lambda _, contents: Pattern.all_of(contents.text))
        self._banked, self._loading = PatternIndex({}), threading.Lock()

    def index(self, entry_id: str, contents: EntryContents) -> None:
        """The catalog's copy of the text is all that `check` needs."""

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        return _evidence_in(self._screen_text.of(video), self._current())

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        banked = PatternIndex({entry_id: Pattern.all_of(contents.text)})
        for video in self._screen_text.every(known, tick):
            for evidence in _evidence_in(video.content, banked):
                known.add(video.video_id)
                yield Match(video.video_id, video.revision, evidence)

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        found = _evidence_in(self._screen_text.of(allowed), self._current())
        return next((each for each in found if each.entry_id == entry_id), Evidence())

    def _current(self) -> PatternIndex:
        with self._loading:
            self._cache.follow(set(entries.of_kind(self._stores.catalog, KIND_TEXT)))
            if self._banked.entry_ids != self._cache.items.keys():
                self._banked = PatternIndex(self._cache.items)
            return self._banked

    def _read(self, video: VideoOrEntry, tick: Callable[[], None]) -> bytes:
        def keyframes() -> Iterator[Keyframe]:
            for keyframe in load_keyframes(self._stores.blobs, video.keyframes):
                tick()
                yield keyframe

        lines = read_video(keyframes(), self._networks())
        return ScreenText(lines=(_line_message(line, video) for line in lines)).SerializeToString()


def entry_text(typed: str) -> str:
    """Return a text as an entry keeps it. Raises RequestError if it could never be found, or too easily."""
    text = canonical(checked_text(typed, "an entry's text", MAX_NAME))
    skeleton = next(spellings(text)).skeleton
    if sum(1 if letter < "\N{CJK RADICAL REPEAT}" else 2 for letter in skeleton) < MIN_LETTERS:
        raise RequestError(f"an entry's text needs at least {MIN_LETTERS} letters or digits")
    readable = next(spellings("".join(alphabet())))
    if unknown := sorted(set(skeleton) - set(readable.skeleton)):
        raise RequestError(
            f"resight cannot read the letters {' '.join(unknown)} on screen: it reads the Latin and Greek "
            "alphabets, Chinese and Japanese. Bank a picture of the text instead"
        )
    return text


def _line_message(line: Line, video: VideoOrEntry) -> TextLine:
    first, last = min(line.boxes), max(line.boxes)
    boxes = [
        Box(time_s=video.keyframes[number].time_s, x=box[0], y=box[1], w=box[2], h=box[3])
        for number, box in line.boxes.items()
        if not line.boxes.get(number - 1) == box == line.boxes.get(number + 1)
    ]
    return TextLine(
        text=line.text,
        confidences=bytes(round(255 * min(each, 1)) for each in line.confidences),
        start_s=_edge_s(video, first, first - 1),
        end_s=_edge_s(video, last, last + 1),
        boxes=boxes,
    )


def _edge_s(video: VideoOrEntry, showing: int, lacking: int) -> float:
    """Estimate when a line came or went, between a keyframe that shows it and a neighbour that does not."""
    keyframes, shot = video.keyframes, video.keyframes[showing].shot
    if not 0 <= lacking < len(keyframes) or keyframes[lacking].shot != shot:
        return video.shots[shot].start_s if lacking < showing else video.shots[shot].end_s
    before, after = (keyframes[each] for each in sorted((showing, lacking)))
    return after.time_s if after.is_popup else (before.time_s + after.time_s) / 2


def _evidence_in(screen_text: bytes, banked: PatternIndex) -> list[Evidence]:
    by_entry = defaultdict(list)
    for finding in banked.find(ScreenText.FromString(screen_text).lines):
        by_entry[finding.entry_id].append(finding)
    return [_evidence(entry_id, findings) for entry_id, findings in by_entry.items()]


def _evidence(entry_id: str, findings: Sequence[Finding]) -> Evidence:
    """Describe an entry's matches in one video."""
    surest_first = sorted(findings, key=lambda each: (each.is_sure, each.confidence), reverse=True)
    best = surest_first[0]
    evidence = Evidence(
        entry_id=entry_id,
        kind=KIND_TEXT,
        score=best.confidence * (1 if best.is_sure else DOUBTFUL_SCORE),
        inconclusive=not best.is_sure,
    )
    readings: dict[str, Reading] = {}
    boxes: dict[float, Box] = {}
    for finding in surest_first:
        own_boxes = _boxes_of(finding)
        boxes = {box.time_s: box for box in own_boxes} | boxes
        if len(readings) < MAX_READINGS and finding.text not in readings:
            start_s, end_s = _span_of(finding)
            readings[finding.text] = Reading(
                text=finding.text,
                start_s=start_s,
                end_s=end_s,
                box=own_boxes[0],
                in_qr_code=not finding.lines[0].confidences,
                inconclusive=not finding.is_sure,
            )
    evidence.readings.extend(readings.values())
    evidence.boxes.extend(boxes[time_s] for time_s in sorted(boxes))
    for finding in sorted(findings, key=_span_of):
        start_s, end_s = _span_of(finding)
        if not evidence.segments or start_s > evidence.segments[-1].end_s:
            evidence.segments.add(start_s=start_s, inconclusive=True)
        segment = evidence.segments[-1]
        segment.end_s = max(segment.end_s, end_s)
        segment.inconclusive &= not finding.is_sure
    return evidence


def _span_of(finding: Finding) -> tuple[float, float]:
    """Return the seconds in which its lines are all shown or, if they follow each other, any is."""
    starts_s, ends_s = [line.start_s for line in finding.lines], [line.end_s for line in finding.lines]
    return (max(starts_s), min(ends_s)) if max(starts_s) < min(ends_s) else (min(starts_s), max(ends_s))


def _boxes_of(finding: Finding) -> list[Box]:
    start_s, end_s = _span_of(finding)
    times_s = {box.time_s for line in finding.lines for box in line.boxes}
    within_s = sorted(time_s for time_s in times_s if start_s <= time_s <= end_s) or [min(times_s)]
    return [_around((box_at(line, time_s) for line in finding.lines), time_s) for time_s in within_s]


def _around(boxes: Iterable[Box], time_s: float) -> Box:
    lefts, tops, rights, bottoms = zip(*((b.x, b.y, b.x + b.w, b.y + b.h) for b in boxes), strict=True)
    return Box(
        time_s=time_s, x=min(lefts), y=min(tops), w=max(rights) - min(lefts), h=max(bottoms) - min(tops)
    )
