"""Says whether some words that were read are a banked phrase or address, and how sure that is.

Both sides are reduced to a skeleton: their letters and digits, without case, accents or look-alikes. Where
the skeletons agree, what was left out decides: the ends of words, an address's dots, and unclear letters.
"""
# ruff: noqa: RUF001

import operator
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise, takewhile
from urllib.parse import unquote

SURE = 0.6
"""A match blocks only if every letter of it was read with this confidence."""
UNCLEAR = 0.9
"""A letter that was read with less confidence may be another."""
MIN_INEXACT = 6
"""A shorter entry is never matched through a misread letter."""

_LOOK_ALIKES = {
    "a": "4@аαɑᴀ",
    "b": "8вβʙƅ",
    "c": "сϲς¢ᴄ",
    "d": "ԁđðᴅ",
    "e": "3€еεєᴇ",
    "f": "ƒꜰ",
    "g": "9ɡɢ",
    "h": "нһηħʜ",
    "j": "јϳᴊ",
    "k": "кκᴋ",
    "l": "1!|iіӏιıɪłǀʟ",
    "m": "мμᴍ",
    "n": "пνɴ",
    "o": "0оοσøᴏ〇",
    "p": "рρᴘ",
    "q": "ԛ",
    "r": "гʀ",
    "s": "5$ѕꜱ",
    "t": "7тτᴛ",
    "u": "ᴜ",
    "v": "ѵᴠ",
    "w": "ԝωᴡ",
    "x": "х×χ",
    "y": "уγυʏ",
    "z": "ζᴢ",
}
_PLAIN = str.maketrans({alike: letter for letter, alikes in _LOOK_ALIKES.items() for alike in alikes})
_SIGNS = "@¢€!|$×"
"""Each of these is a sign in one text and a letter in another, so a text is matched both ways."""
_RUN_TOGETHER = ({"m", "rn"}, {"w", "vv"})

_DISGUISED_DOT = re.compile(r"\s*[\[({]\s*(?:\.|dot)\s*[\])}]\s*|[。｡·•]", re.IGNORECASE)
_SPOKEN_DOT = re.compile(r"(?<=\w) dot (?=\w)", re.IGNORECASE)
_SCHEME = re.compile(r"^(?:[a-z]+://)?(?:www\.(?=.+\.))?", re.IGNORECASE)
_ADDRESS = re.compile(
    r"@[\w.]+|(?:[\w.+-]+@)?(?:[\w-]+\.)+(?:[^\W\d_]{2,}|\d+(?<=\.\d)|(?<=\d\.)\d+)(?:[:/?#]\S*)?"
)
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-"))


class Agreement(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    SURE = 2


@dataclass(frozen=True, slots=True)
class Spelling:
    """A text, and its skeleton."""

    text: str
    skeleton: str
    places: Sequence[int]
    """Where in the text each letter of the skeleton comes from."""

    def gap(self, letter: int) -> str:
        """Return what stands between a letter of the skeleton and the one before it, or the text's ends."""
        start = self.places[letter - 1] + 1 if letter else 0
        between = self.text[start : self.places[letter] if letter < len(self.places) else None]
        return unicodedata.normalize("NFKC", between).translate(_DASHES)


def spellings(text: str, *, spoken_dots: bool = False) -> Iterator[Spelling]:
    """Yield each way to take a text. All have its length, so that a place means the same in each."""

    def as_dot(found: re.Match[str]) -> str:
        return ".".ljust(len(found[0]), "\N{ZERO WIDTH SPACE}")

    dotted = _DISGUISED_DOT.sub(as_dot, text)
    for form in dict.fromkeys([dotted, _SPOKEN_DOT.sub(as_dot, dotted) if spoken_dots else dotted]):
        inner_signs = {each.start() for each in re.finditer(f"[{_SIGNS}](?=[{_SIGNS}]*[^\\W_])", form)}
        every_sign = {place for place, character in enumerate(form) if character in _SIGNS}
        but_at = {place for place in every_sign if form[place] != "@"}
        for signs in dict.fromkeys(map(frozenset, ((), inner_signs, every_sign, but_at))):
            letters = [
                (letter, place)
                for place, character in enumerate(form)
                if character not in _SIGNS or place in signs
                for letter in _folded(character)
            ]
            yield Spelling(form, "".join(each for each, _ in letters), [place for _, place in letters])


@lru_cache(maxsize=1 << 15)
def _folded(character: str) -> str:
    parts = character if character in _SIGNS else unicodedata.normalize("NFKD", character).casefold()
    return "".join(filter(str.isalnum, parts.translate(_PLAIN)))


def without_escapes(link: str) -> str:
    """Undo a link's percent signs and Punycode."""

    def decoded(label: re.Match[str]) -> str:
        with suppress(UnicodeError):
            return label[0].lower().encode().decode("idna")
        return label[0]

    return re.sub(r"(?i)\bxn--[a-z0-9-]+", decoded, unquote(link))


def canonical(typed: str) -> str:
    """Return an entry's text on one line. An address loses its scheme, its "www." and its disguises."""
    visible = "".join(each for each in typed if unicodedata.category(each) != "Cf")
    text = " ".join(unicodedata.normalize("NFKC", visible).split())
    address = without_escapes(_SCHEME.sub("", _DISGUISED_DOT.sub(".", text.strip("<>\"'“”‘’"))))
    address = address.removeprefix("*.").strip("./")
    return address.lower() if is_address(address) else text


def is_address(text: str) -> bool:
    """Say whether a text is a domain, a link, an email address or a handle, whose punctuation matters."""
    return _ADDRESS.fullmatch(text) is not None


@dataclass(frozen=True, slots=True)
class Shown:
    """A spelling of what was read."""

    spelling: Spelling
    confidences: Sequence[float]
    """One for each character of the text."""
    is_code: bool = False


class Pattern:
    """One spelling of an entry."""

    def __init__(self, spelling: Spelling) -> None:
        self._own, self.skeleton, self._is_address = spelling, spelling.skeleton, is_address(spelling.text)

    @classmethod
    def all_of(cls, text: str) -> list["Pattern"]:
        return [cls(each) for each in spellings(text)][: 1 if is_address(text) else None]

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
        gaps = [
            self._gap(self._own.gap(own), shown.spelling.gap(other), shown.is_code)
            for (own_before, other_before), (own, other) in pairwise(letters)
            if (own - own_before, other - other_before) == (1, 1)
        ]
        return min(
            Agreement.DOUBTFUL if any(differing) else Agreement.SURE,
            self._ends(shown, start, end),
            *gaps,
            *(self._letter(own, shown, other) for own, other in letters),
        )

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
        banked, read = (
            unicodedata.normalize("NFKD", each)[0]
            for each in (self._own.text[self._own.places[own]], text[place])
        )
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
            return Agreement.SURE
        # The recogniser often drops a sign, or takes a dot for a comma. It seldom invents one.
        is_dropped = not read_signs and (read or own_signs != "-")
        may_be_misread = not is_code and (is_dropped or (own_signs == "." and read_signs in ",:"))
        return Agreement.DOUBTFUL if may_be_misread else Agreement.NONE

    def _ends(self, shown: Shown, start: int, end: int) -> Agreement:
        """A match must begin and end with a word, and an address with a label."""
        spelling, agreement = shown.spelling, Agreement.SURE
        if self._own.text.startswith("@") and not _signs_in(spelling.gap(start)).endswith("@"):
            return Agreement.NONE
        for gap, inside, outside, step in (start, start, start - 1, -1), (end, end - 1, end, 1):
            if not 0 <= outside < len(spelling.skeleton) or _has_no_spaces(spelling, inside, outside):
                continue
            between = spelling.gap(gap)
            if not between or between in self._joining_signs(is_after=step > 0):
                is_unclear = shown.confidences[spelling.places[outside]] < SURE
                is_run_together = " " in self._own.text and not any(map(spelling.gap, range(start + 1, end)))
                if not (is_unclear or (is_run_together and not _is_digit(spelling, inside, outside))):
                    return Agreement.NONE
                agreement = Agreement.DOUBTFUL
            elif between == " " and _is_spelt_out(spelling, gap - step, gap + step):
                agreement = Agreement.DOUBTFUL
        return agreement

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
    return all(spelling.text[spelling.places[each]].isdigit() for each in letters)


def _has_no_spaces(spelling: Spelling, *letters: int) -> bool:
    """Say whether a letter is of a script that puts no spaces between words, as Chinese does."""
    return any(unicodedata.east_asian_width(spelling.skeleton[each]) == "W" for each in letters)


def _is_spelt_out(spelling: Spelling, *gaps: int) -> bool:
    """Say whether lone letters stand on both sides of a space, which is then no end of a word."""
    return all(gap in (0, len(spelling.places)) or spelling.gap(gap) for gap in gaps)
