"""Seeded clips of real footage, each with a phrase, an address or a QR code, or with a near miss of one.

The fonts are those of Debian's fonts-dejavu, fonts-liberation and fonts-urw-base35.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random

import av
import numpy as np
import zxingcpp
from PIL import Image, ImageDraw, ImageFont

from resight.models.arrays import Array

LONG_SIDE, FPS, SECONDS = 960, 15, 4
BRIEF_S = 0.3
FONTS = [
    "DejaVuSans-Bold.ttf",
    "DejaVuSans.ttf",
    "DejaVuSerif.ttf",
    "DejaVuSansMono.ttf",
    "LiberationSans-Bold.ttf",
    "LiberationSansNarrow-Bold.ttf",
    "LiberationSerif-BoldItalic.ttf",
    "URWGothic-Demi.otf",
    "URWBookman-Light.otf",
    "NimbusMonoPS-Bold.otf",
    "Z003-MediumItalic.otf",
]
WORDS = [
    "bonus",
    "casino",
    "cheap",
    "coins",
    "crypto",
    "daily",
    "deals",
    "double",
    "fast",
    "forex",
    "gift",
    "gold",
    "guaranteed",
    "instant",
    "invest",
    "jackpot",
    "loans",
    "lucky",
    "miracle",
    "money",
    "offer",
    "pills",
    "prize",
    "profit",
    "quick",
    "secret",
    "signals",
    "trading",
    "vault",
    "winner",
]
STYLES = [
    "outlined",
    "boxed",
    "plain",
    "card",
    "small",
    "wrapped",
    "spaced",
    "look-alike",
    "tilted",
    "scrolling",
    "fading",
    "brief",
    "code",
    "small-code",
    "brief-code",
]
LOOK_ALIKES = str.maketrans("oeaisc", "03\N{CYRILLIC SMALL LETTER A}1$\N{CYRILLIC SMALL LETTER ES}")
COLOURS = ("white", "white", "yellow", "cyan", "#ff5050")


@dataclass(frozen=True)
class Case:
    seed: int
    style: str
    entry: str
    meant: str
    """The entry, or a near miss of it, which by a rare chance is another case's entry."""
    shown: str

    @property
    def name(self) -> str:
        return f"{self.seed:04}.mp4"


def cases(seeds: range) -> Iterator[Case]:
    """Two in three show their entry."""
    for seed in seeds:
        random, style = Random(seed), STYLES[seed % len(STYLES)]
        entry, near_misses = random.choice([_domain] if "code" in style else [_phrase, _domain, _address])(
            random
        )
        is_near_miss = seed // len(STYLES) % 3 == 2
        meant = random.choice(near_misses) if is_near_miss else entry
        yield Case(seed, style, entry, meant, _dressed(meant, style, random))


def _phrase(random: Random) -> tuple[str, list[str]]:
    first, second, third, other = random.sample(WORDS, 4)
    phrase = f"{first} {second} {third}"
    return phrase, [
        f"{first} {other} {third}",
        f"{first} {second}",
        f"{phrase}ful",
        _misspelt(phrase, random),
    ]


def _domain(random: Random) -> tuple[str, list[str]]:
    name = random.choice(["", "-"]).join(random.sample(WORDS, 2))
    domain = f"{name}.{random.choice(['com', 'net', 'io', 'co'])}"
    return domain, [f"my{domain}", f"no-{domain}", f"{domain}.example.org", f"{name}.org", f"{domain}m"]


def _address(random: Random) -> tuple[str, list[str]]:
    word, digits = random.choice(WORDS), f"{random.randrange(10_000):04}"
    form = random.choice(["+1 202 555 {}", f"{word}{{}}@example.com", f"@{word}_{{}}", f"t.me/{word}{{}}"])
    return form.format(digits), [form.format(f"{digits}7"), form.format(_misspelt(digits, random))]


def _misspelt(text: str, random: Random) -> str:
    at = random.choice([number for number, each in enumerate(text) if each.isalnum()])
    others = "0123456789" if text[at].isdigit() else "aeounrst"
    return text[:at] + random.choice(others.replace(text[at], "")) + text[at + 1 :]


def _dressed(text: str, style: str, random: Random) -> str:
    if "code" in style:
        return random.choice(["https://{}", "https://www.{}/join?ref=42", "HTTP://{}/A"]).format(text)
    if style == "look-alike":
        text = "".join(each.translate(LOOK_ALIKES) if random.random() < 0.5 else each for each in text)
    text = random.choice([str.lower, str.upper, str.title])(text)
    if style == "spaced":
        return " ".join(text)
    if style == "wrapped":
        return textwrap.fill(f"Do not miss it: {text} is waiting for you", 20, break_long_words=False)
    return random.choice(["{}", "Try {} now", "{}!"]).format(text)


def pictures(case: Case, source: Path) -> Iterator[Array]:
    """Yield a clip's frames in BGR."""
    random = Random(-case.seed)
    footage = list(_footage(source))
    width, height = footage[0].size
    overlay = _code(case, random) if "code" in case.style else _caption(case, width, random)
    left, top = (random.randint(0, max(0, room)) for room in (width - overlay.width, height - overlay.height))
    length_s = BRIEF_S if "brief" in case.style else random.uniform(1, 2.5)
    start_s = random.uniform(0.2, SECONDS - length_s - 0.2)
    for number, frame in enumerate(islice(cycle(footage + footage[::-1]), SECONDS * FPS)):
        share, picture = (number / FPS - start_s) / length_s, frame.copy()
        if 0 <= share < 1:
            if case.style == "card":
                picture = Image.new("RGB", frame.size, "navy")
            opacity = min(1, 3 * share, 3 - 3 * share) if case.style == "fading" else 1
            mask = Image.fromarray((np.asarray(overlay)[..., 3] * opacity).astype(np.uint8))
            y = round(share * (height - overlay.height)) if case.style == "scrolling" else top
            picture.paste(overlay, (left, y), mask)
        yield np.ascontiguousarray(np.asarray(picture)[..., ::-1])


def _footage(source: Path) -> Iterator[Image.Image]:
    with av.open(source) as container:
        for frame in islice(container.decode(video=0), 0, 2 * SECONDS * FPS, 2):
            scale = LONG_SIDE / max(frame.width, frame.height) / 2
            yield frame.to_image(width=2 * round(frame.width * scale), height=2 * round(frame.height * scale))


def _caption(case: Case, width: int, random: Random) -> Image.Image:
    """Letters are 1.7% to 5% of the long side high, or less if the line would not fit."""
    font = ImageFont.truetype(random.choice(FONTS), 16 if case.style == "small" else random.randint(22, 48))
    longest = max(map(font.getlength, case.shown.splitlines()))
    font = font.font_variant(size=min(font.size, int(font.size * 0.9 * width / longest)))
    is_boxed = case.style == "boxed"
    outline = 0 if is_boxed or case.style in ("plain", "card") else max(1, round(font.size / 16))
    *_, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((8, 6), case.shown, font)
    overlay = Image.new("RGBA", (int(right) + 8, int(bottom) + 8), "white" if is_boxed else (0, 0, 0, 0))
    colour = "black" if is_boxed else random.choice(COLOURS)
    ImageDraw.Draw(overlay).text(
        (8, 6), case.shown, colour, font, align="center", stroke_width=outline, stroke_fill="black"
    )
    return _tilted(overlay, 20 if case.style == "tilted" else 0, random)


def _code(case: Case, random: Random) -> Image.Image:
    """A code and its margin are 10% to 30% of the long side wide."""
    side = random.randint(96, 130) if case.style == "small-code" else random.randint(140, 288)
    code = zxingcpp.create_barcode(case.shown, zxingcpp.BarcodeFormat.QRCode).to_image(scale=8)
    overlay = Image.fromarray(np.asarray(code)).resize((side, side), Image.Resampling.BOX).convert("RGBA")
    return _tilted(overlay, random.choice([0, 0, 30]), random)


def _tilted(overlay: Image.Image, max_degrees: float, random: Random) -> Image.Image:
    return overlay.rotate(random.uniform(-max_degrees, max_degrees), Image.Resampling.BICUBIC, expand=True)
