"""What sound costs an ingest, with an empty bank and with many songs, and what those songs cost recall."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import av
import numpy as np

from benchmarks import inputs
from benchmarks.banks.cost import ingest_s
from benchmarks.measuring import Bench, Row
from benchmarks.scale.filling import cached
from benchmarks.speed import warm_up
from resight import Settings
from resight.evaluation.labels import read_truth
from resight.models.arrays import Array
from resight.moderation.banks import entries, jobs, sound_entries
from resight.moderation.banks.service import Banks
from resight.moderation.screening import Screening
from resight.moderation.texts import Label
from resight.settings.video import Limits
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features, Media
from resight.v1.moderation_pb2 import KIND_SOUND, Entry
from resight.v1.upload_pb2 import Upload
from resight.video.results import Sound, SoundTrack
from resight.video.sound_peaks import read_peaks
from resight.video.sound_tracks import listen, sound_streams
from resight.videos.scanning import store_sound
from resight.vision.sound_alignment.triplets import between

SONGS = 10_000
SONG_S = 30
PIECE_S = 0.5
"""A filler song is made of pieces of real ones, each this long, and each at a pitch of its own."""
RATE = 48_000
ROUNDS = 3


def rows(bench: Bench) -> Iterator[Row]:
    count = 100 if bench.trial else SONGS
    full = cached(bench.cache / f"sounds/{count}", partial(_fill, bench, count))
    yield from _accuracy(bench, full, count)
    empty = cached(bench.cache / "sounds/none", lambda folder: Stores(Settings().embedded_in(folder)).close())
    silent, dubbed = inputs.repeated(bench, 1), dubbed_clips(bench)
    warm_up(bench)
    times_s = [
        (ingest_s(silent, empty), ingest_s(dubbed, empty), ingest_s(dubbed, full))
        for _ in range(1 if bench.trial else ROUNDS)
    ]
    for column, bank, goal in (1, "no", "4%"), (2, f"{count:,}", "8%"):
        added = median(each[column] / each[0] for each in times_s) - 1
        yield Row(
            f"Time that sound adds to an ingest, with {bank} songs banked", f"at most {goal}", f"{added:.1%}"
        )


def _accuracy(bench: Bench, settings: Settings, count: int) -> Iterator[Row]:
    """The uploads are only checked, and not stored."""
    folder, right, found = bench.sets / "sounds", 0, 0
    truth = dict(islice(read_truth(folder).items(), 0, None, 10 if bench.trial else 1))
    with closing(Stores(settings)) as stores:
        signal = Screening(settings, stores).signal(KIND_SOUND)
        for name, labels in truth.items():
            sound = store_sound(listen(folder / name, Limits()), Upload(video_id=name), stores.blobs)
            for evidence in signal.check(Features(media=Media(sound=sound))):
                found += 1
                right += entries.by_id(stores.catalog, evidence.entry_id).name == labels["original"]
            stores.blobs.sweep(name, before=1)
    true = sum(bool(labels["original"]) for labels in truth.values())
    yield Row(f"Recall on `sounds`, among {count:,} songs", "0.92", f"{right / true:.2f}")
    yield Row(f"Precision on `sounds`, among {count:,} songs", "0.99", f"{right / max(found, 1):.2f}")


def dubbed_clips(bench: Bench) -> Path:
    """The clips of `speed`, each with a song in stereo AAC in place of its own sound."""
    folder = bench.cache / f"{'trial-' * bench.trial}clips-dubbed"
    if not folder.exists():
        (draft := folder.with_suffix(".unfinished")).mkdir(exist_ok=True)
        for clip, song in zip(sorted(inputs.repeated(bench, 1).iterdir()), cycle(_originals(bench))):
            _dub(clip, song, draft / clip.name)
        draft.rename(folder)
    return folder


def _dub(clip: Path, song: Path, target: Path) -> None:
    samples = np.concatenate([*next(sound_streams(song, Limits())).samples(RATE)])
    samples = np.resize(samples, (round(inputs.duration_s([clip]) * RATE), 2)) * np.float32([1, 0.8])
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", "stereo")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(str(clip)) as source, av.open(str(target), "w") as output:
        video = output.add_stream_from_template(source.streams.video[0])
        audio = output.add_stream("aac", RATE, layout="stereo")
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = video
                output.mux(packet)
        output.mux([*audio.encode(frame), *audio.encode(None)])


def _originals(bench: Bench) -> list[Path]:
    return sorted((bench.sets / "sounds/originals").iterdir())


def _fill(bench: Bench, count: int, folder: Path) -> None:
    settings, originals = Settings().embedded_in(folder), _originals(bench)
    songs = [read_peaks(listen(path, Limits()).tracks[0].peaks) for path in originals]
    with closing(Stores(settings)) as stores, closing(Banks(settings, stores, "benchmark")) as banks:
        signal, bank = Screening(settings, stores).signal(KIND_SOUND), banks.create("songs").name
        for path in originals:
            banks.add.file(bank, path, Label(name=f"originals/{path.name}", confirmed=True))
        banks.settle()
        for number in range(count - len(originals)):
            entry = Entry(entry_id=f"{number:024x}", bank=bank, kind=KIND_SOUND)
            track = SoundTrack(
                "sound track 1", SONG_S, _filler(songs, np.random.default_rng(number)).tobytes()
            )
            contents = sound_entries.of_sound(Sound((track,)), stores.blobs, entry.entry_id)
            entries.add(stores.catalog, "benchmark", entry, contents)
            signal.index(entry.entry_id, contents)
            jobs.finish(stores.catalog, jobs.take(stores.catalog, lease_s=1))  # nothing to look back at
        stores.index().collections.settle()


def _filler(songs: Sequence[Array], random: np.random.Generator) -> Array:
    """The pieces come from one song, and are moved by whole semitones, so the filler has a scale too."""
    song, pieces = songs[random.integers(len(songs))], []
    for start_s in np.arange(0, SONG_S, PIECE_S):
        from_s = random.uniform(0, song["time_s"][-1] - PIECE_S)
        piece = between(song, from_s, from_s + PIECE_S).copy()
        piece["time_s"] = (
            start_s + PIECE_S - (piece["time_s"] - from_s)
        )  # backwards, so that none is an excerpt
        piece["octave"] += random.integers(-2, 3) / 12
        pieces.append(piece[::-1])
    return np.concatenate(pieces)
