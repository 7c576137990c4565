import cv2
import numpy as np
import pytest
import skimage.data

from resight.settings.video import VideoSettings
from resight.video import pdq
from resight.video.frame_hashes import hash_views, read_hashes
from resight.video.scan import scan
from tests import clips

REFERENCE_HASHES = {
    "astronaut": "2d6b1af3a956c529e79ca3d2526fa834d4196c81cedd04de0a26b855fc99b724",
    "chelsea": "5feb5321f01da156898e2bf629a5d3438412cdbd23f48942464526315db33ffd",
    "coffee": "8c629e779a663698b9a33866c026726c21a679f61eb6e1f8c79ba7e23c8299e0",
}
"""What pdqhash, which wraps the reference implementation, gives for scikit-image's photos."""


def grey(picture):
    return cv2.cvtColor(np.ascontiguousarray(picture), cv2.COLOR_RGB2GRAY)


def hash_of(picture):
    return hash_views(grey(picture))["hash"][0]


def scanned(tmp_path, pictures):
    keyframes = []
    summary = scan(clips.write_video(tmp_path / "clip.mp4", pictures), VideoSettings(), 1, keyframes.append)
    return summary, keyframes


def reference_hash(name):
    return np.frombuffer(bytes.fromhex(REFERENCE_HASHES[name]), np.uint8)


def jarosz(picture):
    """The reference's filter, as plainly as it can be written."""
    samples = picture.astype(float)
    for _ in range(2):
        length = len(samples)
        window = -(-length // 128)
        for _ in range(2):
            starts = np.arange(length) - (window - 1) // 2
            samples = np.stack([samples[max(0, start) : start + window].mean(0) for start in starts])
        samples = samples[((np.arange(64) + 0.5) * length / 64).astype(int)].T
    return samples


@pytest.mark.parametrize("name", REFERENCE_HASHES)
def test_an_uploaded_pictures_hash_is_the_references(tmp_path, name):
    cv2.imwrite(str(path := tmp_path / "picture.png"), getattr(skimage.data, name)()[..., ::-1])

    [view] = read_hashes(scan(path, VideoSettings(), 1, lambda _: None).frame_hashes)

    assert pdq.distance(view["hash"], reference_hash(name)) <= 4
    assert view["quality"] == 100


@pytest.mark.parametrize("shape", [(5, 64), (129, 256), (360, 641), (1080, 700)])
def test_samples_are_those_of_the_jarosz_filter(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    flips = noise, noise[:, ::-1], noise[::-1], noise[::-1, ::-1]

    assert np.allclose(pdq.downsample(noise), list(map(jarosz, flips)), atol=0.01)
    assert np.allclose(pdq.downsample(noise, 2)[0], jarosz(noise.repeat(2, 0).repeat(2, 1)), atol=0.01)


@pytest.mark.parametrize("edit", [np.fliplr, np.flipud, np.rot90, lambda picture: 255 - picture])
def test_a_rotated_or_negative_picture_is_among_the_variants(edit):
    photo = clips.photo("coffee")
    [view] = hash_views(grey(edit(photo)))

    assert pdq.distance(view["hash"], hash_of(photo)) > 100
    assert pdq.distance(pdq.variants(view["hash"], view["flipped"]), hash_of(photo)).min() <= 2


def test_a_picture_is_hashed_within_its_own_margin_and_a_players_bars():
    photo = clips.photo("coffee")
    framed = cv2.copyMakeBorder(photo, 10, 10, 20, 20, cv2.BORDER_CONSTANT, value=(255, 255, 255))

    views = hash_views(grey(cv2.copyMakeBorder(framed, 100, 100, 0, 0, cv2.BORDER_CONSTANT)))

    assert views["margins"][1].tolist() == [0, 0.25, 0, 0.25]
    assert pdq.distance(views["hash"][1:], np.stack([hash_of(framed), hash_of(photo)])).tolist() == [0, 0]


def test_only_distinct_frames_that_show_something_are_hashed(tmp_path):
    black = [np.zeros_like(clips.photo("coffee"))] * clips.FPS
    summary, _ = scanned(tmp_path, clips.still("coffee", 2) + black + clips.still("chelsea", 1))

    hashes = read_hashes(summary.frame_hashes)
    assert hashes["start_s"] == pytest.approx([0, 3], abs=0.09)
    assert hashes["end_s"] == pytest.approx([2, 4], abs=0.09)


@pytest.mark.parametrize("first", [20, 21])
@pytest.mark.parametrize("brightness", [0, 130])
def test_a_picture_of_three_frames_is_a_shot(tmp_path, first, brightness):
    pictures = [picture // 2 for picture in clips.pan("coffee", 2)]
    pictures[first : first + 3] = [clips.photo("astronaut") // 2 + brightness] * 3

    summary, _ = scanned(tmp_path, pictures)

    assert [shot.start_s for shot in summary.shots] == pytest.approx(
        [0, first / 25, (first + 3) / 25], abs=0.09
    )


@pytest.mark.parametrize("height", [2, 3, 16, 40])
def test_a_thin_picture_that_is_nearly_all_margin_is_hashed(height):
    banner = np.zeros((height, 300), np.uint8)
    banner[-1 - height // 40 :] = np.random.default_rng(0).integers(0, 256, 300)

    assert len(hash_views(banner)) == len(hash_views(np.ascontiguousarray(banner.T))) >= 1
