"""The moderation service's calls about verdicts, decisions, holds and the audit."""

from resight.admin.access import LOOKING, STAFF, Right
from resight.admin.audit import Audit
from resight.api.banks import action_word
from resight.api.guard import Call, Methods
from resight.errors import RequestError
from resight.moderation.banks.service import Banks
from resight.moderation.holds.service import Holds
from resight.moderation.verdicts.cases import View
from resight.moderation.verdicts.service import Verdicts
from resight.storage.stores import Stores
from resight.storage.video_ids import checked_id
from resight.v1 import moderation_service_pb2 as calls
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW

SERVICE = calls.DESCRIPTOR.services_by_name["ModerationService"]

MAX_BATCH = 100
HELD_ENTRIES = 50
"""With the longest texts, so many still fit beside a full page."""

_VIEWS: dict[int, View] = {ACTION_ALLOW: "allow", ACTION_REVIEW: "review", ACTION_BLOCK: "block"}


def methods(stores: Stores, banks: Banks) -> Methods:
    answers = _Answers(stores, banks)
    return {
        "GetVerdict": (LOOKING, answers.get_verdict),
        "BatchGetVerdicts": (LOOKING, answers.batch_get_verdicts),
        "ListVerdicts": (LOOKING, answers.list_verdicts),
        "GetReviewQueue": (Right.MODERATE, answers.get_review_queue),
        "Decide": (Right.MODERATE, answers.decide),
        "PlaceHold": (Right.ADMIN, answers.place_hold),
        "ReleaseHold": (Right.ADMIN, answers.release_hold),
        "ListHolds": (STAFF, answers.list_holds),
        "ListAuditRecords": (STAFF, answers.list_audit_records),
    }


class _Answers:
    def __init__(self, stores: Stores, banks: Banks) -> None:
        self._banks, self._verdicts = banks, Verdicts(stores.catalog)
        self._holds, self._audit = Holds(stores), Audit(stores.catalog)

    def get_verdict(self, request: calls.GetVerdictRequest, _call: Call) -> calls.GetVerdictResponse:
        return calls.GetVerdictResponse(verdict=self._verdicts.get(request.video_id))

    def batch_get_verdicts(
        self, request: calls.BatchGetVerdictsRequest, _call: Call
    ) -> calls.BatchGetVerdictsResponse:
        if len(request.video_ids) > MAX_BATCH:
            raise RequestError(f"a batch holds at most {MAX_BATCH} ids")
        asked = dict.fromkeys(map(checked_id, request.video_ids))
        found = self._verdicts.of_videos(asked)
        for verdict in found.values():
            verdict.ClearField("evidence")
        return calls.BatchGetVerdictsResponse(
            verdicts=[found[each] for each in asked if each in found],
            unknown_video_ids=[each for each in asked if each not in found],
        )

    def list_verdicts(self, request: calls.ListVerdictsRequest, _call: Call) -> calls.ListVerdictsResponse:
        if request.action and request.action not in _VIEWS:
            raise RequestError("an action is allow, review or block")
        view = "decided" if request.decided else _VIEWS.get(request.action)
        page, token = self._verdicts.page(view, request.page_token, request.page_size)
        return calls.ListVerdictsResponse(verdicts=page, next_page_token=token)

    def get_review_queue(
        self, request: calls.GetReviewQueueRequest, _call: Call
    ) -> calls.GetReviewQueueResponse:
        page, token = self._verdicts.page("open", request.page_token, request.page_size)
        held = () if request.page_token else self._banks.held(HELD_ENTRIES)
        return calls.GetReviewQueueResponse(verdicts=page, next_page_token=token, held_entries=held)

    def decide(self, request: calls.DecideRequest, call: Call) -> calls.DecideResponse:
        action = action_word(request.action)
        verdict = self._verdicts.decide(
            request.video_id, action, request.note, request.version, actor=call.actor
        )
        return calls.DecideResponse(verdict=verdict)

    def place_hold(self, request: calls.PlaceHoldRequest, call: Call) -> calls.PlaceHoldResponse:
        return calls.PlaceHoldResponse(
            hold=self._holds.place(request.video_id, request.note, actor=call.actor)
        )

    def release_hold(self, request: calls.ReleaseHoldRequest, call: Call) -> calls.ReleaseHoldResponse:
        self._holds.release(request.video_id, hold_id=request.hold_id, actor=call.actor)
        return calls.ReleaseHoldResponse()

    def list_holds(self, request: calls.ListHoldsRequest, _call: Call) -> calls.ListHoldsResponse:
        page, token = self._holds.page(request.page_token, request.page_size)
        return calls.ListHoldsResponse(holds=page, next_page_token=token)

    def list_audit_records(
        self, request: calls.ListAuditRecordsRequest, _call: Call
    ) -> calls.ListAuditRecordsResponse:
        page, token = self._audit.page(
            subject=request.subject,
            video_id=request.video_id,
            actor=request.actor,
            oldest_first=request.oldest_first,
            page_size=request.page_size,
            page_token=request.page_token,
        )
        return calls.ListAuditRecordsResponse(records=page, next_page_token=token)
