"""Runs a labelled set through an empty library, and gives the figures that its labels allow."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from resight.errors import ResightError
from resight.evaluation import match_scores, search_scores, sound_scores, video_scores
from resight.evaluation.labels import has_examples, read_truth
from resight.evaluation.policy_scores import policy_scores, words_of_policies
from resight.evaluation.scoring import IngestedSet, Progress
from resight.library import Library
from resight.settings import Settings

_SCORERS: dict[frozenset[str], Callable[[IngestedSet], dict[str, float]]] = {
    frozenset({"status"}): video_scores.handling_scores,
    frozenset({"transitions"}): video_scores.shot_scores,
    frozenset({"showings"}): video_scores.link_scores,
    frozenset({"boxes", "major"}): video_scores.subject_scores,
    frozenset({"people"}): video_scores.crowd_scores,
    frozenset({"instance", "category"}): match_scores.instance_scores,
    frozenset({"instance", "boxes"}): match_scores.transplant_scores,
}
"""A scorer runs if every video has the labels that it is listed under."""


def evaluate(
    folder: Path, settings: Settings, progress: Progress = None, descriptions: Mapping[str, str] | None = None
) -> dict[str, float]:
    """The stores named in `settings` are left alone: the set goes into a temporary data folder."""
    with TemporaryDirectory(prefix="resight-") as data, Library(settings.embedded_in(Path(data))) as library:
        return score(library, folder, progress, descriptions)


def score(
    library: Library, folder: Path, progress: Progress = None, descriptions: Mapping[str, str] | None = None
) -> dict[str, float]:
    """Ingest a set into a library that holds nothing else, and give its figures.

    `descriptions` gives the words of its policies, if it has any.
    """
    truth = read_truth(folder)
    if has_examples(truth):
        return search_scores.sighting_scores(library, folder, truth, progress)
    if all("original" in labels for labels in truth.values()):
        if any("original_span" in labels and not labels.get("span") for labels in truth.values()):
            return sound_scores.sound_scores(library, folder, truth, progress)
        return match_scores.copy_scores(library, folder, truth, progress)
    scorers = [
        scorer
        for needs, scorer in _SCORERS.items()
        if all(needs <= labels.keys() for labels in truth.values())
    ]
    if all("shows" in labels for labels in truth.values()):
        scorers.append(partial(policy_scores, words=words_of_policies(truth, descriptions or {})))
    if not scorers:
        raise ResightError(
            f"{folder / 'truth.json'} has no labels that all its videos share and resight knows"
        )
    outcomes = library.ingest([folder / name for name in truth], progress=progress)
    run = IngestedSet(
        library, {one.video_id: labels for one, labels in zip(outcomes, truth.values(), strict=True)}
    )
    return {name: figure for scorer in scorers for name, figure in scorer(run).items()}
