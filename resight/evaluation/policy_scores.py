"""Scores descriptions in words: their searches, their flags, and what ten decisions teach them."""

from collections.abc import Mapping
from statistics import fmean

from resight.errors import ResightError
from resight.evaluation.labels import Truth
from resight.evaluation.scoring import IngestedSet, share
from resight.library import Library
from resight.moderation.texts import Label
from resight.search.searcher import MAX_TOP

BANK = "policies"
DECISIONS = 10


def words_of_policies(truth: Truth, descriptions: Mapping[str, str]) -> dict[str, str]:
    """Describe each policy of a set, by default by its name."""
    policies = sorted({labels["shows"] for labels in truth.values()} - {None})
    if unknown := sorted(descriptions.keys() - policies):
        raise ResightError(f"the set has no policy named {unknown[0]}, but has {', '.join(policies)}")
    return {policy: descriptions.get(policy, policy) for policy in policies}


def policy_scores(run: IngestedSet, words: Mapping[str, str]) -> dict[str, float]:
    """Judge each policy on its videos, its look-alikes and the ordinary videos, which are neither of any."""
    library, truth, policies = run.library, run.truth, list(words)
    ordinary = {video for video, labels in truth.items() if not (labels["shows"] or labels.get("resembles"))}
    showing = {policy: {video for video in truth if truth[video]["shows"] == policy} for policy in policies}
    judged = {
        policy: showing[policy]
        | ordinary
        | {video for video in truth if truth[video].get("resembles") == policy}
        for policy in policies
    }
    precisions = {
        f"{policy}_ap": _average_precision(_ranking(library, words[policy], judged[policy]), showing[policy])
        for policy in policies
    }
    figures = {"mean_ap": fmean(precisions.values())} | precisions if policies else {}
    if captions := {video: truth[video]["caption"] for video in ordinary if truth[video].get("caption")}:
        firsts = (_ranking(library, caption, ordinary)[:1] == [video] for video, caption in captions.items())
        figures["caption_rank_1"] = fmean(firsts)

    library.banks.create(BANK)
    entry_ids = {
        policy: library.banks.add.description(BANK, words[policy], Label(external_id=policy)).entry_id
        for policy in policies
    }

    def flags() -> dict[str, set[str]]:
        library.banks.settle()
        matched = {
            policy: library.banks.matched_videos(entry_ids[policy], limit=len(truth)) for policy in policies
        }
        return {policy: judged[policy].intersection(matched[policy]) for policy in policies}

    before = flags()
    right = sum(len(before[policy] & showing[policy]) for policy in policies)
    figures["flag_recall"] = share(right, sum(map(len, showing.values())))
    figures["flag_precision"] = share(right, sum(map(len, before.values())))
    figures["ordinary_flagged"] = len(ordinary & set[str]().union(*before.values())) / max(len(ordinary), 1)

    decided: set[str] = set()
    for policy in policies:
        for video in sorted(before[policy] - decided)[:DECISIONS]:
            library.verdicts.decide(video, "block" if video in showing[policy] else "allow")
            decided.add(video)
    for name, flagged in ("errors_before_learning", before), ("errors_after_learning", flags()):
        figures[name] = sum(len((flagged[policy] ^ showing[policy]) - decided) for policy in policies)
    return figures


def _ranking(library: Library, words: str, among: set[str]) -> list[str]:
    return [hit.video_id for hit in library.search_words(words, top=MAX_TOP).hits if hit.video_id in among]


def _average_precision(ranking: list[str], true: set[str]) -> float:
    ranks = [rank for rank, video in enumerate(ranking, start=1) if video in true]
    return sum(found / rank for found, rank in enumerate(ranks, start=1)) / len(true)
