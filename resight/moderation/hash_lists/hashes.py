"""The types of hash that a list may hold, and how each is written."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from resight.errors import RequestError
from resight.v1.hash_list_pb2 import (
    HASH_TYPE_MD5,
    HASH_TYPE_PDQ,
    HASH_TYPE_SHA256,
    HASH_TYPE_UNSPECIFIED,
    HASH_TYPE_VPDQ,
    HashType,
)

LABELS = {HASH_TYPE_PDQ: "PDQ", HASH_TYPE_VPDQ: "vPDQ", HASH_TYPE_MD5: "MD5", HASH_TYPE_SHA256: "SHA-256"}
SIGNAL_NAMES = {
    HASH_TYPE_PDQ: "pdq",
    HASH_TYPE_VPDQ: "vpdq",
    HASH_TYPE_MD5: "video_md5",
    HASH_TYPE_SHA256: "video_sha256",
}
"""What python-threatexchange calls each type."""
TYPES = {"pdq": HASH_TYPE_PDQ, "vpdq": HASH_TYPE_VPDQ, "md5": HASH_TYPE_MD5, "sha256": HASH_TYPE_SHA256}
VPDQ_FRAME = np.dtype([("hash", "u1", 32), ("quality", "u1"), ("time_s", "<f4")])
MAX_TIME_S = 1e7

_OTHER_TYPES = re.compile(
    r"tmk.*|p?dna|sha(1|224|384|512)|sha3\d+|ur[il](md5)?|rawtext|trendquery|pdqocr|ssdeep"
)
_HEX = re.compile(r"""[\s="']*(?:([\w-]+)[:=]\s*)?(?:0x)?([0-9a-fA-F]{32}|[0-9a-fA-F]{64})[\s"']*""")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+")


@dataclass(slots=True)
class Line:
    """One hash, with what its list says of it."""

    type: HashType.ValueType
    """It is unspecified for 64 digits that may be PDQ or SHA-256."""
    value: bytes
    quality: int | None = None
    external_id: str = ""
    reason: str = ""
    name: str = ""
    is_harmless: bool = False


@lru_cache(maxsize=1024)
def _plain_type(word: str) -> str:
    return re.sub(r"[^a-z0-9]|hash(es)?|video|photo|image|file|signal|(check)?sum|digest", "", word.lower())


def type_named(word: str) -> HashType.ValueType:
    """Read any spelling of a type, such as `SHA-256`, `video_md5` or `HASH_PDQ`."""
    return TYPES.get(_plain_type(word), HASH_TYPE_UNSPECIFIED)


def is_other_type(word: str) -> bool:
    """Say whether a word names a well-known type that resight does not match."""
    return bool(_OTHER_TYPES.fullmatch(_plain_type(word)))


def not_read(word: str) -> RequestError:
    return RequestError(f"{word:.40} is not read: a list may hold PDQ, vPDQ, MD5 and SHA-256 hashes")


def parse_hash(text: str, stated: HashType.ValueType = HASH_TYPE_UNSPECIFIED) -> Line:
    """Read a hash of the stated type, or of any. Raises RequestError with the cause if it is none."""
    if text.startswith(("[", "{")) and stated in (HASH_TYPE_VPDQ, HASH_TYPE_UNSPECIFIED):
        try:
            return parse_vpdq(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise RequestError(f"the vPDQ hash is not whole JSON: {error}") from None
    if not (found := _HEX.fullmatch(text)):
        raise _no_hash(text)
    prefix, digits = found.groups()
    if prefix and not (stated := type_named(prefix) or stated) and _plain_type(prefix):
        raise not_read(prefix)
    if stated == HASH_TYPE_VPDQ:
        raise RequestError('a vPDQ hash is a JSON array of "hash,quality,seconds", and this is a single hash')
    if stated and (stated == HASH_TYPE_MD5) != (len(digits) == 32):
        raise RequestError(f"{LABELS[stated]} has {96 - len(digits)} digits, and this has {len(digits)}")
    return Line(HASH_TYPE_MD5 if len(digits) == 32 else stated, bytes.fromhex(digits))


def parse_vpdq(document: object) -> Line:
    """Read python-threatexchange's array of "hash,quality,seconds", or the object that it once wrote."""
    try:
        if isinstance(document, dict):
            parts = [(each["hash"], each["quality"], each["timestamp"]) for each in document.values()]
        else:
            parts = [each.split(",") for each in document]  # type: ignore[attr-defined]
        return video_of(parse_frame(*map(str, each)) for each in parts)
    except (AttributeError, KeyError, TypeError):
        raise RequestError('a vPDQ hash is a JSON array of "hash,quality,seconds"') from None


def parse_frame(text: str, quality: str, seconds: str) -> bytes:
    """Return a `VPDQ_FRAME` record."""
    value, time_s = parse_hash(text, HASH_TYPE_PDQ).value, _number(seconds, "time in seconds", MAX_TIME_S)
    return value + bytes([parse_quality(quality)]) + np.array(time_s, "<f4").tobytes()


def parse_quality(text: str) -> int:
    return int(_number(text.removesuffix("%"), "quality", 100))


def video_of(frames: Iterable[bytes]) -> Line:
    records = frames_of(b"".join(frames))
    if not len(records):
        raise RequestError("the vPDQ hash has no frames")
    return Line(HASH_TYPE_VPDQ, records[np.argsort(records["time_s"], kind="stable")].tobytes())


def frames_of(value: bytes) -> NDArray[np.void]:
    return np.frombuffer(value, VPDQ_FRAME)


def spelt(hash_type: HashType.ValueType, value: bytes) -> str:
    """Write a hash as python-threatexchange does."""
    if hash_type != HASH_TYPE_VPDQ:
        return value.hex()
    return json.dumps(
        [
            f"{each['hash'].tobytes().hex()},{each['quality']},{each['time_s']:.3f}"
            for each in frames_of(value)
        ]
    )


def _number(text: str, meaning: str, most: float) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number <= most:
        raise RequestError(f"the {meaning} must be a number from 0 to {most:,.0f}, and is {text!r:.40}")
    return number


def _no_hash(text: str) -> RequestError:
    if not text:
        return RequestError("it has no hash")
    if _ROUNDED.fullmatch(text):
        return RequestError(f"a spreadsheet has rounded the hash to {text:.40}: keep that column as text")
    if re.fullmatch("[0-9a-fA-F]{40}", text):
        return not_read("SHA-1")
    return RequestError(
        f"{text!r:.80} is no hash: PDQ and SHA-256 have 64 hexadecimal digits, and MD5 has 32"
    )
