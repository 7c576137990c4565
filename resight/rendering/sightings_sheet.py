"""A picture of what searches found: each example, then its best hits with their boxes drawn on."""

from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from pathlib import Path, PurePosixPath

from PIL import Image, ImageDraw, ImageFont, ImageOps

from resight.models.arrays import Picture
from resight.rendering.contact_sheet import INK, MARGIN, PAPER, TEXT_HEIGHT, TILE, sheet_format
from resight.rendering.output import whole_file
from resight.storage.blobs import Blobs
from resight.storage.catalog import analyses
from resight.storage.keyframes import nearest_keyframe, read_keyframes
from resight.storage.stores import Stores
from resight.v1.search_pb2 import Sighting, Sightings
from resight.v1.stored_pb2 import Analysis

HITS_A_ROW = 4
MAX_ROWS = 48
"""Shared among the examples. A WebP file holds few more."""
SURE, UNSURE = "#3ddc84", "#ffb300"


def write_sightings_sheet(
    searches: Sequence[tuple[Picture, Sightings]], output: Path, stores: Stores
) -> None:
    kind = sheet_format(output)
    searches = searches[:MAX_ROWS]
    most = HITS_A_ROW * (MAX_ROWS // max(1, len(searches)))
    analysis_of = lru_cache(HITS_A_ROW)(lambda video_id: analyses.analysis_of(stores.catalog, video_id))

    tiles: dict[tuple[int, int], tuple[Image.Image | None, str, str]] = {}
    row = 0
    for example, found in searches:
        confident = sum(hit.confident for hit in found.hits)
        note = f"{confident} confident of {len(found.hits)} hits"
        tiles[row, 0] = Image.fromarray(example[:, :, ::-1]), found.query, note
        for rank, hit in enumerate(found.hits[:most]):
            note = f"{hit.boxes[0].time_s:.1f} to {hit.boxes[-1].time_s:.1f} s, score {hit.score:.2f}"
            tiles[row + rank // HITS_A_ROW, 1 + rank % HITS_A_ROW] = (
                _boxed(analysis_of(hit.video_id), hit, stores.blobs),
                hit.video_id,
                note if hit.confident else f"{note}, not confident",
            )
        row = max(tiles)[0] + 1

    width, height = TILE[0] + MARGIN, TILE[1] + 2 * TEXT_HEIGHT + MARGIN
    sheet = Image.new("RGB", ((1 + HITS_A_ROW) * width + MARGIN, row * height + MARGIN), PAPER)
    font = ImageFont.load_default(16)
    for (row, column), (picture, name, note) in tiles.items():
        cell = Image.new("RGB", (TILE[0], height - MARGIN), PAPER)  # which cuts a long name short
        if picture:
            cell.paste(ImageOps.pad(picture, TILE, color="black"))
        for line, text in enumerate((" ".join(PurePosixPath(name).name.split()), note)):
            ImageDraw.Draw(cell).text((0, TILE[1] + 4 + line * TEXT_HEIGHT), text, INK, font)
        sheet.paste(cell, (MARGIN + column * width, MARGIN + row * height))
    with whole_file(output) as file:
        sheet.save(file, kind, quality=90)


def _boxed(analysis: Analysis, hit: Sighting, blobs: Blobs) -> Image.Image | None:
    """The keyframe in the middle of a hit, or None if its video has been deleted since."""
    if not analysis.keyframes:
        return None
    box = hit.boxes[len(hit.boxes) // 2]
    jpeg = next(read_keyframes(blobs, [nearest_keyframe(analysis, box.time_s)]))
    picture = ImageOps.contain(Image.open(BytesIO(jpeg)), TILE)
    width, height = picture.size
    corners = box.x * width, box.y * height, (box.x + box.w) * width, (box.y + box.h) * height
    ImageDraw.Draw(picture).rectangle(corners, outline=SURE if hit.confident else UNSURE, width=3)
    return picture
