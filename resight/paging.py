"""Pages that fit in a reply, and the tokens that lead from one to the next."""

import base64
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from google.protobuf.message import Message

from resight.errors import ConflictError, RequestError
from resight.v1.analysis_pb2 import Object, Shot, Tracklet
from resight.v1.video_pb2 import Video

PAGE_BYTES = 3 << 20
"""A page's items may take so many bytes, which leaves a quarter of gRPC's 4 MiB for what surrounds them."""
DEFAULT_SIZE = 100
MAX_SIZE = 1000
TRACKLET_BOXES = 10_000
"""A longer tracklet is cut, so that each piece is far smaller than a page."""
_FRAMING_BYTES = 8

_Item = TypeVar("_Item", bound=Message)


def size_of(asked: int, default: int = DEFAULT_SIZE) -> int:
    return min(asked or default, MAX_SIZE)


def write_token(*position: str | float) -> str:
    return base64.urlsafe_b64encode(json.dumps(position, ensure_ascii=False).encode()).decode()


def read_token(token: str, *kinds: type) -> list[Any]:
    with suppress(ValueError, TypeError, RecursionError):
        position = json.loads(base64.urlsafe_b64decode(token))
        is_storable = all(b"\0" not in str(each).encode() for each in position)
        if isinstance(position, list) and tuple(map(type, position)) == kinds and is_storable:
            return position
    raise unknown_token()


def unknown_token() -> RequestError:
    return RequestError("page_token is not one that this call gave out")


def fitting(items: Sequence[_Item], page_bytes: int = PAGE_BYTES) -> Sequence[_Item]:
    """Return the first items that fit in a page, and always one."""
    for count, item in enumerate(items):
        page_bytes -= item.ByteSize() + _FRAMING_BYTES
        if page_bytes < 0:
            return items[: max(count, 1)]
    return items


def with_token(
    found: Sequence[_Item], size: int, position: Callable[[_Item], Sequence[str | float]]
) -> tuple[Sequence[_Item], str]:
    """Cut a page from up to `size + 1` items, and return it with the next page's token, if there is one."""
    page = fitting(found[:size])
    return page, write_token(*position(page[-1])) if len(page) < len(found) else ""


def by_key(
    read: Callable[[str, int], Sequence[_Item]], key: Callable[[_Item], str], asked: int, token: str
) -> tuple[Sequence[_Item], str]:
    """Return a page and the next one's token. `read` gives up to so many items that follow a key."""
    size, [after] = size_of(asked), read_token(token, str) if token else [""]
    return with_token(read(after, size + 1), size, lambda last: [key(last)])


def every(page: Callable[[str, int], tuple[Sequence[_Item], str]]) -> Iterator[_Item]:
    """Yield the items of all pages. `page` takes a token and a size, and returns items and the next token."""
    items, token = page("", MAX_SIZE)
    yield from items
    while token:
        items, token = page(token, MAX_SIZE)
        yield from items


def page_of_video(video: Video, token: str) -> str:
    """Cut a video's shots and objects down to one page, in place. Return the next page's token."""
    size = video.ByteSize()
    if not token and size <= PAGE_BYTES:
        return ""
    version = f"{video.revision}:{size}"
    seen, start = read_token(token, str, int) if token else (version, 0)
    if seen != version:
        raise ConflictError("the video has changed since its first page: start again")
    pieces: list[Shot | Object] = [*video.shots, *_pieces(video.objects)]
    remaining = pieces[start:]
    page = fitting(remaining)
    video.ClearField("shots")
    video.ClearField("objects")
    for piece in page:
        if isinstance(piece, Shot):
            video.shots.append(piece)
        elif video.objects and video.objects[-1].object_id == piece.object_id:
            video.objects[-1].MergeFrom(piece)
        else:
            video.objects.append(piece)
    return write_token(version, start + len(page)) if len(page) < len(remaining) else ""


def _pieces(objects: Sequence[Object]) -> Iterator[Object]:
    """Yield each object once for each stretch of each of its tracklets."""
    for found in objects:
        head = _without(found, "tracklets")
        if not found.tracklets:
            yield head
        for tracklet in found.tracklets:
            bare: Tracklet = _without(tracklet, "boxes")
            for start in range(0, max(len(tracklet.boxes) - 1, 1), TRACKLET_BOXES - 1):
                piece = Object()
                piece.CopyFrom(head)
                piece.tracklets.append(bare)
                piece.tracklets[0].boxes.extend(tracklet.boxes[start : start + TRACKLET_BOXES])
                yield piece


def _without(message: _Item, left_out: str) -> _Item:
    fields = {field.name: value for field, value in message.ListFields() if field.name != left_out}
    return type(message)(**fields)
