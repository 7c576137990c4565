"""Says in words why a video's action changed, for the audit. Nothing here touches a store."""

from collections.abc import Iterator

from resight.moderation.policy import counts
from resight.v1.moderation_pb2 import ACTION_BLOCK, ACTION_REVIEW, Evidence, Verdict

MAX_CAUSES = 5


def explain(before: Verdict, after: Verdict) -> dict[str, str]:
    """The details of an audit record: the cause, and the ids of the entries that brought the change about."""
    changes = list(_changed_evidence(before, after))[:MAX_CAUSES]
    if changes:
        causes = dict.fromkeys(cause for _, cause in changes)
        return {"cause": "; ".join(causes), "entries": " ".join(entry_id for entry_id, _ in changes)}
    if after.decided_by:
        return {"cause": f"{after.decided_by} had decided on these bytes"}
    if after.action == ACTION_REVIEW:
        return {"cause": f"it was not fully examined: {after.error}"}
    return {"cause": "no match counts" if after.evidence else "no bank matched"}


def _changed_evidence(before: Verdict, after: Verdict) -> Iterator[tuple[str, str]]:
    """Only the evidence that calls for the severer of the two actions can have made the difference."""
    rose = after.action > before.action
    severer, milder = (after, before) if rose else (before, after)
    others = {each.entry_id: each for each in milder.evidence}
    for each in severer.evidence:
        if counts(each) and each.action == severer.action:
            other = others.get(each.entry_id)
            yield each.entry_id, _difference(other, each) if rose else _difference(each, other)


def _difference(old: Evidence | None, new: Evidence | None) -> str:
    either = new or old
    assert either, "evidence is in one of the two verdicts"
    entry = f"{either.entry_name} in the bank {either.bank}"
    if old is None:
        return f"it matched {entry}"
    if new is None:
        return f"{entry} was disabled or removed"
    if old.trial != new.trial:
        return f"the trial of the bank {new.bank} {'began' if new.trial else 'ended'}"
    if old.excused != new.excused:
        return f"an allow bank {'now' if new.excused else 'no longer'} excuses its match with {entry}"
    if old.held and not new.held:
        return f"{entry} was confirmed after a flood"
    if (old.likeness, old.inconclusive) != (new.likeness, new.inconclusive):
        return f"stronger evidence was found of {entry}"
    return f"the bank {new.bank} now calls for {'a block' if new.action == ACTION_BLOCK else 'review'}"
