"""Scores related videos by whether they show the same activity."""

from collections import Counter
from statistics import fmean

from resight.evaluation.scoring import IngestedSet
from resight.matches.related import MAX_TOP

ACTION = "action"
"""In this category, an instance is named by its activity, an underscore and whatever tells the person."""
_FIRST = 5


def related_scores(run: IngestedSet) -> dict[str, float]:
    """Give the share of an action clip's first five related videos of other people with its activity."""
    instances = {video_id: labels["instance"] for video_id, labels in run.truth.items()}
    activities = {
        video_id: instances[video_id].partition("_")[0]
        for video_id, labels in run.truth.items()
        if labels["category"] == ACTION
    }
    sizes, shares = Counter(instances.values()), []
    for video_id, activity in activities.items():
        found = run.library.related(video_id, min(_FIRST + sizes[instances[video_id]], MAX_TOP)).related
        others = [each.video_id for each in found if instances[each.video_id] != instances[video_id]]
        shares.append(sum(activities.get(other) == activity for other in others[:_FIRST]) / _FIRST)
    return {"related_same_action": fmean(shares)} if shares else {}
