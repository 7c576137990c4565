"""A picture of what matched: each pair of objects side by side, cut from their keyframes."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from resight.errors import ResightError
from resight.rendering.output import whole_file
from resight.rendering.thumbnails import largest_view
from resight.storage.catalog import analyses
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Matches

MAX_PAIRS = 24
TILE = (320, 220)
MARGIN = 16
TEXT_HEIGHT = 26
PAPER, INK = "#16181d", "#e8e8e8"

Side = tuple[Image.Image | None, str]
"""A picture, unless its video has gone, and the words under it."""


class Pair(NamedTuple):
    caption: str
    left: Side
    right: Side


def sheet_format(output: Path) -> str:
    kind = Image.registered_extensions().get(output.suffix.lower())
    if kind not in ("JPEG", "PNG", "WEBP"):
        raise ResightError(f"cannot write {output}: a contact sheet is a .jpg, .png or .webp file")
    return kind


def write_contact_sheet(matches: Sequence[Matches], output: Path, stores: Stores) -> None:
    # Each pair is listed from both of its sides.
    found = {match.match_id: (each.video_id, match) for each in matches for match in each.objects}
    best = sorted(found.values(), key=lambda pair: -pair[1].score)[:MAX_PAIRS]
    analysis_of = cache(lambda video_id: analyses.analysis_of(stores.catalog, video_id))

    def side(video_id: str, object_id: str) -> Side:
        return largest_view(analysis_of(video_id), object_id, stores.blobs), PurePosixPath(video_id).name

    pairs = (
        Pair(
            f"The same {match.label}, score {match.score:.2f}",
            side(video_id, match.object_id),
            side(match.other_video_id, match.other_object_id),
        )
        for video_id, match in best
    )
    write_pairs(pairs, "No matches", output)


def write_pairs(pairs: Iterable[Pair], if_none: str, output: Path) -> None:
    kind, rows = sheet_format(output), list(pairs)
    row_height = TILE[1] + 2 * TEXT_HEIGHT + MARGIN
    sheet = Image.new("RGB", (2 * TILE[0] + 3 * MARGIN, max(1, len(rows)) * row_height + MARGIN), PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    if not rows:
        pen.text((MARGIN, MARGIN), if_none, INK, font)
    for row, pair in enumerate(rows):
        top = MARGIN + row * row_height
        pen.text((MARGIN, top), pair.caption, INK, font)
        for column, (picture, name) in enumerate((pair.left, pair.right)):
            left = MARGIN + column * (TILE[0] + MARGIN)
            if picture:
                sheet.paste(ImageOps.pad(picture, TILE, color="black"), (left, top + TEXT_HEIGHT))
            pen.text((left, top + TEXT_HEIGHT + TILE[1] + 4), name, INK, font)
    with whole_file(output) as file:
        sheet.save(file, kind, quality=90)
