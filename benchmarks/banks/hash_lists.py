"""Hash lists: agreement with ThreatExchange's reference, what its hashes find, and the cost of a million.

The reference is the package `pdqhash`. Its samples come from a clone of github.com/facebook/ThreatExchange,
which must lie in the cache folder as `ThreatExchange`.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image, ImageOps

from benchmarks import inputs
from benchmarks.banks.cost import added_time
from benchmarks.measuring import RESIGHT, Bench, Row, bytes_on_disk, gigabytes, measure
from resight import Settings
from resight.evaluation.sets import read_truth
from resight.models.arrays import Array
from resight.moderation.hash_lists import batches, hashes, importing
from resight.moderation.hash_lists.reading import read_list
from resight.moderation.signals.hash_evidence import evidence_of
from resight.moderation.signals.listed_hashes import ORIENTATIONS, HashIndex
from resight.moderation.texts import Label
from resight.settings.video import VideoSettings
from resight.v1.analysis_pb2 import Media
from resight.v1.hash_list_pb2 import HASH_TYPE_PDQ, HashImport, StoredHash
from resight.v1.moderation_pb2 import Evidence
from resight.video import pdq
from resight.video.frame_hashes import read_hashes
from resight.video.scan import scan

MILLION = 1_000_000
PLANTED = 2000
"""So many of the million lie from 20 to 40 bits from one of a few frames of the clips."""
ASKED_FRAMES = 50
TOLERANCE_QUALITY = 80
"""The reference asks for agreement within 10 bits from this quality up."""


def copies(bench: Bench) -> Iterator[Row]:
    folder = bench.sets / "copies"
    truth = {name: label["original"] for name, label in read_truth(folder).items()}
    true = {pair for pair in truth.items() if pair[1]}
    listed = {f"originals/{path.name}": _vpdq(path) for path in sorted(folder.glob("originals/*"))}
    found = _matches(listed, {name: _hashed(folder / name) for name in truth})
    blocked = {pair for pair, evidence in found.items() if not evidence.inconclusive}
    for name, goal, pairs in ("flagged", "0.50 at 0.99", set(found)), ("blocked", "", blocked):
        right = len(pairs & true)
        figures = {"Recall": f"{right / len(true):.2f}", "Precision": f"{right / max(1, len(pairs)):.2f}"}
        yield Row(f"`copies` {name} by the reference's vPDQ hashes, one a second", goal, figures)


def samples(bench: Bench) -> Iterator[Row]:
    clone = bench.cache / "ThreatExchange"
    videos = {path.stem: _hashed(path) for path in sorted(clone.glob("tmk/sample-videos/*.mp4"))}
    if not videos:
        raise FileNotFoundError(f"clone github.com/facebook/ThreatExchange into {clone}")
    listed = {name: _published(clone / f"vpdq/sample-hashes/{name}.txt") for name in videos}
    yield from _found("Sample videos", listed, videos)

    paths = sorted(path for path in clone.glob("pdq/data/**/*") if path.suffix in (".jpg", ".png"))
    references = {str(path): _pdq(np.asarray(Image.open(path).convert("RGB"))) for path in paths}
    usable = {
        name: StoredHash(type=HASH_TYPE_PDQ, value=value)
        for name, (value, quality) in references.items()
        if quality >= pdq.MIN_QUALITY
    }
    pictures = {name: _hashed(Path(name)) for name in usable}
    yield from _found("Test pictures", usable, pictures)
    distances = []
    for name, views in pictures.items():
        value, quality = _pdq(np.asarray(ImageOps.exif_transpose(Image.open(name)).convert("RGB")))
        if quality >= TOLERANCE_QUALITY:
            distances.append(int(pdq.distance(views["hash"][0], np.frombuffer(value, np.uint8))))
    yield Row(
        "Most bits between a test picture's hash and the reference's", "at most 10", str(max(distances))
    )


def million(bench: Bench) -> Iterator[Row]:
    count = 10_000 if bench.trial else MILLION
    shown = np.concatenate([_hashed(path) for path in sorted(inputs.repeated(bench, 1).iterdir())])
    originals = sorted(bench.sets.glob("copies/originals/*"))[:: 12 if bench.trial else 1]
    others = np.concatenate([_hashed(path) for path in originals])
    shown = shown[:: max(1, len(shown) // ASKED_FRAMES)]
    listed = filler(others["hash"], shown["hash"], count)
    yield Row("Matches lost against brute force", "none", "{:,} of {:,}".format(*lost(listed, shown)))

    with TemporaryDirectory() as scratch:
        path, full, empty = (Path(scratch, name) for name in ("list.csv", "full", "empty"))
        rows = (f"{each.tobytes().hex()},{number},filler\n" for number, each in enumerate(listed[PLANTED:]))
        path.write_text("pdq,id,reason\n" + "".join(rows), "utf-8")
        for folder in full, empty:
            measure([*RESIGHT, "bank", "create", "filler", "--data", folder])
        for name, goal in (f"Importing {count:,} lines", "minutes"), ("Importing them again", ""):
            took = measure([*RESIGHT, "bank", "import", "filler", path, "--data", full])
            sizes = {"Memory": gigabytes(took.peak_bytes), "On disk": gigabytes(bytes_on_disk(full))}
            yield Row(name, goal, {"Time": f"{took.wall_s:.0f} s", **sizes})
        yield from added_time(bench, "that list", *(Settings().embedded_in(each) for each in (full, empty)))


def filler(real: Array, shown: Array, count: int) -> Array:
    """After the planted hashes, make others of real hashes' words, which crowd the index as real ones do."""
    random, words = np.random.default_rng(0), np.ascontiguousarray(real).view(np.uint16)
    made = np.stack([random.choice(column, count) for column in words.T], 1).view(np.uint8)
    flips = random.permuted(np.arange(256) < random.integers(20, 41, (PLANTED, 1)), axis=1)
    return np.concatenate([random.choice(shown, PLANTED) ^ np.packbits(flips, axis=1), made])


def lost(listed: Array, shown: Array) -> tuple[int, int]:
    """Count the hashes near some frames that only brute force finds, and all that it finds."""
    records = np.zeros(len(listed), batches.RECORD)
    records["entry_id"], records["hash"] = np.arange(len(listed)), listed
    found = {int(entry_id) for entry_id, _ in HashIndex(records).hits(shown, Media())}
    near = set()
    for query in pdq.variants(shown["hash"], shown["flipped"])[:, :ORIENTATIONS].reshape(-1, pdq.HASH_BYTES):
        near.update(np.flatnonzero(pdq.distance(listed, query) <= pdq.MATCH_DISTANCE).tolist())
    return len(near - found), len(near)


def _found(what: str, listed: Mapping[str, StoredHash], uploads: Mapping[str, Array]) -> Iterator[Row]:
    found = _matches(listed, uploads)
    own = sum((name, name) in found and not found[name, name].inconclusive for name in listed)
    yield Row(f"{what} blocked by the reference's hashes of them", "all", f"{own} of {len(listed)}")


def _matches(
    listed: Mapping[str, StoredHash], uploads: Mapping[str, Array]
) -> dict[tuple[str, str], Evidence]:
    """Match as the signal does, but with no networks and no stores."""
    names = {f"{number:024}": name for number, name in enumerate(listed)}
    index = HashIndex(batches.records_of({key: listed[name] for key, name in names.items()}))
    return {
        (upload, names[key]): found
        for upload, shown in uploads.items()
        for key, hits in index.hits(shown, Media())
        if (found := evidence_of(key, listed[names[key]], hits, shown, Media()))
    }


def _hashed(path: Path) -> Array:
    return read_hashes(scan(path, VideoSettings(), 1, lambda _keyframe: None).frame_hashes)


def _pdq(rgb: Array) -> tuple[bytes, int]:
    import pdqhash

    bits, quality = pdqhash.compute(np.ascontiguousarray(rgb))
    return np.packbits(bits.astype(np.uint8)).tobytes(), quality


def _vpdq(path: Path) -> StoredHash:
    """Hash a video as vPDQ does by default: the PDQ hash of one whole frame a second."""
    frames = []
    with av.open(path) as video:
        rate = float(video.streams.video[0].average_rate)
        for number, frame in enumerate(video.decode(video=0)):
            if number % max(1, int(rate)) == 0:
                value, quality = _pdq(frame.to_ndarray(format="rgb24"))
                frames.append(hashes.parse_frame(value.hex(), str(quality), str(number / rate)))
    return _as_imported([hashes.video_of(frames)])


def _published(path: Path) -> StoredHash:
    return _as_imported(list(read_list(path, path.name)))


def _as_imported(read: Sequence[hashes.Line]) -> StoredHash:
    importing.gather("bank", read, Label(), HashImport())  # which drops the frames of low quality
    return StoredHash(type=read[0].type, value=read[0].value)
