"""Alignment hypotheses: how a candidate may lie over the upload. Most false candidates end here, cheaply."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from resight.models.arrays import Array
from resight.settings.search import FeatureSettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment import homographies
from resight.vision.copy_alignment.candidates import ChunkHit, Route, Stretch, votes
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.perceptual_hashes import hash_thumbnails
from resight.vision.local_features.described_frames import DescribedFrame
from resight.vision.local_features.features import LocalFeatures, extract
from resight.vision.local_features.geometry import AffineFit, verify

MIN_VOTES = 4
"""Two keyframes that share this many words under one rotation are matched point by point."""
MAX_TRIES = 4
"""Pairs of keyframes that are matched for one hit, at most."""
CLOSER_S = 0.4
"""How far before and after a failed hypothesis other keyframes are tried."""
SPENT_RADIUS = 12
"""Pixels around the points of a failed hypothesis, in which points are given up."""

MIN_INLIERS = 7
"""Two keyframes must have this many inliers under one affine map. Fewer spends alignments on chance."""
MIN_HASH_SIMILARITY = 0.85
"""The coefficients of two perceptual hashes must correlate this well."""


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A moment of the upload looks like a moment of the other video, through a homography from the first."""

    tick: int
    other_tick: int
    homography: Array

    def reversed(self) -> "Hypothesis":
        return Hypothesis(self.other_tick, self.tick, np.linalg.inv(self.homography))


@dataclass(frozen=True, slots=True)
class HypothesisSource:
    """Hypotheses about one hit, each at a tick of the upload that is `wanted` when the hypothesis is made."""

    stretch: Stretch
    hit: ChunkHit
    other: Footage
    wanted: Callable[[int], bool]

    def hypotheses(self, route: Route) -> Iterator[Hypothesis]:
        """Yield hypotheses about the hit, the likeliest first."""
        if route is Route.HASHES:
            return self._from_hashes()
        return self._from_points(mirrored=route is Route.MIRRORED_POINTS)

    def _from_hashes(self) -> Iterator[Hypothesis]:
        mine = self.stretch.hashes
        ticks = self.other.ticks_between(self.hit.start_s, self.hit.end_s)
        theirs = hash_thumbnails(self.other, ticks, self.stretch.hash_step)
        for row, column in _best_first(mine.shapes @ theirs.shapes.T, MIN_HASH_SIMILARITY):
            if self.wanted(tick := int(mine.ticks[row])):
                homography = theirs.windows[column] @ np.linalg.inv(mine.windows[row])
                yield Hypothesis(tick, int(theirs.ticks[column]), homography)

    def _from_points(self, *, mirrored: bool) -> Iterator[Hypothesis]:
        upload = self.stretch.footage
        choices = deque([self.stretch.mirrored_frames if mirrored else self.stretch.frames])
        others = self.other.frames(self.hit.start_s, self.hit.end_s)
        for _ in range(MAX_TRIES):
            if not choices:
                return
            frames = [frame for frame in choices.popleft() if self.wanted(_tick(upload, frame))]
            if not (pairs := _best_first(votes(frames, others), MIN_VOTES)):
                continue
            frame, other_frame = frames[pairs[0][0]], others[pairs[0][1]]
            first, second, tick = frame.features, other_frame.features, _tick(upload, frame)
            if not (fit := verify(first, second, MIN_INLIERS)):
                continue
            yield Hypothesis(tick, _tick(self.other, other_frame), _homography(fit, first, second, mirrored))
            if self.wanted(tick):
                # The points may be a logo's, which drown out what is really shared. Or the moment was bad.
                choices.append([_away_from(first.points[fit.inliers[:, 0]], each) for each in frames])
            choices.append([each for each in frames if each is not frame])


def closer_hypothesis(upload: Footage, other: Footage, hypothesis: Hypothesis) -> Hypothesis | None:
    """Try again with the other's keyframes that have no local features, which costs describing them.

    If the camera moves fast, the described ones may be too far from a single frame to give its homography.
    """
    time_s, other_s = (hypothesis.tick + 0.5) / STRIP_RATE, (hypothesis.other_tick + 0.5) / STRIP_RATE
    if not (frames := upload.frames(time_s - 2 / STRIP_RATE, time_s + 2 / STRIP_RATE)):
        return None
    mirrored = bool(np.linalg.det(hypothesis.homography) < 0)
    first = frames[0].features.mirrored() if mirrored else frames[0].features
    keyframes = {
        each.time_s: each for gap_s in (-CLOSER_S, CLOSER_S) for each in other.keyframes(other_s + gap_s)
    }
    closer, min_inliers = None, MIN_INLIERS
    for keyframe in keyframes.values():
        frame = DescribedFrame(
            keyframe.time_s, keyframe.shot, extract(other.picture(keyframe), FeatureSettings())
        )
        if fit := verify(first, frame.features, min_inliers):
            min_inliers = len(fit.inliers) + 1
            closer = Hypothesis(
                hypothesis.tick, _tick(other, frame), _homography(fit, first, frame.features, mirrored)
            )
    return closer


def _homography(fit: AffineFit, first: LocalFeatures, second: LocalFeatures, mirrored: bool) -> Array:
    homography = np.vstack([fit.transform / [[second.width], [second.height]], [0, 0, 1]])
    return np.asarray(
        homography * [first.width, first.height, 1] @ (homographies.MIRROR if mirrored else np.eye(3))
    )


def _away_from(points: Array, frame: DescribedFrame) -> DescribedFrame:
    places, spent = (each[:, :2] @ [1, 1j] for each in (frame.features.points, points))
    distances = np.abs(places[:, None] - spent).min(1)
    return replace(frame, features=frame.features.select(distances > SPENT_RADIUS))


def _tick(footage: Footage, frame: DescribedFrame) -> int:
    """The keyframe's tick, or the next within its shot if a cut blends two pictures into that one."""
    tick = int(frame.time_s * STRIP_RATE)
    cuts = footage.cuts_s * STRIP_RATE
    if len(blending := cuts[(cuts > tick) & (cuts < tick + 1)]):
        tick += 1 if blending[0] <= frame.time_s * STRIP_RATE + 1e-3 else -1
    return min(max(tick, 0), footage.ticks - 1)


def _best_first(scores: Array, least: float) -> list[tuple[int, int]]:
    """Each row's best column, if it reaches the least score."""
    if not scores.size:
        return []
    best = scores.max(1)
    return [(row, int(scores[row].argmax())) for row in np.argsort(-best) if best[row] >= least]
