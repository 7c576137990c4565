"""Scores resight with each part of the method switched, on labelled sets and on degraded copies of one.

    python -m benchmarks.ablation tracking|matching SETS [VARIANT...]

SETS is the folder that holds the sets. Prints a Markdown table.
"""

import hashlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import cv2
import numpy as np

from resight import Library
from resight.evaluation.labels import read_truth
from resight.evaluation.sets import score
from resight.models.arrays import Picture
from resight.settings import load_settings
from tests.clips import write_video

MAPS = ("local_semantic", "local_location", "global_semantic")
KINDS = ("person", "animal", "thing", "scene")

TRACKING: dict[str, dict[str, Any]] = {
    "default": {},
    "TIFN": {"detection": {"tifn": dict.fromkeys(MAPS, True)}},
    **{f"TIFN without {off}": {"detection": {"tifn": {one: one != off for one in MAPS}}} for off in MAPS},
    "without CPSN": {"tracking": {"cpsn": {"enabled": False}}},
    "without the query-set update": {"reid": {"grouping": {"update_query_set": False}}},
}
MATCHING: dict[str, dict[str, Any]] = {
    "default": {},
    "ResNet-50 means": {
        "reid": {
            "model": "timm/resnet50.a1_in1k",
            "looks": {"margin": 0, "points": 0},
            "views": {"per_object": 1},
            "scoring": {"stripe_weight": 0, "background": 0}
            | {kind: {"weights": (1, 0, 0)} for kind in KINDS},
        }
    },
    "without the foreground": {"reid": {"looks": {"margin": 0}}},
    "without colours": {"reid": {"scoring": {kind: {"weights": (1, 1, 0)} for kind in KINDS}}},
    "without stripes and heads": {"reid": {"scoring": {"stripe_weight": 0}}},
    "without further views": {"reid": {"views": {"per_object": 1}}},
    "without geometry": {"reid": {"scoring": {"verified": 0}}},
    "without local scaling": {"reid": {"scoring": {"background": 0}}},
}


def blurred(picture: Picture, time_s: float) -> Picture:
    """Motion blur that comes and goes, up to a twentieth of the width."""
    return cv2.blur(picture, (1 + round(picture.shape[1] / 20 * np.sin(2.5 * time_s) ** 2), 3))


def filtered(picture: Picture, time_s: float) -> Picture:
    """A short-video effect: hues that turn, and light that pulses."""
    hsv = cv2.cvtColor(picture, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(round(40 * time_s) % 256)
    pulse = np.sin(4 * time_s) ** 2
    return cv2.convertScaleAbs(
        cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), alpha=1 - pulse / 2, beta=90 * pulse
    )


def degrade(source: Path, scratch: Path, effect: Callable[[Picture, float], Picture]) -> Path:
    target = scratch / effect.__name__
    for name in read_truth(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(source / name)) as container:
            frames = container.decode(video=0)
            pictures = (effect(frame.to_ndarray(format="rgb24"), frame.time) for frame in frames)
            write_video(target / name, pictures, container.streams.video[0].average_rate)
    shutil.copyfile(source / "truth.json", target / "truth.json")
    return target


def figures_of(folder: Path, overrides: dict[str, Any], scratch: Path) -> dict[str, float]:
    """Variants that differ only in scoring share one ingest."""
    settings = load_settings(**overrides)
    analysis = f"{folder} {settings.model_dump(exclude={'reid': {'scoring'}})}"
    with Library(settings.embedded_in(scratch / hashlib.sha256(analysis.encode()).hexdigest())) as library:
        return score(library, folder)


def print_table(columns: dict[Path, list[str]], variants: dict[str, dict[str, Any]], scratch: Path) -> None:
    headings = [f"`{path.name}` {figure}" for path, figures in columns.items() for figure in figures]
    print("| Variant |", *(f"{heading} |" for heading in headings))
    print("|---" * (len(headings) + 1) + "|")
    for name, overrides in variants.items():
        results = {path: figures_of(path, overrides, scratch) for path in columns}
        cells = (f"{results[path][figure]:.3f} |" for path, figures in columns.items() for figure in figures)
        print(f"| {name} |", *cells, flush=True)


def main(topic: str, sets: Path, chosen: list[str]) -> None:
    variants = {"tracking": TRACKING, "matching": MATCHING}[topic]
    with TemporaryDirectory() as scratch:
        if topic == "tracking":
            degraded = [degrade(sets / "subjects", Path(scratch), effect) for effect in (blurred, filtered)]
            columns = {path: ["mean_iou"] for path in [sets / "subjects", *degraded]}
            columns |= {sets / "crowds": ["hota"], sets / "montages": ["link_f1"]}
        else:
            categories = sorted({labels["category"] for labels in read_truth(sets / "instances").values()})
            figures = ["rank_1", "confident_precision", "confident_recall"]
            columns = {sets / "instances": figures + [f"rank_1_{category}" for category in categories]}
            columns[sets / "transplants"] = ["rank_1", "clean"]
        print_table(columns, {name: variants[name] for name in chosen or variants}, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
