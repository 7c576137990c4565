"""Whether text entries find what they should, and what reading adds to an ingest."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.banks import text_clips
from benchmarks.measuring import RESIGHT, Bench, Row, measure
from resight import Library, Settings
from resight.v1.moderation_pb2 import ACTION_BLOCK

SEEDS = range(1000, 1180)
"""The thresholds were chosen on other seeds, from 0 to 134."""
FOOTAGE = ("copies/originals", "subjects/videos", "speed/videos")
RUNS = 3


def rows(bench: Bench) -> Iterator[Row]:
    yield from accuracy(bench)
    yield from cost(bench)


def accuracy(bench: Bench) -> Iterator[Row]:
    """All the entries are banked together, so each clip can also be flagged falsely by any other's."""
    cases = list(text_clips.cases(SEEDS[:: 40 if bench.trial else 1]))
    footage = [path for folder in FOOTAGE for path in sorted((bench.sets / folder).glob("*.mp4"))]
    clips = {
        case: inputs.encoded(
            bench,
            f"text-{case.seed}",
            lambda case=case: text_clips.pictures(case, Random(case.seed + 1).choice(footage)),
            text_clips.FPS,
        )
        for case in cases
    }
    with TemporaryDirectory() as data, Library(Settings(data=Path(data)), actor="benchmark") as library:
        library.banks.create("texts", "block")
        additions = library.bank_texts("texts", [case.entry for case in cases])
        entry_ids = {each.source: each.entry.entry_id for each in additions}
        library.ingest(clips.values())
        actions = {
            (case, evidence.entry_id): evidence.action
            for case, clip in clips.items()
            for evidence in library.verdicts.get(library.id_of(str(clip))).evidence
        }
    true = {(case, entry_ids[case.meant]) for case in cases if case.meant in entry_ids}
    blocked = {pair for pair, action in actions.items() if action == ACTION_BLOCK}
    for name, flagged, goals in ("Flags", actions.keys(), ("0.95", "0.99")), ("Blocks", blocked, ("", "")):
        found = len(true & flagged)
        yield Row(f"{name}: recall, of {len(true)}", goals[0], f"{found / len(true):.3f}")
        yield Row(f"{name}: precision", goals[1], f"{found / max(len(flagged), 1):.3f}")


def cost(bench: Bench) -> Iterator[Row]:
    """Whole commands on the `speed` clips, with and without an entry by turns. The first pair warms up."""
    folder = inputs.repeated(bench, 1)

    def ingest_s(*texts: str) -> float:
        with TemporaryDirectory() as data:
            with Library(Settings(data=Path(data)), actor="benchmark") as library:
                library.bank_texts(library.banks.create("texts", "block").name, texts)
            return measure([*RESIGHT, "ingest", folder, "--data", data]).wall_s

    ratios = [ingest_s("example.com") / ingest_s() for _ in range(2 if bench.trial else 1 + RUNS)]
    yield Row("Added time of an ingest", "30%", f"{median(ratios[1:]) - 1:.0%}")
