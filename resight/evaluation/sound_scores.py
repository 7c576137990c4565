"""Scores the sound signal: it banks the originals, and compares each upload's evidence with its label."""

from collections import defaultdict
from pathlib import Path

from resight.errors import ResightError
from resight.evaluation.labels import Truth
from resight.evaluation.match_scores import edit_scores, hull_iou
from resight.evaluation.scoring import Progress
from resight.library import Library
from resight.moderation.texts import Label
from resight.videos.admission import SOUND_SUFFIXES, VIDEO_SUFFIXES, discover

BANK = "sounds"


def sound_scores(library: Library, folder: Path, truth: Truth, progress: Progress) -> dict[str, float]:
    """All evidence counts as found, so no threshold is chosen afterwards."""
    names = _bank_originals(library, folder, truth)
    outcomes = library.ingest([folder / name for name in truth], progress=progress)
    by_edit, ious, pairs = defaultdict[str, list[bool]](list), list[float](), 0
    for outcome, labels in zip(outcomes, truth.values(), strict=True):
        found = {names[each.entry_id]: each for each in library.verdicts.get(outcome.video_id).evidence}
        pairs += len(found)
        if original := labels["original"]:
            by_edit[labels["edit"]].append(original in found)
            if original in found:
                in_original = [(each.other_start_s, each.other_end_s) for each in found[original].segments]
                ious.append(hull_iou(in_original, *labels["original_span"]))
    return edit_scores(by_edit, ious, pairs)


def _bank_originals(library: Library, folder: Path, truth: Truth) -> dict[str, str]:
    """Bank all in `originals/`, and any other that a label names. Return each entry's name in the labels."""
    paths = {folder / labels["original"] for labels in truth.values() if labels["original"]}
    if (folder / "originals").is_dir():
        paths.update(discover([folder / "originals"], SOUND_SUFFIXES | VIDEO_SUFFIXES).paths)
    library.banks.create(BANK)
    names = {}
    for addition in library.bank_files(BANK, sorted(paths), Label(confirmed=True), sound=True):
        if addition.error:
            raise ResightError(f"{addition.source} cannot be banked: {addition.error}")
        names[addition.entry.entry_id] = Path(addition.source).relative_to(folder).as_posix()
    return names
