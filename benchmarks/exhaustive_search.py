"""The peer of search by example: RootSIFT and RANSAC against every eighth frame, with no index."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.instance_search.sightings import Sighting

STEP = 8
POINTS = 1000
RATIO = 0.8
MIN_INLIERS = 5

Described = tuple[Array, Array]
"""Places in 0..1, and descriptors."""
Frames = Mapping[str, Sequence[tuple[float, Described]]]


def describe_videos(folder: Path, cache: Path) -> Frames:
    """Done once, and outside a query's time."""
    if not cache.exists():
        videos = {
            str(path.relative_to(folder)): list(_frames(path)) for path in sorted(folder.rglob("*.mp4"))
        }
        cache.write_bytes(pickle.dumps(videos))
    return {
        video: [(time_s, _rooted(described)) for time_s, described in frames]
        for video, frames in pickle.loads(cache.read_bytes()).items()
    }


def search(picture: Path, videos: Frames) -> list[Sighting]:
    """A video's score comes of its best frame's inliers, and its boxes of the frames with a third as many."""
    example = _rooted(_describe(np.asarray(cv2.imread(str(picture), cv2.IMREAD_GRAYSCALE))))
    hits = []
    for video, frames in videos.items():
        seen = [(*found, time_s) for time_s, frame in frames if (found := _locate(example, frame))]
        if best := max((inliers for inliers, _, _ in seen), default=0):
            boxes = np.array([[time_s, *box] for inliers, box, time_s in seen if 3 * inliers >= best])
            hits.append(Sighting(video, best / (best + MIN_INLIERS), False, boxes))
    return sorted(hits, key=lambda hit: -hit.score)


def _frames(path: Path) -> Iterator[tuple[float, Described]]:
    with av.open(path) as container:
        for frame in islice(container.decode(video=0), 0, None, STEP):
            yield frame.time, _describe(frame.to_ndarray(format="gray"))


def _describe(grey: Array) -> Described:
    points, histograms = cv2.SIFT.create(POINTS).detectAndCompute(grey, None)
    places = np.array([point.pt for point in points]).reshape(-1, 2) / grey.shape[::-1]
    return places.astype(np.float32), np.asarray(histograms if points else np.zeros((0, 128)), np.uint8)


def _rooted(described: Described) -> Described:
    places, histograms = described
    return places, np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1), dtype=np.float32)


def _locate(example: Described, frame: Described) -> tuple[int, Array] | None:
    """The number of inliers, and the box."""
    if min(len(example[0]), len(frame[0])) < MIN_INLIERS:
        return None
    nearest = cv2.BFMatcher().knnMatch(example[1], frame[1], k=2)
    pairs = {
        best.trainIdx: best.queryIdx for best, second in nearest if best.distance < RATIO * second.distance
    }
    if len(pairs) < MIN_INLIERS:
        return None
    ours, theirs = example[0][list(pairs.values())], frame[0][list(pairs)]
    transform, inliers = cv2.estimateAffine2D(ours, theirs, ransacReprojThreshold=0.01)
    if transform is None or inliers.sum() < MIN_INLIERS:
        return None
    corners = (np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]]) @ transform.T).clip(0, 1)
    return int(inliers.sum()), np.concatenate([corners.min(0), np.ptp(corners, axis=0)])
