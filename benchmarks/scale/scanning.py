"""How much faster all the cores scan earlier uploads for a new entry than one does."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Bench, Row
from benchmarks.scale.filling import cached
from benchmarks.scale.footage import analyse
from benchmarks.scale.serving import seconds_of
from resight import Library, Settings

VIDEOS = 24


def rows(bench: Bench) -> Iterator[Row]:
    paths = sorted((bench.sets / "sightings").glob("videos/*"))[: 3 if bench.trial else VIDEOS]
    fill = partial(analyse, {path.name: path for path in paths}, ())
    library = cached(bench.cache / f"scale/scanned-{len(paths)}", fill).data
    cores = Settings().inference.cores
    _, one_s, all_s = (_scan_s(library, each) for each in (cores, 1, cores))  # the first loads the networks
    yield Row(
        f"Reading the text of {len(paths)} earlier uploads on {cores} cores, against one",
        "",
        {"Ratio": f"{one_s / all_s:.2f}×", "One core": f"{one_s:.1f} s", "All cores": f"{all_s:.1f} s"},
    )


def _scan_s(library: Path, cores: int) -> float:
    with TemporaryDirectory() as scratch:
        data = shutil.copytree(library, Path(scratch, "data"), symlinks=True)
        with Library(Settings(inference={"cores": cores}).embedded_in(data), actor="benchmark") as opened:
            bank = opened.banks.create("texts").name
            return seconds_of(lambda: (opened.bank_texts(bank, ["example.com"]), opened.banks.settle()))
