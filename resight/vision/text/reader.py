"""Reads a video's keyframes in order, and follows each line so that it is read only once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.models.text_reader import TextNetworks
from resight.video.results import Keyframe
from resight.vision.text.codes import read_codes
from resight.vision.text.lines import cut_out, find_lines, sides_of
from resight.vision.text.patches import Patch, Similarity
from resight.vision.text.strokes import changed_pixels, rows_with_strokes

SWEEP_INTERVAL_S = 3.0
"""The detector sees a whole keyframe at full size this often, to find text that is both small and faint."""
MAX_FINE_SHARE = 0.6
"""If more of the rows have fine strokes, one run at full size is the cheaper."""
RECHECK_INTERVAL_S = 1.0
"""A line over a busy background, which may hide a change of one letter, is read again this often."""
CLEAR = 0.9
"""A line whose every character has this confidence is not read again while it is shown."""
MAX_READS = 3
"""Any other line is read in up to this many keyframes, since what lies behind it changes."""
LEGIBLE = 0.5
"""Under this mean confidence a reading is noise, and is not kept."""
WELL_READ = 0.8
"""Under this mean confidence a line may be no text. A large one is also read mirrored, and upside down."""
MIN_FLIPPED_HEIGHT, MIN_FLIPPED_LENGTH = 14, 4
"""In pixels, and in heights. A smaller line reads badly anyway, and a shorter one is seldom text."""
CUT_OFF = 0.5
"""A line whose box reaches this many of its heights past the picture's side may go on there."""

Box = tuple[float, float, float, float]
"""Left, top, width and height, from 0 to 1."""


@dataclass(slots=True)
class Line:
    """A line of text, or a QR code, for as long as consecutive keyframes show it."""

    text: str
    confidences: list[float]
    """One for each character. A code has none, since it carries its own check."""
    boxes: dict[int, Box] = field(default_factory=dict)
    """Where it is in each keyframe, by that keyframe's position in the video."""

    @property
    def clarity(self) -> float:
        return float(np.mean(self.confidences)) if self.confidences else 0.0


@dataclass(slots=True)
class _Track:
    line: Line
    corners: Array
    patch: Patch
    """How it looked when it was last read."""
    read_s: float
    reads: int = 1


def read_video(keyframes: Iterable[Keyframe], networks: TextNetworks) -> list[Line]:
    """Return the lines and codes of a video in order of appearance. It blocks, and keeps one core busy."""
    lines: list[Line] = []
    codes: dict[str, Line] = {}
    finder, follower = _LineFinder(networks), _LineFollower(networks)
    for number, keyframe in enumerate(keyframes):
        picture = cv2.imdecode(np.frombuffer(keyframe.jpeg, np.uint8), cv2.IMREAD_COLOR)
        if picture is None:
            raise ValueError("a keyframe is no JPEG")
        follower.keep_still_lines(picture, keyframe.time_s)
        follower.add(finder.new_lines(picture, keyframe.time_s, follower.tracks))
        found = read_codes(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
        codes = {text: codes.get(text) or Line(text, []) for text in found if text}
        shown = [(each.line, each.corners) for each in follower.tracks]
        for line, corners in shown + [(line, found[text]) for text, line in codes.items()]:
            if not line.boxes:
                lines.append(line)
            line.boxes[number] = _box_of(corners, picture)
    return [line for line in lines if line.clarity >= LEGIBLE or (line.text and not line.confidences)]


class _LineFinder:
    """Runs the detector at half size, and at full size only on the rows that have new, fine strokes."""

    def __init__(self, networks: TextNetworks) -> None:
        self._networks = networks
        self._swept_s = -SWEEP_INTERVAL_S
        self._examined: Picture = np.empty(0)

    def new_lines(self, picture: Picture, time_s: float, tracks: list[_Track]) -> list[Array]:
        known = [each.corners for each in tracks]
        # A false detection may be as large as the picture, and must not hide what appears within it.
        legible = [each.corners for each in tracks if each.line.clarity >= WELL_READ]
        if time_s - self._swept_s >= SWEEP_INTERVAL_S or picture.shape != self._examined.shape:
            self._swept_s, likelihoods = time_s, self._networks.find(picture)
        elif (changed := changed_pixels(picture, self._examined, legible)).any():
            likelihoods = self._at_two_sizes(picture, rows_with_strokes(picture, changed))
        else:
            return []
        self._examined = picture
        return [found for found in find_lines(likelihoods) if not any(_covers(each, found) for each in known)]

    def _at_two_sizes(self, picture: Picture, fine_rows: Array) -> Array:
        size = picture.shape[1::-1]
        if fine_rows.mean() > MAX_FINE_SHARE:
            return self._networks.find(picture)
        half = cv2.resize(picture, [(side + 1) // 2 for side in size], interpolation=cv2.INTER_AREA)
        likelihoods = cv2.resize(self._networks.find(half), size)
        if fine_rows.any():
            likelihoods[fine_rows] = self._networks.find(picture[fine_rows])
        return likelihoods


class _LineFollower:
    """Holds the lines of the latest keyframe, and reads a line only if it is none of the last one's."""

    def __init__(self, networks: TextNetworks) -> None:
        self._networks = networks
        self.tracks: list[_Track] = []
        self._gone: list[_Track] = []

    def keep_still_lines(self, picture: Picture, time_s: float) -> None:
        """Go on to the next keyframe, with the lines that have stayed in their places."""
        self._picture, self._time_s = picture, time_s
        earlier, self.tracks, self._gone = self.tracks, [], []
        for track in earlier:
            if similarity := track.patch.similarity(picture, track.corners):
                self._keep(track, similarity)
            else:
                self._gone.append(track)

    def add(self, detected: Iterable[Array]) -> None:
        """Take each detected line for one that has moved, if it looks or reads the same, or for a new one."""
        for corners in detected:
            for number, track in enumerate(self._gone):
                if (moved := track.patch.near(self._picture, corners)) is not None:
                    track.corners = moved
                    self._keep(self._gone.pop(number), track.patch.similarity(self._picture, moved))
                    break
            else:
                self.tracks.append(self._read(corners))

    def _keep(self, track: _Track, similarity: Similarity) -> None:
        line = track.line
        is_unclear = line.clarity >= LEGIBLE and min(line.confidences) < CLEAR and track.reads < MAX_READS
        is_due = similarity == Similarity.ALIKE and self._time_s - track.read_s >= RECHECK_INTERVAL_S
        if is_unclear or is_due:
            self._gone.append(track)
            reads, track = track.reads, self._read(track.corners)
            track.reads = reads + 1
        self.tracks.append(track)

    def _read(self, corners: Array) -> _Track:
        line = _read_line(self._picture, corners, self._networks)
        track = _Track(line, corners, Patch(self._picture, corners), self._time_s)
        for number, earlier in enumerate(self._gone):
            if earlier.line.text.replace(" ", "") == line.text.replace(" ", ""):
                track.reads = self._gone.pop(number).reads + 1
                if earlier.line.text == line.text:
                    earlier.line.confidences = list(map(max, earlier.line.confidences, line.confidences))
                    track.line = earlier.line
                if earlier.patch.learn_letters(self._picture, earlier.corners):
                    track.patch, track.corners = earlier.patch, earlier.corners
                break
        return track


def _read_line(picture: Picture, corners: Array, networks: TextNetworks) -> Line:
    level, (length, height) = cut_out(picture, corners), sides_of(corners)
    line = Line(*networks.read(level))
    if line.clarity < WELL_READ and length >= MIN_FLIPPED_LENGTH * height and height >= MIN_FLIPPED_HEIGHT:
        flipped = (Line(*networks.read(cv2.flip(level, axes))) for axes in (1, -1))
        line = next((each for each in flipped if each.clarity >= WELL_READ), line)
    overshoots = -corners[:, 0].min(), corners[:, 0].max() - picture.shape[1]
    for end, overshoot in zip((0, -1), overshoots, strict=True):
        if line.text and overshoot > CUT_OFF * height:
            line.confidences[end] = min(line.confidences[end], LEGIBLE)
    return line


def _covers(known: Array, found: Array) -> bool:
    """Say whether a detected line holds not even one letter more than a known line does."""
    length, height = sides_of(found)
    shared, _ = cv2.intersectConvexConvex(known, found)
    reach = np.ptp(np.vstack([known, found]) @ (found[1] - found[0])) / length
    known_length, known_height = sides_of(known)
    return bool(shared > 0.5 * length * max(height, known_height) and reach < known_length + 0.5 * height)


def _box_of(corners: Array, picture: Picture) -> Box:
    shares = (corners / picture.shape[1::-1]).clip(0, 1)
    (left, top), (right, bottom) = shares.min(axis=0).tolist(), shares.max(axis=0).tolist()
    return left, top, right - left, bottom - top
