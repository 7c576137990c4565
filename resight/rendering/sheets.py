"""Draws sheets of pictures: of matched objects, of copies, and of what searches found."""

import logging
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from resight.errors import DamagedBlobError, ResightError
from resight.models.arrays import Picture
from resight.rendering.moments import TRIED_MOMENTS, other_time_s
from resight.rendering.output import whole_file
from resight.rendering.thumbnails import decoded, largest_view
from resight.rendering.wording import what_changed
from resight.storage.blobs import Blobs
from resight.storage.catalog import analyses
from resight.storage.packs import nearest_keyframe
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Keyframe
from resight.v1.match_pb2 import Copy, CopyGroup, Matches
from resight.v1.search_pb2 import Sighting, Sightings
from resight.v1.stored_pb2 import Analysis

logger = logging.getLogger(__name__)

MAX_PAIRS = 24
TILE = (320, 220)
MARGIN = 16
TEXT_HEIGHT = 26
PAPER, INK = "#16181d", "#e8e8e8"

Side = tuple[Image.Image | None, str]
"""A side is a picture, unless its video has gone, and the words under it."""
HITS_A_ROW = 4
MAX_ROWS = 48
"""The examples share this many rows. A WebP file holds few more."""
SURE, UNSURE = "#3ddc84", "#ffb300"


class _TilePair(NamedTuple):
    caption: str
    left: Side
    right: Side


def write_contact_sheet(matches: Sequence[Matches], output: Path, stores: Stores) -> None:
    # Each pair is listed from both of its sides.
    """Draw the best matches, each as its two objects side by side."""
    found = {match.match_id: (each.video_id, match) for each in matches for match in each.objects}
    best = sorted(found.values(), key=lambda pair: -pair[1].score)[:MAX_PAIRS]
    analysis_of = cache(lambda video_id: analyses.analysis_of(stores.catalog, video_id))

    def side(video_id: str, object_id: str) -> Side:
        view = partial(largest_view, analysis_of(video_id), object_id, stores.blobs)
        return _tile(video_id, stores.blobs, view), PurePosixPath(video_id).name

    pairs = (
        _TilePair(
            f"The same {match.label}, score {match.score:.2f}",
            side(video_id, match.object_id),
            side(match.other_video_id, match.other_object_id),
        )
        for video_id, match in best
    )
    _write_pairs(pairs, "No matches", output)


def write_copies_sheet(groups: Iterable[CopyGroup], output: Path, stores: Stores) -> None:
    """Draw each copy beside the video that it copies, at the same moment of the footage."""
    _write_pairs(islice(_copy_pairs(groups, stores), MAX_PAIRS), "No copies", output)


def write_sightings_sheet(
    searches: Sequence[tuple[Picture | None, Sightings]], output: Path, stores: Stores
) -> None:
    """Draw each example or, if it is None, the words. Then draw its best hits with their boxes."""
    kind = _format_of(output)
    searches = searches[:MAX_ROWS]
    most = HITS_A_ROW * (MAX_ROWS // max(1, len(searches)))
    analysis_of = lru_cache(HITS_A_ROW)(lambda video_id: analyses.analysis_of(stores.catalog, video_id))

    tiles: dict[tuple[int, int], tuple[Image.Image | None, str, str]] = {}
    row = 0
    for example, found in searches:
        confident = sum(hit.confident for hit in found.hits)
        note = f"{confident} confident of {len(found.hits)} hits"
        if example is None:
            tiles[row, 0] = _written(found.query), "", note
        else:
            tiles[row, 0] = Image.fromarray(example[:, :, ::-1]), found.query, note
        for rank, hit in enumerate(found.hits[:most]):
            note = f"{hit.boxes[0].time_s:.1f} to {hit.boxes[-1].time_s:.1f} s, score {hit.score:.2f}"
            tiles[row + rank // HITS_A_ROW, 1 + rank % HITS_A_ROW] = (
                _tile(
                    hit.video_id, stores.blobs, partial(_boxed, analysis_of(hit.video_id), hit, stores.blobs)
                ),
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


def _tile(video_id: str, blobs: Blobs, draw: Callable[[], Image.Image | None]) -> Image.Image | None:
    """Draw a picture from a video's keyframes. If their blob is damaged, that costs this tile alone."""
    try:
        with blobs.blaming():
            return draw()
    except DamagedBlobError as error:
        logger.warning("%s is damaged, and its picture is left out: %s", video_id, error)
        return _written("This video is damaged.")


def _written(text: str) -> Image.Image:
    tile = Image.new("RGB", TILE)
    ImageDraw.Draw(tile).text((MARGIN, MARGIN), textwrap.fill(text, 34), INK, ImageFont.load_default(16))
    return tile


def _write_pairs(pairs: Iterable[_TilePair], if_none: str, output: Path) -> None:
    kind, rows = _format_of(output), list(pairs)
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


def _format_of(output: Path) -> str:
    kind = Image.registered_extensions().get(output.suffix.lower())
    if kind not in ("JPEG", "PNG", "WEBP"):
        raise ResightError(f"cannot write {output}: a contact sheet is a .jpg, .png or .webp file")
    return kind


def _copy_pairs(groups: Iterable[CopyGroup], stores: Stores) -> Iterator[_TilePair]:
    def side(video_id: str, keyframe: Keyframe) -> Side:
        picture = _tile(video_id, stores.blobs, partial(decoded, keyframe, stores.blobs))
        return picture, f"{PurePosixPath(video_id).name} at {keyframe.time_s:.1f} s"

    for video in (video for group in groups for video in group.videos if video.HasField("copy")):
        copy = video.copy
        ours, theirs = (
            analyses.analysis_of(stores.catalog, each) for each in (video.video_id, copy.other_video_id)
        )
        if ours.keyframes and theirs.keyframes:  # else one has just been replaced or deleted
            own, other = _aligned_keyframes(copy, ours, theirs)
            shares = f"{copy.other_coverage:.0%} of the left is {copy.coverage:.0%} of the right"
            caption = ", ".join(filter(None, (shares, what_changed(copy))))
            yield _TilePair(caption, side(copy.other_video_id, other), side(video.video_id, own))


def _aligned_keyframes(copy: Copy, ours: Analysis, theirs: Analysis) -> tuple[Keyframe, Keyframe]:
    """Return the two keyframes of the longest segment that come nearest to showing one moment."""
    segment = max(copy.segments, key=lambda each: each.end_s - each.start_s)
    candidates = []
    for time_s in np.linspace(segment.start_s, segment.end_s, TRIED_MOMENTS + 2)[1:-1].tolist():
        own = nearest_keyframe(ours, time_s)
        other_s = other_time_s(own.time_s, segment)
        other = nearest_keyframe(theirs, other_s)
        outside = not segment.start_s <= own.time_s < segment.end_s
        candidates.append(((outside, abs(other.time_s - other_s)), own, other))
    return min(candidates, key=lambda each: each[0])[1:]


def _boxed(analysis: Analysis, hit: Sighting, blobs: Blobs) -> Image.Image | None:
    """Return the keyframe in the middle of a hit, or None if its video has since been deleted."""
    if not analysis.keyframes:
        return None
    box = hit.boxes[len(hit.boxes) // 2]
    picture = ImageOps.contain(decoded(nearest_keyframe(analysis, box.time_s), blobs), TILE)
    width, height = picture.size
    corners = box.x * width, box.y * height, (box.x + box.w) * width, (box.y + box.h) * height
    ImageDraw.Draw(picture).rectangle(corners, outline=SURE if hit.confident else UNSURE, width=3)
    return picture
