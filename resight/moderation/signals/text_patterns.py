"""Says whether some words that were read are a banked phrase or address, and how sure that is.

Where the two skeletons agree, what they leave out decides: the ends of words, an address's dots, and how
clearly each letter was read.
"""

import operator
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise, takewhile

from resight.moderation.signals.text_spelling import Spelling, is_address, spellings

SURE = 0.6
"""A match blocks only if every letter of it was read with this confidence."""
UNCLEAR = 0.9
"""A letter that was read with less confidence may be another."""
MIN_INEXACT = 6
"""A shorter entry is never matched through a misread letter."""
MIN_UNDISGUISED = 0.3
"""This share of a match must be letters for letters and digits for digits, since 505 is not SOS."""
_RUN_TOGETHER = ({"m", "rn"}, {"w", "vv"})
_INTERNATIONAL_NUMBER = re.compile(r"\+\d{1,3}[ .-]+(?:\(0\))?((?:[ ().-]*\d){7,})")
_LINK_SO_FAR = re.compile(r"\w\.\w{2,}[/?]\S*\Z")
_NEXT_ITEM = re.compile(r"\b[a-z]+ *\n[A-Z][a-z]")
"""A capital after a line that ends in a small word begins a new item, as on a sign or a menu."""
MAX_LINK = 300
"""So many characters before an address are searched for another site's link."""


class Agreement(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    SURE = 2


@dataclass(frozen=True, slots=True)
class Shown:
    """A spelling of what was read."""

    spelling: Spelling
    confidences: Sequence[float]
    """One for each character of the text."""
    is_code: bool = False


class Pattern:
    """One spelling of an entry."""

    def __init__(self, spelling: Spelling, at_best: Agreement = Agreement.SURE) -> None:
        self._at_best = at_best
        self._own, self.skeleton, self._is_address = spelling, spelling.skeleton, is_address(spelling.text)

    @classmethod
    def all_of(cls, text: str) -> list["Pattern"]:
        patterns = [cls(each) for each in spellings(text)][: 1 if is_address(text) else None]
        if number := _INTERNATIONAL_NUMBER.fullmatch(text):  # as dialled at home, it may be another country's
            patterns += [cls(next(spellings(trunk + number[1])), Agreement.DOUBTFUL) for trunk in ("", "0")]
        return patterns

    def agreement(self, shown: Shown, start: int, end: int) -> Agreement:
        """Judge the letters of a skeleton from `start` up to `end`."""
        read = shown.spelling.skeleton[start:end]
        head = _shared_length(read, self.skeleton)
        tail = _shared_length(read[head:][::-1], self.skeleton[head:][::-1])
        letters = [*((own, start + own) for own in range(head))]
        letters += [(len(self.skeleton) - back, end - back) for back in range(tail, 0, -1)]
        differing = self.skeleton[head : len(self.skeleton) - tail], read[head : len(read) - tail]
        if any(differing) and not self._may_be_misread(*differing, shown, start + head):
            return Agreement.NONE
        is_doubtful = any(differing) or self._is_part_of_more(shown.spelling, start, end)
        undisguised = sum(
            self._own.at(own).isdigit() == shown.spelling.at(other).isdigit() for own, other in letters
        )
        if undisguised < MIN_UNDISGUISED * len(letters):
            return Agreement.NONE
        gaps = [
            self._gap(self._own.gap(own), shown.spelling.gap(other), shown.is_code)
            for (own_before, other_before), (own, other) in pairwise(letters)
            if (own - own_before, other - other_before) == (1, 1)
        ]
        return min(
            Agreement.DOUBTFUL if is_doubtful else self._at_best,
            self._ends(shown, start, end),
            *gaps,
            *(self._letter(own, shown, other) for own, other in letters),
        )

    def _is_part_of_more(self, read: Spelling, start: int, end: int) -> bool:
        """An address may lie in another site's link. A phrase may cut a compound word, or span two items."""
        if self._is_address:
            place = read.places[start]
            is_handle = self._own.text.startswith("@")  # a link to a profile is that handle
            return not is_handle and bool(_LINK_SO_FAR.search(read.text, max(place - MAX_LINK, 0), place))
        if _NEXT_ITEM.search(read.text[read.places[start] : read.places[end - 1] + 1]):
            return True
        hyphens = {
            gap for gap in range(max(start, 1), min(end + 1, len(read.places))) if read.gap(gap) == "-"
        }
        return " " in self._own.text and bool(hyphens) and hyphens <= {start, end}

    def _may_be_misread(self, own: str, read: str, shown: Shown, at: int) -> bool:
        """Say whether the recogniser may have turned these letters of the entry into those."""
        if len(self.skeleton) < MIN_INEXACT or shown.is_code or max(len(own), len(read)) > 2:
            return False
        places = (
            shown.spelling.places[at : at + len(read)]
            if read
            else shown.spelling.places[max(at - 1, 0) : at + 1]
        )
        return {own, read} in _RUN_TOGETHER or min(shown.confidences[each] for each in places) < UNCLEAR

    def _letter(self, own: int, shown: Shown, other: int) -> Agreement:
        """Judge two characters that fold alike. A disguise of the entry is the entry, but not the reverse."""
        text, place = shown.spelling.text, shown.spelling.places[other]
        banked, read = (unicodedata.normalize("NFKC", each) for each in (self._own.at(own), text[place]))
        confidence = shown.confidences[place]
        if {banked.lower(), read.lower()} == {"i", "l"}:
            # Only a capital I looks like a small l. Among letters of the other case, either is a disguise.
            around = re.sub("[Il]", "", text[max(place - 3, 0) : place + 4])
            if (read == "I" and not around.isupper()) or (read == "l" and not around.islower()):
                return Agreement.DOUBTFUL if shown.is_code else Agreement.SURE
            return Agreement.DOUBTFUL if confidence < UNCLEAR else Agreement.NONE
        # A banked paypa1.com is not paypal.com, and a code leads exactly where it says.
        is_plain = banked.isascii() and banked.isalpha()
        if self._is_address and banked.casefold() != read.casefold() and (shown.is_code or not is_plain):
            return Agreement.DOUBTFUL
        return Agreement.SURE if confidence >= SURE else Agreement.DOUBTFUL

    def _gap(self, own: str, read: str, is_code: bool) -> Agreement:
        own_signs, read_signs = _signs_in(own), _signs_in(read)
        if not self._is_address:
            ends_sentence = re.search(r"[.!?;]\s", read) and not own_signs
            return Agreement.DOUBTFUL if ends_sentence else Agreement.SURE
        if own_signs == read_signs:
            is_full_stop = read in (". ", ".\n")
            return Agreement.DOUBTFUL if is_full_stop else Agreement.SURE
        # The recogniser often drops a sign, or takes a dot for a comma. It seldom invents one.
        is_dropped = not read_signs and (read or own_signs != "-")
        may_be_misread = not is_code and (is_dropped or (own_signs == "." and read_signs in ",:"))
        return Agreement.DOUBTFUL if may_be_misread else Agreement.NONE

    def _ends(self, shown: Shown, start: int, end: int) -> Agreement:
        """A match must begin and end with a word, and an address with a label."""
        if self._own.text.startswith("@") and not _signs_in(shown.spelling.gap(start)).endswith("@"):
            return Agreement.NONE
        lacks_spaces = " " in self._own.text and not any(map(shown.spelling.gap, range(start + 1, end)))
        return min(
            self._end(shown, start, start - 1, lacks_spaces), self._end(shown, end - 1, end, lacks_spaces)
        )

    def _end(self, shown: Shown, inside: int, outside: int, lacks_spaces: bool) -> Agreement:
        """Judge what parts a match's first or last letter from its neighbour."""
        spelling, gap = shown.spelling, max(inside, outside)
        if not 0 <= outside < len(spelling.skeleton) or _has_no_spaces(spelling, inside, outside):
            return Agreement.SURE
        between, joining = spelling.gap(gap), ("", *self._joining_signs(is_after=outside > inside))
        if between in joining:
            is_unclear = shown.confidences[spelling.places[outside]] < SURE
            is_run_together = lacks_spaces and not _is_digit(spelling, inside, outside)
            return Agreement.DOUBTFUL if is_unclear or is_run_together else Agreement.NONE
        if between.strip(" ") in joining and (
            between.startswith(" .") or _is_spelt_out(spelling, gap - 1, gap + 1)
        ):
            return Agreement.DOUBTFUL
        is_wrapped = self._is_address and between in ("-\n", "_\n")  # it may go on across the line's break
        return Agreement.DOUBTFUL if is_wrapped else Agreement.SURE

    def _joining_signs(self, *, is_after: bool) -> Sequence[str]:
        """List the signs across which an address goes on. A domain may have more labels before it."""
        if not self._is_address:
            return ()
        if is_after:
            return "-", "_", ".", "@"
        return ("-", "_", ".") if "@" in self._own.text[1:] else ("-", "_")


def _shared_length(one: str, other: str) -> int:
    """Count the letters with which both texts begin."""
    return sum(1 for _ in takewhile(bool, map(operator.eq, one, other)))


def _signs_in(gap: str) -> str:
    return "".join(each for each in gap if unicodedata.category(each)[0] in "PS")


def _is_digit(spelling: Spelling, *letters: int) -> bool:
    return all(spelling.at(each).isdigit() for each in letters)


def _has_no_spaces(spelling: Spelling, *letters: int) -> bool:
    """Say whether a letter is of a script that puts no spaces between words, as Chinese does."""
    return any(unicodedata.east_asian_width(spelling.skeleton[each]) == "W" for each in letters)


def _is_spelt_out(spelling: Spelling, *gaps: int) -> bool:
    """Say whether lone letters stand on both sides of a space, which is then no end of a word."""
    return all(gap in (0, len(spelling.places)) or spelling.gap(gap) for gap in gaps)
