"""A picture of what matched: each pair of objects side by side, cut from their keyframes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from PIL import Image, ImageDraw, ImageFont, ImageOps

from resight.errors import ResightError
from resight.operations.output import whole_file
from resight.operations.thumbnails import largest_view
from resight.storage.catalog import results
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Matches

MAX_PAIRS = 24
TILE = (320, 220)
MARGIN = 16
TEXT_HEIGHT = 26
PAPER, INK = "#16181d", "#e8e8e8"


def sheet_format(output: Path) -> str:
    kind = Image.registered_extensions().get(output.suffix.lower())
    if kind not in ("JPEG", "PNG", "WEBP"):
        raise ResightError(f"cannot write {output}: a contact sheet is a .jpg, .png or .webp file")
    return kind


def write_contact_sheet(matches: Sequence[Matches], output: Path, stores: Stores) -> None:
    kind = sheet_format(output)
    # Each pair is listed from both of its sides.
    pairs = {match.match_id: (each.video_id, match) for each in matches for match in each.objects}
    best = sorted(pairs.values(), key=lambda pair: -pair[1].score)[:MAX_PAIRS]
    analysis_of = cache(lambda video_id: results.analysis_of(stores.catalog, video_id))

    row_height = TILE[1] + 2 * TEXT_HEIGHT + MARGIN
    sheet = Image.new("RGB", (2 * TILE[0] + 3 * MARGIN, max(1, len(best)) * row_height + MARGIN), PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    if not best:
        pen.text((MARGIN, MARGIN), "No matches", INK, font)
    for row, (video_id, match) in enumerate(best):
        top = MARGIN + row * row_height
        pen.text((MARGIN, top), f"The same {match.label}, score {match.score:.2f}", INK, font)
        sides = (video_id, match.object_id), (match.other_video_id, match.other_object_id)
        for column, (side_video_id, object_id) in enumerate(sides):
            left = MARGIN + column * (TILE[0] + MARGIN)
            if crop := largest_view(analysis_of(side_video_id), object_id, stores.blobs):
                sheet.paste(ImageOps.pad(crop, TILE, color="black"), (left, top + TEXT_HEIGHT))
            pen.text((left, top + TEXT_HEIGHT + TILE[1] + 4), PurePosixPath(side_video_id).name, INK, font)
    with whole_file(output) as file:
        sheet.save(file, kind, quality=90)
