"""Makes a model folder from a labelled set."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from resight.errors import ResightError
from resight.evaluation.scoring import Progress
from resight.models.arrays import Array
from resight.models.heads import FILE, Heads
from resight.settings import TRAINED_SETTINGS, Settings
from resight.settings.vision import CpsnSettings
from resight.training.calibration import calibrate, figures
from resight.training.examples import PAPERS_CPSN, Subject, TrainingExample, read_examples
from resight.training.fitting import Samples, Similarity, fit_heads, headwise, pointwise
from resight.vision.tracking import cpsn

FEWEST_IDENTITIES = 8
_MOST_CPSN_VIEWS = 200


def _parts(subject: Subject) -> Array:
    return np.array([view.parts[:2] for view in subject.appearance.views])[:, :, None]


def _stripes(subject: Subject) -> Sequence[Array]:
    return [view.stripes[:, None] for view in subject.appearance.views if view.stripes is not None]


_HEADS: dict[str, tuple[Callable[[Subject], Any], Similarity]] = {
    "parts": (_parts, headwise),
    "stripes": (_stripes, headwise),
    "stages": (lambda subject: subject.cpsn_cells, pointwise),
}


@dataclass(frozen=True)
class TrainingReport:
    """The figures are measured on identities that neither the heads nor the calibration have seen."""

    before: dict[str, float]
    after: dict[str, float]
    heads: list[str]
    """These heads were kept, because they did better than none."""
    held_out_videos: int


def train(folder: Path, output: Path, settings: Settings, progress: Progress = None) -> TrainingReport:
    if settings.trained:
        raise ResightError("training starts from the pretrained networks: leave the setting `trained` out")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ResightError(f"{output} is in use: stored vectors may rest on it, so name a new folder")
    return train_on(read_examples(folder, settings, progress), output, settings)


def train_on(examples: Sequence[TrainingExample], output: Path, settings: Settings) -> TrainingReport:
    """Fit the heads and the calibration, write them to `output`, and measure them on held-out instances."""
    taught, checked, held_out = _split(examples, settings.training.seed)

    heads = {}
    for name, (features_of, similarity) in _HEADS.items():
        samples = _samples(taught, features_of), _samples(checked, features_of)
        if (matrices := fit_heads(*samples, similarity, settings.training)) is not None:
            heads[name] = matrices
    scoring = calibrate(checked, heads, settings)

    reid = settings.reid.model_dump(mode="json", include={"model", "side", "looks"})
    reid |= {"scoring": scoring.model_dump(mode="json"), "heads_id": _identity(heads)}
    tracking = _tracking(checked, heads, settings) if "stages" in heads else {}
    output.mkdir(parents=True, exist_ok=True)
    np.savez(output / FILE, allow_pickle=False, **heads)
    (output / TRAINED_SETTINGS).write_text(json.dumps({"reid": reid, **tracking}, indent=2))
    return TrainingReport(
        before=figures(held_out, {}, settings.reid.scoring, settings)
        | _cpsn_rank(held_out, {}, CpsnSettings()),
        after=figures(held_out, heads, scoring, settings)
        | _cpsn_rank(held_out, heads, PAPERS_CPSN if tracking else CpsnSettings()),
        heads=list(heads),
        held_out_videos=len(held_out),
    )


def _split(examples: Sequence[TrainingExample], seed: int) -> list[list[TrainingExample]]:
    """Half of the identities teach, a quarter choose when to stop and calibrate, and a quarter judge."""
    names, counts = np.unique([example.instance for example in examples], return_counts=True)
    if (counts > 1).sum() < FEWEST_IDENTITIES:
        raise ResightError(
            f"training needs {FEWEST_IDENTITIES} instances with two usable videos, not {(counts > 1).sum()}"
        )
    shuffled = np.lexsort((np.random.default_rng(seed).random(len(names)), counts == 1))
    shares = {name: (0, 0, 1, 2)[place % 4] for place, name in enumerate(names[shuffled])}
    return [[example for example in examples if shares[example.instance] == share] for share in range(3)]


def _samples(examples: Sequence[TrainingExample], features_of: Callable[[Subject], Any]) -> Samples:
    rows = [(features, example.instance) for example in examples for features in features_of(example.subject)]
    return Samples(np.array([features for features, _ in rows]), np.array([instance for _, instance in rows]))


def _identity(heads: Heads) -> str:
    """Hash the heads that change stored vectors, and no others."""
    stored = b"".join(heads[name].tobytes() for name in ("parts", "stripes") if name in heads)
    return hashlib.sha256(stored).hexdigest()[:16] if stored else ""


def _cpsn_similarities(examples: Sequence[TrainingExample], heads: Heads, settings: CpsnSettings) -> Array:
    cells = np.array([example.subject.cpsn_cells[0] for example in examples[:_MOST_CPSN_VIEWS]])
    cells = cpsn.projected(cells[:, : len(settings.stages)], heads)
    return np.array([cpsn.similarity(cells, one[None], settings) for one in cells])


def _cpsn_rank(examples: Sequence[TrainingExample], heads: Heads, settings: CpsnSettings) -> dict[str, float]:
    similarities = _cpsn_similarities(examples, heads, settings)
    np.fill_diagonal(similarities, -np.inf)
    instances = np.array([example.instance for example in examples[: len(similarities)]])
    return {"cpsn_rank_1": float((instances[similarities.argmax(1)] == instances).mean())}


def _tracking(examples: Sequence[TrainingExample], heads: Heads, settings: Settings) -> dict[str, Any]:
    """Carry the tracker's thresholds to the scale of the trained similarity by a straight line."""
    old = _cpsn_similarities(examples, {}, CpsnSettings()).ravel()
    new = _cpsn_similarities(examples, heads, PAPERS_CPSN).ravel()
    gain, tracking = float(new.std() / old.std()), settings.tracking

    def carried(similarity: float) -> float:
        return float(new.mean() + gain * (similarity - old.mean()))

    appearance = PAPERS_CPSN.model_dump(mode="json", include={"stages", "cross_layer"})
    appearance |= {"neutral": carried(tracking.cpsn.neutral), "weight": tracking.cpsn.weight / gain}
    stitch = {
        "neutral_appearance": carried(tracking.stitch.neutral_appearance),
        "appearance_weight": tracking.stitch.appearance_weight / gain,
    }
    return {
        "detection": {"model": settings.detection.model},
        "tracking": {"cpsn": appearance, "stitch": stitch},
    }
