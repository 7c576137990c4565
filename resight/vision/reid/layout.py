"""Tells a shot's footage from its graphics: cards, text templates, logos, game displays and news frames.

Unrelated videos share graphics, so none may become a major object. Two keyframes of the shot decide this,
so it holds in a library of any size.
"""

from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.detection.boxes import WHOLE, area, crop
from resight.vision.local_features.features import scaled
from resight.vision.reid import graphics
from resight.vision.reid.graphics import CLEAR_BORDER, FAINT_BORDER, Border, TextLine

GRID = 32
"""The picture is judged in cells, this many to a side."""

CHANGE_LEVELS = 12
"""A pixel has changed if it differs by more grey levels than this. Compression alone gives less."""
CHANGED_SHARE = 0.1
"""A cell or a line of lettering has changed if this share of its pixels has."""
FROZEN_SHARE = 0.01
"""A shot is frozen if less than this share of its cells changes."""
SETTLING_LEVELS = 24
"""A card's first frames are coded coarsely, so a bumper is frozen unless its pixels differ by this many."""
MOVING_SHARE = 0.5
"""If more of the detail changes, the footage moves, and any sharp thing that stays is laid over it."""
PINNED_LEVELS = 6
"""An overlay's edge differs by at most this much, which an edge at the centre of a slow zoom exceeds."""
PINNED_ODDS = (4, 0.7)
"""A clear mark, and then a faint one, has this many edges that stay for each that moves."""
MIN_PINNED_CELLS = 5
"""Fewer adjoining cells that stay are chance, or a crosshair."""
PLAIN_TEXTURE = 0.12
"""A picture is plain if less than this share of it, lettering aside, has a photograph's detail."""
DRAWN_TEXTURE = 0.03
"""A picture with less than this share of detail holds no photograph, but at most a logo."""
BUSY_TEXTURE = 0.3
"""Marks all over a picture with this much detail are things that a fixed camera filmed."""
MIN_WINDOW = 0.15
"""A smaller share of the picture is an avatar or a thumbnail, and no scene."""
MIN_CARD_S = 0.5
"""A card that closes a shot of footage stands for at least this long."""
REPLACED_SHARE = 0.25
"""A closing card leaves less than this share of the shot's first picture unchanged."""

CENTRE = np.array([0.4, 0.4, 0.2, 0.2])
_WITHIN_CORNERS = np.array([0.4, 0, 0.2, 1]), np.array([0, 0.25, 1, 0.5])
"""A card's lettering reaches into one of these bands. A watermark in a corner does not."""
_PLAIN_CELL_WEIGHT = 0.05


class Layout:
    """The layout of one shot. Each fact is worked out on first use, since most shots need few."""

    def __init__(self, earlier: Array, later: Array, is_bumper: bool = False) -> None:
        """Take two grey keyframes. A bumper is the first or last shot of a video that has several."""
        self._grey = scaled(earlier, graphics.SIDE)
        self._later = cv2.resize(scaled(later, graphics.SIDE), self._grey.shape[::-1])
        self._difference = cv2.absdiff(self._grey, self._later)
        self._still = _cells(self._difference > CHANGE_LEVELS) < CHANGED_SHARE
        changes = _cells(self._difference > (SETTLING_LEVELS if is_bumper else CHANGE_LEVELS))
        self.is_frozen = bool((changes >= CHANGED_SHARE).mean() < FROZEN_SHARE)
        self.is_bumper = is_bumper

    @cached_property
    def is_plain_card(self) -> bool:
        """This is a fill, a gradient or a blur, with lettering and a small picture, or a bumper's logo."""
        if self._texture.mean() >= PLAIN_TEXTURE:
            return False
        if self.is_bumper and self.is_frozen and self._texture.mean() < DRAWN_TEXTURE:
            return True
        return any(crop(self._mark(self._lines), band).any() for band in _WITHIN_CORNERS)

    @cached_property
    def is_card(self) -> bool:
        """This is a plain card, or a frozen picture that serves as the ground for lettering."""
        if self.is_plain_card or not self.is_frozen:
            return self.is_plain_card
        pure = self._mark(line for line in self._lines if line.is_pure)
        return bool((self.is_bumper and self._lines) or crop(pure, CENTRE).any())

    @cached_property
    def window(self) -> Array | None:
        """This is the box with the most footage and no graphics, or None on a card."""
        if self.is_card:
            return None
        window = _best_window(self._graphics(), self._texture + _PLAIN_CELL_WEIGHT)
        if area(window) >= MIN_WINDOW:
            return window
        return WHOLE if self._texture.mean() >= BUSY_TEXTURE else None

    def still_share(self, box: Array) -> float:
        return float(crop(self._still, box).mean())

    def overlay_share(self, box: Array) -> float:
        """Return the share of a box that neither changes nor lies in the window."""
        overlay = self._still.copy()
        if self.window is not None:
            crop(overlay, self.window)[:] = False
        return float(crop(overlay, box).mean())

    def is_sticker(self, box: Array) -> bool:
        """Tell whether all of a box is an overlay on moving footage, but for the cells on its outline."""
        inner = box + np.array([1, 1, -2, -2]) / GRID
        return self.window is not None and not self.is_frozen and self.overlay_share(inner) == 1

    @cached_property
    def _lines(self) -> list[TextLine]:
        return graphics.find_lettering(self._grey)

    @cached_property
    def _texture(self) -> Array:
        return _cells(graphics.find_texture(self._grey) & ~self._mark(self._lines))

    def _mark(self, lines: Iterable[TextLine]) -> Array:
        marked = np.zeros(self._grey.shape, bool)
        for line in lines:
            marked[line.place] = True
        return marked

    def _graphics(self) -> Array:
        """Mark the cells with graphics.

        Signs and straight edges are filmed too. So faint marks count only once a clear one has been found.
        """
        changed = self._difference > CHANGE_LEVELS
        lines = [line for line in self._lines if changed[line.place][line.strokes].mean() < CHANGED_SHARE]
        clearly_pinned, pinned = self._pinned()
        has_panels = (lines or not self.is_frozen) and self._borders(CLEAR_BORDER).any()
        if not (has_panels or clearly_pinned.any() or any(line.is_pure for line in lines)):
            return clearly_pinned
        return np.asarray(pinned | (_cells(self._mark(lines)) > 0) | self._borders(FAINT_BORDER))

    def _borders(self, sort: Border) -> Array:
        found = _cells(graphics.find_borders(self._grey, sort)) > 0
        return found & (_cells(graphics.find_borders(self._later, sort)) > 0) if found.any() else found

    def _pinned(self) -> list[Array]:
        """Over moving footage, mark the cells whose sharp edges stay: clearly, and then faintly."""
        moves = self._texture[~self._still].sum() > MOVING_SHARE * self._texture.sum()
        sharp, moved = graphics.find_sharp_edges(self._grey) & moves, self._difference > PINNED_LEVELS
        stay, move = _cells(sharp & ~moved), _cells(sharp & moved)
        return [_without_specks((stay > CHANGED_SHARE) & (stay > odds * move)) for odds in PINNED_ODDS]


def closes_on_card(first: Array, earlier: Array, later: Array) -> bool:
    """Tell whether a shot's last two keyframes show a plain card that has replaced its first picture."""
    closing = Layout(earlier, later, is_bumper=True)
    return (
        closing.is_frozen
        and closing.is_plain_card
        and Layout(first, later).still_share(WHOLE) < REPLACED_SHARE
    )


def _without_specks(cells: Array) -> Array:
    _, groups, statistics, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
    return np.asarray(cells & (statistics[:, cv2.CC_STAT_AREA].take(groups.astype(int)) >= MIN_PINNED_CELLS))


def _cells(mask: Array) -> Array:
    """Return the share of each cell's pixels that a mask marks."""
    sums = cv2.integral(mask.view(np.uint8))
    rows, columns = (np.linspace(0, length, GRID + 1).round().astype(int) for length in mask.shape)
    counts = np.diff(np.diff(sums[rows][:, columns], axis=0), axis=1)
    return np.asarray(counts / np.outer(np.diff(rows), np.diff(columns)).clip(1))


def _best_window(blocked: Array, weights: Array) -> Array:
    """Return the heaviest box that holds no blocked cell."""
    tops, bottoms = np.triu_indices(GRID + 1, 1)

    def by_band(cells: Array) -> Array:
        """Sum each column within each band of rows, after a first column of zeros."""
        sums = np.pad(cells.cumsum(0), ((1, 0), (1, 0)))
        return np.asarray(sums[bottoms] - sums[tops])

    sums = by_band(weights).cumsum(1)
    lefts = np.maximum.accumulate((by_band(blocked) > 0) * np.arange(GRID + 1), axis=1)
    band, right = np.unravel_index((sums - np.take_along_axis(sums, lefts, 1)).argmax(), sums.shape)
    left = lefts[band, right]
    return np.array([left, tops[band], right - left, bottoms[band] - tops[band]]) / GRID
