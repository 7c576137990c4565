"""The features stage groups tracklets into objects, embeds the major ones, and finds local features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from resight.matches.embeddings import embedding_messages
from resight.matches.recorded_matches import object_id
from resight.models.arrays import Array
from resight.models.embedder import Embedder
from resight.models.heads import load_heads
from resight.models.parallel import map_ahead
from resight.models.runtime import load_once
from resight.search.stored_chunks import describe_chunks
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.packs import read_keyframes
from resight.storage.vision_messages import decode_grey, decode_picture, read_tracklet, tracklet_message
from resight.v1.analysis_pb2 import Features, Keyframe, Object, Tracklets
from resight.vision.detection.boxes import crop
from resight.vision.detection.restoration import restored
from resight.vision.reid.appearance import AppearanceFeatures, extract_appearance, mean_appearance
from resight.vision.reid.grouping import GROUPING_WEIGHTS, group_across_shots
from resight.vision.reid.kinds import SCENE, kind_of
from resight.vision.reid.layout import MIN_CARD_S, Layout, closes_on_card
from resight.vision.reid.majors import (
    by_prominence,
    choose_major,
    choose_views,
    is_blank,
    label_of,
    major_candidates,
    prominence,
)
from resight.vision.tracking.cuts import extend_by_track
from resight.vision.tracking.tracklets import Tracklet


class FeaturesStage:
    """This stage is safe to share between threads."""

    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self._settings, self._blobs = settings, blobs
        self._embedder = load_once(lambda: Embedder(settings.reid, settings.inference))

    def prepare(self) -> Embedder:
        """Load the embedder, if that has not been done. The first time on a machine takes a minute."""
        load_heads(self._settings.trained)
        return self._embedder()

    def __call__(self, found: Tracklets) -> Features:
        if found.upload.delete:
            return Features(upload=found.upload)
        if found.media.reused_analysis:
            return Features(upload=found.upload, media=found.media)
        reid, video_id = self._settings.reid, found.upload.video_id
        tracklets = [read_tracklet(message) for message in found.tracklets]
        candidates = list(self._candidates(tracklets, found))
        views = describe_tracklets(candidates, found.keyframes, self._blobs, self.prepare(), self._settings)
        means = [mean_appearance(own) for own in views.values()]
        vectors = np.array([mean.vector(GROUPING_WEIGHTS) for mean in means])
        heads = [mean.head for mean in means]
        linked = group_across_shots(list(views), vectors, reid.grouping, heads)
        extended, undescribed = extend_by_track(linked, (one for one in tracklets if one not in views))
        groups = by_prominence(extended)

        features = Features(
            upload=found.upload, media=found.media, shots=found.shots, keyframes=found.keyframes
        )
        minors: list[Sequence[Tracklet]] = [*undescribed]
        for group, major in zip(groups, choose_major(groups), strict=True):
            if major:
                features.objects.append(described := _object(video_id, group, major=True))
                own = [view for tracklet in group for view in views.get(tracklet, ())]
                features.embeddings.extend(embedding_messages(described.object_id, own, self._settings))
            else:
                minors.append(group)
        features.objects.extend(_object(video_id, group, major=False) for group in by_prominence(minors))
        features.chunks.extend(describe_chunks(found, self._blobs, self._settings))
        return features

    def _candidates(self, tracklets: Sequence[Tracklet], found: Tracklets) -> Iterator[Tracklet]:
        by_shot = {shot: list(run) for shot, run in groupby(tracklets, key=lambda tracklet: tracklet.shot)}
        shots = {
            shot: list(run) for shot, run in groupby(found.keyframes, key=lambda keyframe: keyframe.shot)
        }
        if shots and (card_s := self._unmarked_card_s(shots[last := max(shots)])) is not None:
            shots[last] = shots[last][:-2]
            by_shot[last] = [one for one in by_shot.get(last, []) if one.times_s[[0, -1]].mean() < card_s]
        compared = [own[place] for own in shots.values() for place in (len(own) // 4, -1 - len(own) // 4)]
        sure_labels = {tracklet.label for tracklet in tracklets if not tracklet.is_doubtful}
        greys = map(decode_grey, read_keyframes(self._blobs, compared))
        for shot, own in shots.items():
            times_s = [keyframe.time_s for keyframe in own]
            is_bumper = len(shots) > 1 and shot in (0, len(found.shots) - 1)
            layout = Layout(next(greys), next(greys), is_bumper)
            yield from major_candidates(
                by_shot.get(shot, []), shot, times_s, layout, self._settings.reid.major, sure_labels
            )

    def _unmarked_card_s(self, shot: Sequence[Keyframe]) -> float | None:
        """Return when a plain card starts that ends the last shot, if its transition passed for motion."""
        if len(shot) <= 2 or shot[-1].time_s - shot[-2].time_s < MIN_CARD_S:
            return None
        compared = shot[0], *shot[-2:]
        first, earlier, later = map(decode_grey, read_keyframes(self._blobs, compared))
        return shot[-2].time_s if closes_on_card(first, earlier, later) else None


def describe_tracklets(
    tracklets: Sequence[Tracklet],
    keyframes: Sequence[Keyframe],
    blobs: Blobs,
    embedder: Embedder,
    settings: Settings,
) -> dict[Tracklet, list[AppearanceFeatures]]:
    """Describe some views of each tracklet, reading each keyframe once. A blank scene is left out."""
    reid, workers = settings.reid, settings.inference.workers
    times_s = np.array([keyframe.time_s for keyframe in keyframes])
    wanted: dict[int, list[tuple[Tracklet, Array, bool]]] = defaultdict(list)
    detected = (tracklet for tracklet in tracklets if tracklet.label != SCENE)
    leaders = {tracklet.shot: tracklet for tracklet in sorted(detected, key=prominence)}
    for tracklet in tracklets:
        gap_s = reid.views.leader_gap_s if leaders.get(tracklet.shot) is tracklet else reid.views.gap_s
        boxes = choose_views(tracklet, times_s, reid.views.per_tracklet, gap_s)
        for position, (number, box) in enumerate(boxes.items()):
            wanted[number].append((tracklet, box, position == len(boxes) // 2))
    numbers = sorted(wanted)

    def describe(job: tuple[int, bytes]) -> list[tuple[Tracklet, AppearanceFeatures]]:
        picture = restored(decode_picture(job[1]), keyframes[job[0]].hue_rotation)
        return [
            (
                tracklet,
                extract_appearance(
                    picture, box, kind_of(tracklet.label), embedder, reid.looks, points=is_middle
                ),
            )
            for tracklet, box, is_middle in wanted[job[0]]
            if not (tracklet.label == SCENE and is_blank(crop(picture, box)))
        ]

    jpegs = read_keyframes(blobs, [keyframes[number] for number in numbers])
    views: dict[Tracklet, list[AppearanceFeatures]] = {tracklet: [] for tracklet in tracklets}
    for results in map_ahead(describe, zip(numbers, jpegs, strict=True), workers, ahead=2 * workers):
        for tracklet, result in results:
            views[tracklet].append(result)
    return {tracklet: own for tracklet, own in views.items() if own}


def _object(video_id: str, tracklets: Sequence[Tracklet], major: bool) -> Object:
    messages = [tracklet_message(tracklet) for tracklet in sorted(tracklets, key=lambda one: one.times_s[0])]
    return Object(
        object_id=object_id(video_id, messages[0]),
        label=label_of(tracklets),
        major=major,
        tracklets=messages,
    )
