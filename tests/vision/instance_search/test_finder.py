from itertools import count

import cv2
import numpy as np
import pytest
import skimage.data

from resight.evaluation.search_scores import trajectory_overlap
from resight.search.shortlists import merge_rankings
from resight.settings.search import CheckSettings, SearchSettings
from resight.video.results import Keyframe, Shot
from resight.vision.instance_search.example import prepare
from resight.vision.instance_search.finder import SCREENING_SHARE, find_sightings
from resight.vision.instance_search.fine_pass import Examined, runs_of
from resight.vision.instance_search.queries import query_groups
from resight.vision.instance_search.sightings import Sighting, joined
from resight.vision.local_features.chunks import StoredChunk, chunk_vector, cut_chunks
from resight.vision.local_features.described_frames import choose_frames, describe_frames

SETTINGS = SearchSettings()
SIZE = (480, 320)
THING = cv2.resize(skimage.data.astronaut()[20:320, 100:400], (100, 100), interpolation=cv2.INTER_AREA)
COFFEE, ROCKET = (cv2.resize(each, SIZE) for each in (skimage.data.coffee(), skimage.data.rocket()))


def film(video_id, shots):
    """Chunks of shots given as seconds, a backdrop, and what to paste where at each time."""
    keyframes, spans, start_s = [], [], 0
    for number, (length_s, backdrop, pasted) in enumerate(shots):
        for time_s in start_s + np.arange(0, length_s, 0.25):
            picture = backdrop.copy()
            for thing, x, y in pasted(time_s):
                picture[y : y + thing.shape[0], x : x + thing.shape[1]] = thing
            keyframes.append(Keyframe(time_s, number, cv2.imencode(".jpg", picture)[1].tobytes()))
        spans.append(Shot(start_s, start_s := start_s + length_s - 0.125))
    chosen = choose_frames(
        [each.time_s for each in keyframes], [each.shot for each in keyframes], SETTINGS.features
    )
    frames = list(describe_frames([keyframes[index] for index in chosen], SETTINGS.features))

    def stored(chunk):
        own = [
            each
            for each in keyframes
            if each.shot == chunk.shot and chunk.start_s <= each.time_s <= chunk.end_s
        ]
        return StoredChunk(video_id, chunk, lambda: own)

    return [stored(chunk) for chunk in cut_chunks(frames, spans)]


def still(video_id, *pasted, backdrop=COFFEE):
    return film(video_id, [(1, backdrop, lambda _: pasted)])


def row(time_s, x, y, side=100):
    return [time_s, x / SIZE[0], y / SIZE[1], side / SIZE[0], side / SIZE[1]]


@pytest.fixture(scope="module")
def example():
    return prepare(THING)


@pytest.fixture(scope="module")
def others():
    pictures = [COFFEE, ROCKET, skimage.data.chelsea(), np.zeros_like(COFFEE)]
    return [
        chunk for number, each in enumerate(pictures) for chunk in still(f"other {number}", backdrop=each)
    ]


def confident(example, chunks):
    return [each for each in find_sightings(example, chunks, SETTINGS).sightings if each.confident]


def test_a_moving_thing_is_one_sighting_across_chunks_from_its_entry_to_its_exit(example, others):
    chunks = film("moving", [(8, COFFEE, lambda t: [(THING, int(40 * t), 60)] if 1.2 < t < 6.9 else [])])
    assert len(chunks) == 3
    [hit] = confident(example, others + chunks)
    assert hit.video_id == "moving"
    assert hit.boxes[[0, -1], 0] == pytest.approx([1.2, 6.9], abs=0.13)
    assert trajectory_overlap(hit.boxes, np.array([row(1.2, 48, 60), row(6.9, 276, 60)])) > 0.9


def test_a_thing_that_rotates_and_grows_is_followed(example):
    def pasted(time_s):
        warp = cv2.getRotationMatrix2D((50, 50), 80 * time_s, 1 + 0.4 * time_s) + np.array([0, 0, 100])
        return [(cv2.warpAffine(THING, warp, (300, 300)), 50, 10)]

    [hit] = confident(example, film("turning", [(1.25, ROCKET, pasted)]))
    assert hit.boxes[[0, -1], 0] == pytest.approx([0, 1.1], abs=0.05)


@pytest.mark.parametrize(
    "shown",
    [
        THING[:, ::-1],
        255 - THING,
        np.rot90(THING),
        cv2.resize(THING, (56, 56), interpolation=cv2.INTER_AREA),
        THING // 5,
    ],
    ids=["mirrored", "inverted", "rotated", "small", "dim"],
)
def test_a_changed_thing_is_ranked_first_and_found(example, others, shown):
    chunks = others + still("shown", (shown, 300, 40))
    [hit] = confident(example, chunks)
    assert hit.boxes[0, 1:] == pytest.approx(row(0, 300, 40, len(shown))[1:], abs=0.015)

    def answer(query):
        for stored in chunks:
            vector = chunk_vector(stored.chunk)
            _, ours, theirs = np.intersect1d(query.terms, vector.terms, return_indices=True)
            yield stored.video_id, query.weights[ours] @ vector.weights[theirs]

    *_, rotations = query_groups(example)
    assert merge_rankings(list(answer(query)) for query in rotations.queries)[0][0] == "shown"


def test_a_thing_that_fills_the_frame_is_found(example):
    [hit] = confident(example, still("full", backdrop=cv2.resize(THING, (300, 300))))
    assert hit.boxes[0, 1:] == pytest.approx([0, 0, 1, 1], abs=0.02)


def test_two_at_once_are_two_sightings(example):
    hits = confident(example, still("two", (THING, 20, 20), (THING, 340, 200)))
    assert sorted(hit.boxes[0, 1] * SIZE[0] for hit in hits) == pytest.approx([20, 340], abs=4)


@pytest.mark.parametrize(("second_x", "sightings"), [(300, 2), (20, 1)])
def test_a_cut_ends_a_sighting_unless_the_thing_stays_in_place(example, second_x, sightings):
    shots = [(1, COFFEE, lambda _: [(THING, 20, 20)]), (1, ROCKET, lambda _: [(THING, second_x, 20)])]
    assert len(confident(example, film("cut", shots))) == sightings


@pytest.mark.parametrize(("partial", "end_s"), [(True, 2), (False, 1)])
def test_a_partial_piece_lengthens_a_confident_sighting_and_an_unsure_one_does_not(partial, end_s):
    first, second = (np.array([row(start_s, 50, 50), row(start_s + 1, 50, 50)]) for start_s in (0, 1))
    best, *_ = joined([Sighting("a", 0.9, True, first), Sighting("a", 0.5, False, second, partial)])
    assert (best.confident, best.boxes[-1, 0]) == (True, end_s)


def test_paths_run_through_only_the_chunks_that_follow_each_other_in_a_shot():
    chunks = film("a", [(11, COFFEE, lambda _: []), (1, ROCKET, lambda _: [])])
    examined = [Examined(chunks[number], [], []) for number in (4, 1, 3, 0)]
    starts_s = [each.chunk.start_s for each in chunks]
    runs = [[starts_s.index(each.stored.chunk.start_s) for each in run] for run in runs_of(examined)]
    assert sorted(runs) == [[0, 1], [3], [4]]


def test_nothing_is_confident_where_the_thing_is_absent(example, others):
    assert confident(example, others) == confident(example, []) == []


def test_the_deadline_ends_an_endless_search_with_the_best_so_far(example, others):
    ticks = count()
    chunks = (others[0] if number else still("first", (THING, 20, 20))[0] for number in count())
    findings = find_sightings(example, chunks, SETTINGS, deadline=100, clock=lambda: next(ticks))
    assert findings.timed_out
    assert findings.examined_chunks == pytest.approx(100 * SCREENING_SHARE, abs=2)
    assert next(ticks) < 105
    assert (findings.sightings[0].video_id, findings.sightings[0].confident) == ("first", True)


def test_phrases_and_max_path_alone_find_the_place(example, others):
    settings = SearchSettings(checks=CheckSettings(geometry=False))
    hit = find_sightings(example, others + still("shown", (THING, 300, 40)), settings).sightings[0]
    assert (hit.video_id, hit.confident) == ("shown", False)
    assert trajectory_overlap(hit.boxes, np.array([row(0, 300, 40), row(0.8, 300, 40)])) > 0.2


def test_embeddings_lift_unsure_hits_of_a_plain_example_but_never_to_confident(others):
    shape = cv2.fillPoly(
        np.full((90, 90, 3), 255, np.uint8), [np.array([[5, 80], [45, 5], [85, 60], [45, 50]])], 0
    )
    plain = prepare(shape)
    alone, lifted = (
        find_sightings(plain, others, SETTINGS, embed=embed).sightings
        for embed in (None, lambda _: np.ones(3))
    )
    assert lifted[0].score > alone[0].score
    assert not any(hit.confident for hit in lifted)
