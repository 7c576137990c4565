"""Joins a video's lines into passages, as a viewer reads them, and finds the banked texts in those."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from resight.moderation.signals.text_patterns import MIN_INEXACT, UNCLEAR, Agreement, Pattern, Shown
from resight.moderation.signals.text_spelling import spellings, without_escapes
from resight.v1.analysis_pb2 import Box
from resight.v1.text_pb2 import TextLine

CONTEXT = 60
"""A finding quotes up to this many characters on each side of its match."""
MAX_LINE_GAP = 1.0
"""The lines of one caption are at most this many of their heights apart."""
MAX_PAUSE_S = 1.0
"""A caption goes on from the one that stood in its place at most this long before."""


@dataclass(frozen=True, slots=True)
class Finding:
    """An entry's text in some lines."""

    entry_id: str
    lines: Sequence[TextLine]
    is_sure: bool
    confidence: float
    text: str


class Passage:
    """Lines that are read one after another."""

    def __init__(self, lines: Sequence[TextLine]) -> None:
        self.is_code = not lines[0].confidences
        if self.is_code:
            self.text = without_escapes(lines[0].text)
            self.confidences, self.line_at = [1.0] * len(self.text), [0] * len(self.text)
        else:
            self.text = "\n".join(line.text for line in lines)
            self.confidences = [
                each
                for number, line in enumerate(lines)
                for each in _confidences(line, lines[max(number - 1, 0) : number + 2])
            ]
            self.line_at = [number for number, line in enumerate(lines) for _ in range(len(line.text) + 1)]
        self.lines = lines


class PatternIndex:
    """Finds any number of entries in one pass over a passage.

    A match differs from its entry in at most one place, so one half of the entry is there exactly.
    """

    def __init__(self, patterns: Mapping[str, Sequence[Pattern]]) -> None:
        self.entry_ids = set(patterns)
        self._by_half: dict[str, list[tuple[str, Pattern, bool]]] = defaultdict(list)
        for entry_id, own in patterns.items():
            for pattern in own:
                skeleton, middle = pattern.skeleton, len(pattern.skeleton) // 2
                halves = [skeleton] if len(skeleton) < MIN_INEXACT else [skeleton[:middle], skeleton[middle:]]
                for number, half in enumerate(halves):
                    self._by_half[half].append((entry_id, pattern, number == 0))
        self._lengths = sorted(set(map(len, self._by_half)))

    def find(self, lines: Sequence[TextLine]) -> Iterator[Finding]:
        """Yield every match in a video's lines. The same one may come several times."""
        for passage in passages(lines):
            for spelling in spellings(passage.text, spoken_dots=True):
                shown = Shown(spelling, passage.confidences, passage.is_code)
                for entry_id, pattern, start, end in self._candidates(spelling.skeleton):
                    if agreement := pattern.agreement(shown, start, end):
                        yield self._finding(entry_id, passage, spelling.places[start:end], agreement)

    def _candidates(self, skeleton: str) -> Iterator[tuple[str, Pattern, int, int]]:
        for length in self._lengths:
            for at in range(len(skeleton) - length + 1):
                for entry_id, pattern, is_first in self._by_half.get(skeleton[at : at + length], ()):
                    for size in range(len(pattern.skeleton) - 1, len(pattern.skeleton) + 2):
                        start = at if is_first else at + length - size
                        if 0 <= start < start + size <= len(skeleton):
                            yield entry_id, pattern, start, start + size

    def _finding(
        self, entry_id: str, passage: Passage, places: Sequence[int], agreement: Agreement
    ) -> Finding:
        first, last = passage.line_at[places[0]], passage.line_at[places[-1]]
        lines = passage.lines[first : last + 1]
        around = range(max(places[0] - CONTEXT, 0), min(places[-1] + CONTEXT, len(passage.text)))
        text = "".join(passage.text[each] for each in around if first <= passage.line_at[each] <= last)
        # Captions that follow each other may be parts of different sentences, with others missed between.
        is_seen_at_once = max(line.start_s for line in lines) < min(line.end_s for line in lines)
        is_sure = agreement == Agreement.SURE and (len(lines) == 1 or is_seen_at_once)
        confidence = sum(passage.confidences[each] for each in places) / len(places)
        return Finding(entry_id, lines, is_sure, confidence, " ".join(text.split()))


def passages(lines: Sequence[TextLine]) -> Iterator[Passage]:
    """Yield each QR code, and each run of captions that follow one another in one place."""
    yield from (Passage([line]) for line in lines if not line.confidences)
    runs: list[list[TextLine]] = []
    for caption in _captions([line for line in lines if line.confidences]):
        start_s = max(line.start_s for line in caption)
        yield from (Passage(run) for run in runs if run[-1].end_s < start_s - MAX_PAUSE_S)
        runs = [run for run in runs if run[-1].end_s >= start_s - MAX_PAUSE_S]
        if run := next((run for run in runs if _is_replaced(run[-1], caption)), None):
            run += caption
        else:
            runs.append(caption)
    yield from map(Passage, runs)


def _confidences(line: TextLine, neighbours: Sequence[TextLine]) -> list[float]:
    """Add one for the line's break. An end is in doubt if, just before or after, its word clearly goes on.

    The line is then being typed, or a part of it is hidden.
    """
    confidences = [each / 255 for each in line.confidences]
    text = re.escape(line.text)
    for other in (each for each in neighbours if each.start_s != line.start_s):
        for end, longer in (0, rf"(\w)[.-]?{text}"), (-1, rf"{text}[.-]?(\w)"):
            if (found := re.search(longer, other.text)) and other.confidences[
                found.start(1)
            ] >= UNCLEAR * 255:
                confidences[end] = 0
    return [*confidences, 1]


def _captions(lines: Sequence[TextLine]) -> Iterator[list[TextLine]]:
    """Yield the stacks of lines that are shown together, each time that a line joins one."""
    shown: list[TextLine] = []
    for time_s, appearing in groupby(lines, key=lambda line: line.boxes[0].time_s):
        shown = [*(line for line in shown if line.boxes[-1].time_s >= time_s), *appearing]
        stacks: list[list[tuple[Box, TextLine]]] = []
        for box, line in sorted(((box_at(line, time_s), line) for line in shown), key=lambda each: each[0].y):
            if stack := next((stack for stack in reversed(stacks) if _is_below(stack[-1][0], box)), None):
                stack.append((box, line))
            else:
                stacks.append([(box, line)])
        for stack in stacks:
            if any(line.boxes[0].time_s == time_s for _, line in stack):
                yield [line for _, line in stack]


def box_at(line: TextLine, time_s: float) -> Box:
    return next((box for box in reversed(line.boxes) if box.time_s <= time_s), line.boxes[0])


def _is_below(upper: Box, lower: Box) -> bool:
    gap = lower.y - upper.y - upper.h
    return _share_columns(upper, lower) and -0.7 * min(upper.h, lower.h) < gap < MAX_LINE_GAP * max(
        upper.h, lower.h
    )


def _is_replaced(last: TextLine, caption: Sequence[TextLine]) -> bool:
    old = last.boxes[-1]
    return old.time_s < caption[0].boxes[0].time_s and any(
        _share_columns(old, new) and abs(old.y - new.y) < max(old.h, new.h)
        for new in (line.boxes[0] for line in caption)
    )


def _share_columns(one: Box, other: Box) -> bool:
    return one.x < other.x + other.w and other.x < one.x + one.w
