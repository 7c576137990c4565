"""Reduces a text to its skeleton: its letters and digits, without case, accents or look-alikes."""
# ruff: noqa: RUF001

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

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
_FULL_WIDTH_SIGNS = str.maketrans("＠￠！｜＄", "@¢!|$")

_DISGUISED_DOT = re.compile(r"\s*[\[({]\s*(?:\.|dot)\s*[\])}]\s*|[。｡·•]", re.IGNORECASE)
_SPOKEN_DOT = re.compile(r"(?<=\w) dot (?=\w)", re.IGNORECASE)
_SCHEME = re.compile(r"^(?:[a-z]+://)?(?:www\.(?=.+\.))?", re.IGNORECASE)
_ADDRESS = re.compile(
    r"@[\w.]+"  # a handle, or else: a user, a domain or an IP address, and a path
    r"|(?:[\w.+-]+@)?(?:(?:[\w-]+\.)+[^\W\d_]{2,}|\d{1,3}(?:\.\d{1,3}){3})(?:[:/?#]\S*)?"
)
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-"))


@dataclass(frozen=True, slots=True)
class Spelling:
    """A text, and its skeleton."""

    text: str
    skeleton: str
    places: Sequence[int]
    """Where in the text each letter of the skeleton comes from."""

    def at(self, letter: int) -> str:
        """Return the character that a letter of the skeleton comes from."""
        return self.text[self.places[letter]]

    def gap(self, letter: int) -> str:
        """Return what stands between a letter of the skeleton and the one before it, or the text's ends."""
        start = self.places[letter - 1] + 1 if letter else 0
        between = self.text[start : self.places[letter] if letter < len(self.places) else None]
        return unicodedata.normalize("NFKC", between).translate(_DASHES)


def spellings(text: str, *, spoken_dots: bool = False) -> Iterator[Spelling]:
    """Yield each way to take a text. All have its length, so that a place means the same in each."""

    def as_dot(found: re.Match[str]) -> str:
        return ".".ljust(len(found[0]), "\N{ZERO WIDTH SPACE}")

    dotted = _DISGUISED_DOT.sub(as_dot, text.translate(_FULL_WIDTH_SIGNS))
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
