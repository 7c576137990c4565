"""Whatever some player could show of a file is examined."""

import numpy as np
import pytest
from PIL import ImageCms

from resight.video.results import STRIP_RATE
from tests.clips import encoded, join_tracks, photo, still, trim_by_edit_list, write_sound, write_video
from tests.video.scanned import scanned


@pytest.fixture
def clip(tmp_path):
    def write(name, seconds=1, size=(320, 180), suffix="mp4", **encoding):
        return write_video(tmp_path / f"{name}.{suffix}", still(name, seconds, size), **encoding)

    return write


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_every_track_follows_the_main_one(tmp_path, clip, suffix):
    tracks = clip("coffee", 2.2), clip("rocket", 1, (90, 160)), clip("chelsea", 0.04, (160, 90))
    found = scanned(join_tracks(tmp_path / f"all.{suffix}", *tracks))
    assert (found.photos[0], sorted(found.photos[1:])) == ("coffee", ["chelsea", "rocket"])
    main, *others = found.summary.renditions
    assert (main.name, main.end_s, found.summary.partial_cause) == ("video track 1", pytest.approx(2.2), None)
    assert all((each.start_s * STRIP_RATE).is_integer() for each in others)
    assert found.pictures[found.names.index("video track 2")][0].shape == (160, 90, 3)


def test_a_larger_thumbnail_is_not_the_main_track(tmp_path, clip):
    found = scanned(join_tracks(tmp_path / "a.mp4", clip("rocket", 0.04, (640, 360)), clip("coffee")))
    assert (found.photos, found.summary.width) == (["coffee", "rocket"], 320)


def test_cover_art_takes_one_thumbnail_after_the_video(tmp_path, clip):
    found = scanned(join_tracks(tmp_path / "a.mp4", clip("coffee", 2), cover=photo("rocket")))
    assert (found.names, found.photos) == (["video track 1", "cover art"], ["coffee", "rocket"])
    assert [each.end_s for each in found.summary.renditions] == [2, 2 + 1 / STRIP_RATE]


def test_a_png_frame_with_a_colour_profile_is_read(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path = tmp_path / "a.png"
    first, second = photo("coffee"), photo("rocket")
    path.write_bytes(encoded(first, "PNG", second, icc_profile=profile, duration=1000))
    assert scanned(path).photos == ["coffee rocket"]


def test_sound_with_cover_art_is_that_picture(tmp_path):
    found = scanned(write_sound(tmp_path / "a.mp4", cover=photo("rocket")))
    assert (found.names, found.photos, found.summary.partial_cause) == (["cover art"], ["rocket"], None)


def test_a_stream_that_begins_part_way_is_found(tmp_path, clip):
    first = clip("coffee", 3, (64, 36), "ts")
    late = clip("rocket", 1, (64, 36), "ts", muxer={"mpegts_start_pid": "512"})
    found = scanned(joined(tmp_path / "a.ts", *[first] * 3, late, *[first] * 20))
    assert (found.photos, found.summary.partial_cause) == (["coffee", "rocket"], None)


def test_a_stream_that_goes_on_in_another_codec_is_read_in_both(tmp_path, clip):
    first, late = clip("coffee", 3, suffix="ts", codec="mpeg2video"), clip("rocket", suffix="ts")
    assert "rocket" in " ".join(scanned(joined(tmp_path / "a.ts", *[first] * 3, late)).photos)


@pytest.mark.parametrize("size", [(32, 18), (180, 320), (320, 16)])
def test_a_first_frame_of_another_size_shrinks_nothing(tmp_path, clip, size):
    found = scanned(joined(tmp_path / "a.ts", clip("rocket", 0.08, size, "ts"), clip("coffee", suffix="ts")))
    assert (found.summary.width, found.summary.height, len(found.summary.shots)) == (320, 180, 2)
    assert found.pictures[0][-1].shape == (180, 320, 3)


@pytest.mark.parametrize(
    ("codec", "options"), [("libx264", {}), ("libx265", {"x265-params": "keyint=10:log-level=0"})]
)
def test_frames_that_an_edit_list_hides_are_examined(tmp_path, codec, options):
    pictures = still("rocket", 1) + still("coffee", 1) + still("chelsea", 1)
    path = write_video(
        tmp_path / "a.mp4",
        pictures,
        codec=codec,
        prepare=lambda stream: stream.codec_context.options.update(options),
    )
    found = scanned(trim_by_edit_list(path, 1, 2))
    assert (found.photos, found.summary.partial_cause) == (["coffee", "rocket chelsea"], None)
    assert [each.end_s for each in found.summary.renditions] == pytest.approx([1, 3])


def test_a_track_of_chapter_pictures_is_read_to_its_end(tmp_path, clip):
    chapters = write_video(tmp_path / "chapters.mp4", still("rocket", 1) + still("chelsea", 1))
    path = join_tracks(tmp_path / "a.mp4", clip("coffee", 2), chapters)
    data = bytearray(path.read_bytes())
    start = data.index(b"edts", data.index(b"moov"))  # the first track's edit list makes room for a reference
    data[start : start + 32] = b"tref" + (28).to_bytes(4) + b"chap" + (2).to_bytes(4) * 5
    path.write_bytes(data)
    assert scanned(path).photos == ["coffee", "rocket chelsea"]


def test_a_track_in_an_unknown_codec_makes_the_video_partial(tmp_path, clip):
    path = join_tracks(tmp_path / "a.mkv", clip("rocket"), clip("coffee"))
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_MPEG9/ISO/XYZ", 1))
    found = scanned(path)
    assert found.photos == ["coffee"]
    assert "video track 1" in found.summary.partial_cause
    assert "codec" in found.summary.partial_cause


@pytest.mark.parametrize(("limit", "value"), [("max_tracks", 1), ("max_duration_s", 1.5)])
def test_a_further_track_past_a_limit_makes_the_video_partial(tmp_path, clip, limit, value):
    path = join_tracks(tmp_path / "a.mp4", clip("coffee"), clip("rocket", 2, (160, 90)))
    found = scanned(path, **{limit: value})
    assert found.photos[0] == "coffee"
    assert limit in found.summary.partial_cause


def sticker(shift=0):
    """A black square and a white one, on nothing."""
    pixels = np.zeros((96, 192, 4), np.uint8)
    pixels[24 + shift : 72, 24:72], pixels[24 + shift : 72, 120:168] = (0, 0, 0, 255), 255
    return pixels


def write_stickers(path, kind):
    frames = [sticker(shift) for shift in range(3)]
    match kind:
        case "libvpx" | "libvpx-vp9":
            return write_video(
                path.with_suffix(".webm"), frames, codec=kind, pix_fmt="yuva420p", prepare=_with_alpha
            )
        case "prores_ks":
            return write_video(path.with_suffix(".mov"), frames, codec=kind, pix_fmt="yuva444p10le")
    still_kind = kind.removeprefix("still ")
    path.write_bytes(encoded(frames[0], still_kind, *frames[1:] * (kind == still_kind), duration=100))
    return path


def _with_alpha(stream):
    stream.codec_context.options = {"auto-alt-ref": "0"}
    stream.metadata["alpha_mode"] = "1"


@pytest.mark.parametrize(
    "kind",
    [
        *("libvpx", "libvpx-vp9", "prores_ks"),
        *(f"{still}{kind}" for kind in ("PNG", "GIF", "WEBP", "AVIF") for still in ("", "still ")),
    ],
)
def test_transparency_is_shown_on_white_and_on_black(tmp_path, kind):
    found = scanned(write_stickers(tmp_path / "a", kind))
    assert [name.partition(", ")[2] for name in found.names[:2]] == ["on white", "on black"]
    shades = [own[0][48, [48, 96, 144], 0] for own in found.pictures[:2]]
    assert np.ravel(shades) == pytest.approx([0, 255, 255, 0, 0, 255], abs=12)
    assert found.summary.partial_cause is None


def test_a_picture_under_transparency_is_examined(tmp_path):
    (path := tmp_path / "a.png").write_bytes(
        encoded(np.dstack([photo("coffee"), np.zeros((180, 320), np.uint8)]), "PNG")
    )
    assert scanned(path).photos == ["other", "other", "coffee"]


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "AVIF"])
def test_an_opaque_animation_is_read_once_and_whole(tmp_path, kind):
    frames = [np.dstack([photo(name), np.full((180, 320), 255, np.uint8)]) for name in ("coffee", "rocket")]
    (path := tmp_path / "a").write_bytes(encoded(frames[0], kind, frames[1], duration=1500))
    found = scanned(path)
    assert (found.names[0], found.photos[0]) == ("animation", "coffee rocket")
    assert (found.summary.renditions[0].end_s, found.summary.partial_cause) == (pytest.approx(3), None)
    assert found.names[1:] == ["fallback picture"] * (kind == "AVIF")


def test_the_picture_that_stands_in_for_an_apng_is_examined(tmp_path):
    frames = map(photo, ("chelsea", "coffee", "rocket"))
    (path := tmp_path / "a").write_bytes(
        encoded(next(frames), "PNG", *frames, duration=1500, default_image=True)
    )
    assert scanned(path).photos == ["coffee rocket", "chelsea"]


def test_a_video_that_calls_itself_a_heic_sequence_is_read(clip):
    path = clip("coffee")
    path.write_bytes(path.read_bytes().replace(b"ftypisom", b"ftypmsf1"))
    found = scanned(path)
    assert (found.photos, found.summary.duration_s) == (["coffee"], pytest.approx(1))
