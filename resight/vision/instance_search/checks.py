"""Checks a candidate path's geometry and pixels, which alone can make it confident, and gives it its boxes.

An example with too little texture for points to settle its hits has them reranked by embeddings.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from resight.models.arrays import Array, Picture, unit
from resight.video.results import Keyframe
from resight.vision.detection.boxes import crop
from resight.vision.instance_search.example import Example
from resight.vision.instance_search.fine_pass import CandidatePath, FinePass, Vote
from resight.vision.instance_search.sightings import Sighting
from resight.vision.instance_search.template import Template, follow
from resight.vision.local_features.chunks import FeatureChunk
from resight.vision.local_features.described_frames import decoded
from resight.vision.regions.comparison import agrees_throughout, warp_onto_reference

CLOSE_ENOUGH = 0.8
"""A similarity that needs no refining."""
SUPPORT_GAIN = 0.15
"""Each e-fold of the inliers' weight adds this to the evidence, beside the similarity beyond chance."""
EVEN_EVIDENCE = 0.35
"""The evidence that scores one half."""
EVIDENCE_SCALE = 0.15
"""The evidence that multiplies the odds by e."""
NEAR_MISS_SCORE = 0.5
NEAR_MISS_WEIGHT = 8.0
"""With inliers of this weight, a sight that falls a little short is the example edited, or a part of it."""
PARTIAL_SCORES = 0.02
"""The share of the range just below a confident score that partial sightings take."""
LAST_FRAME_S = 0.04
"""A shot ends where the next starts, so its last frame is about this much earlier."""

Embed = Callable[[Picture], Array | None]
"""Gives a crop's embedding, or None for as long as the network is loading."""

MAX_LIFT = 0.9
"""The share of the way to confidence an identical embedding lifts a hit."""

CONFIDENT_SCORE = 0.6
"""A sighting is confident from this score on. Higher raises precision and lowers recall."""
PLAIN_CHANCE = 0.45
"""An example so plain that chance gives it this similarity is also judged by embeddings."""


@dataclass(frozen=True, slots=True)
class Sight:
    """The example, laid over one keyframe."""

    keyframe: int
    variant: int
    transform: Array
    score: float


@dataclass(frozen=True, slots=True)
class Checked:
    """A candidate path whose pixels have been compared with the example."""

    candidate: CandidatePath
    keyframes: Sequence[Keyframe]
    sight: Sight
    partial: bool = False
    """A part of the example is surely there, but a region of it differs or is lost."""


class SightingChecker:
    """Scores candidate paths by their pixels, and turns them into sightings."""

    def __init__(self, example: Example, fine: FinePass) -> None:
        self._variants, self._fine = example.variants, fine
        self._templates = [Template(variant) for variant in example.variants]

    @property
    def example_is_plain(self) -> bool:
        return self._templates[0].chance >= PLAIN_CHANCE

    def check(self, candidate: CandidatePath) -> Checked | None:
        """Score a candidate by its pixels. Returns None if its video is gone."""
        if not (keyframes := candidate.stored.read_keyframes()):
            return None
        sight = self._sight(candidate, keyframes, candidate.votes[0])
        if not self.is_confident(sight):
            is_near = sight.score >= NEAR_MISS_SCORE and candidate.votes[0].weight >= NEAR_MISS_WEIGHT
            return Checked(candidate, keyframes, sight, partial=is_near)
        frame = decoded(keyframes[sight.keyframe])
        if agrees_throughout(*warp_onto_reference(self._variants[sight.variant], frame, sight.transform)):
            return Checked(candidate, keyframes, sight)
        score = CONFIDENT_SCORE * (1 - PARTIAL_SCORES * (1 - sight.score / 2))
        return Checked(candidate, keyframes, replace(sight, score=score), partial=True)

    def is_confident(self, sight: Sight) -> bool:
        return sight.score >= CONFIDENT_SCORE

    def box(self, sight: Sight) -> Array:
        return self._templates[sight.variant].box(sight.transform)

    def followed(self, checked: Checked) -> Sighting:
        """Make a sighting with a box at every keyframe that shows the thing."""
        candidate, keyframes, best = checked.candidate, checked.keyframes, checked.sight
        others = (self._sight(candidate, keyframes, vote) for vote in candidate.votes[1:])
        sights = [
            best,
            *(each for each in others if self.is_confident(each) and each.variant == best.variant),
        ]
        seen = follow(
            self._templates[best.variant],
            keyframes,
            {sight.keyframe: sight.transform for sight in sights},
            thorough=checked.partial or self.is_confident(best),
        )
        boxes = np.array([self._templates[best.variant].box(transform) for transform in seen.values()])
        times_s = [keyframe.time_s for keyframe in keyframes]
        return self._sighting(checked, _held(boxes, list(seen), times_s, candidate.stored.chunk))

    def unfollowed(self, checked: Checked) -> Sighting:
        """Make a sighting with one box, which is held for as long as the path lasts."""
        return self._sighting(checked, path_boxes(checked.candidate, self.box(checked.sight)))

    def _sighting(self, checked: Checked, boxes: Array) -> Sighting:
        stored, sight = checked.candidate.stored, checked.sight
        return Sighting(stored.video_id, sight.score, self.is_confident(sight), boxes, checked.partial)

    def _sight(self, candidate: CandidatePath, keyframes: Sequence[Keyframe], vote: Vote) -> Sight:
        frame = candidate.stored.chunk.frames[vote.frame]
        index = int(np.argmin([abs(keyframe.time_s - frame.time_s) for keyframe in keyframes]))
        pose = self._fine.pose(frame.features, vote)
        template = self._templates[pose.variant]
        transform, similarity = template.fit(decoded(keyframes[index]), pose.transform, CLOSE_ENOUGH)
        beyond_chance = (similarity - template.chance) / (1 - template.chance)
        evidence = beyond_chance + SUPPORT_GAIN * math.log(vote.weight)
        score = 1 / (1 + math.exp((EVEN_EVIDENCE - evidence) / EVIDENCE_SCALE))
        return Sight(index, pose.variant, transform, score)


def path_boxes(candidate: CandidatePath, boxes: Array) -> Array:
    """Rows of time and box for a path's frames, held until halfway to the frames on either side."""
    chunk, frames = candidate.stored.chunk, candidate.path.frames
    times_s = [frame.time_s for frame in chunk.frames]
    return _held(np.broadcast_to(boxes, (len(frames), 4)), frames.tolist(), times_s, chunk)


def _held(boxes: Array, seen: Sequence[int], times_s: Sequence[float], chunk: FeatureChunk) -> Array:
    """Rows of time and box for the times seen, held halfway to the next unseen, or to the chunk's ends."""
    first, last = seen[0], seen[-1]
    start_s = (times_s[first - 1] + times_s[first]) / 2 if first else chunk.start_s
    end_s = (times_s[last] + times_s[last + 1]) / 2 if last + 1 < len(times_s) else chunk.end_s - LAST_FRAME_S
    own_s = [min(start_s, times_s[first]), *(times_s[index] for index in seen), max(end_s, times_s[last])]
    rows = np.column_stack([own_s, np.vstack([boxes[0], boxes, boxes[-1]])])
    return rows[np.unique(own_s, return_index=True)[1]]


def reranked(
    unsure: Iterable[Checked],
    example: Example,
    checker: SightingChecker,
    embed: Embed,
) -> list[Checked]:
    """Lift each hit by how similar its crop is to the example. No hit becomes confident this way.

    Gives none while the network is loading.
    """
    if (wanted := embed(example.picture)) is None:
        return []
    judged = []
    for checked in unsure:
        sight = checked.sight
        shown = crop(decoded(checked.keyframes[sight.keyframe], cv2.IMREAD_COLOR), checker.box(sight))
        lift = MAX_LIFT * max(float(unit(wanted) @ unit(np.asarray(embed(shown)))), 0) ** 2
        judged.append(
            replace(checked, sight=replace(sight, score=sight.score + lift * (CONFIDENT_SCORE - sight.score)))
        )
    return judged
