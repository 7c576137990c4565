"""Speed and memory with an entry of every kind banked, against the assembled stack with the same signals.

The stack's sound is matched by a clone of github.com/dpwe/audfprint, which must lie in the cache folder as
`audfprint`, and needs the program `ffmpeg`. Without the clone, the stack is spared that work.
"""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.banks.sounds import dubbed_clips
from benchmarks.measuring import RESIGHT, Bench, Row, gigabytes, measure, watching_memory
from benchmarks.service import process
from benchmarks.speed import REPEATS
from resight import Library, Settings
from resight.video.pdq import HASH_BYTES
from tests.servers.kafka import Kafka
from tests.service import Service

BANK = "every signal"
LISTED_HASHES = 1000


def rows(bench: Bench) -> Iterator[Row]:
    """resight's time is that of a whole command, while the stack's models are loaded beforehand."""
    clips = list(dubbed_clips(bench).iterdir()) if bench.trial else inputs.clips(bench)
    clone = bench.cache / "audfprint"
    options = ["--signals", *(["--audfprint", clone, _song(bench)] if clone.exists() else [])]
    stack_rate = float(measure([sys.executable, "-m", "benchmarks.assembled_stack", *clips, *options]).output)
    name = "The stack with every signal" + ("" if clone.exists() else " but sound")
    yield Row(f"{name}, against real time", "", f"{stack_rate:.2f}×")

    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        fill_bank(bench, scratch / "data")
        shutil.copytree(scratch / "data", scratch / "worker/data", symlinks=True)
        uploads = clips if bench.trial else sorted(inputs.repeated(bench, REPEATS, with_sound=True).iterdir())
        result = measure([*RESIGHT, "ingest", *uploads, "--data", scratch / "data"])
        seconds = inputs.duration_s(uploads)
        rate = seconds / result.wall_s
        yield Row(
            f"Every signal, {seconds:.0f} s of video",
            "8×",
            {
                "Against the stack": f"{rate / stack_rate:.1f}×",
                "Against real time": f"{rate:.1f}×",
                "Memory": gigabytes(result.peak_bytes),
            },
        )
        peak_bytes = _peak_of_worker(scratch / "worker", uploads[: 2 * len(clips)])
    yield Row("Peak memory of a worker with all four stages", "2.5 GB", gigabytes(peak_bytes))


def fill_bank(bench: Bench, data: Path) -> None:
    """Bank an entry of each kind. The short ingest at the end compiles every network that they need."""
    random, files = Random(0), [_first(bench, "copies/originals"), _first(bench, "sightings/examples")]
    with TemporaryDirectory() as scratch, Library(Settings(data=data), actor="benchmark") as library:
        hashes = Path(scratch, "hashes.txt")
        hashes.write_text("\n".join(random.randbytes(HASH_BYTES).hex() for _ in range(LISTED_HASHES)))
        library.banks.create(BANK, "review")
        video_id = library.ingest(_first(bench, "instances/videos"))[0].video_id
        major = next(each for each in library.show(video_id).objects if each.major)
        added = library.bank_stored(BANK, video_id, object_id=major.object_id)
        library.delete(video_id)
        added += library.bank_files(BANK, [*files, _song(bench)])
        added += library.import_hashes(BANK, hashes)
        added += library.bank_texts(BANK, "example.com")
        added += library.bank_words(BANK, "a gun")
        if errors := [each.error for each in added if each.error]:
            raise ValueError(f"an entry was refused: {errors[0]}")
        library.delete(library.ingest(inputs.two_seconds(bench))[0].video_id)


def _peak_of_worker(folder: Path, uploads: Sequence[Path]) -> int:
    """Run one `resight consume all` on the folder's `data`."""
    with (
        Kafka() as kafka,
        Service(kafka, folder, light=False, base={}, upload_roots=uploads[0].parent.as_uri()) as service,
        watching_memory(service.start().pid) as samples,
    ):
        process(service, uploads)
    return max(samples)


def _song(bench: Bench) -> Path:
    return _first(bench, "sounds/originals")


def _first(bench: Bench, folder: str) -> Path:
    return min((bench.sets / folder).iterdir())
