"""The moderation service: the right that each call needs, and the code that answers it."""

from collections.abc import Iterator

from resight import paging
from resight.admin.access import LOOKING, POLICY, STAFF, Right
from resight.api import hash_lists
from resight.api.handlers import Call, Methods, Streams
from resight.api.search import box_in
from resight.errors import RequestError
from resight.identifiers import checked_id
from resight.moderation.texts import ACTIONS, Change, Filter, Label, Order, View
from resight.services import Services
from resight.submissions.service import received
from resight.v1 import moderation_service_pb2 as calls
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_REVIEW

_CHANGES: dict[int, Change] = {
    calls.ENTRY_CHANGE_ENABLE: "enable",
    calls.ENTRY_CHANGE_DISABLE: "disable",
    calls.ENTRY_CHANGE_CONFIRM: "confirm",
    calls.ENTRY_CHANGE_REMOVE: "remove",
}
_ORDERS: dict[int, Order] = {
    calls.ENTRY_ORDER_UNSPECIFIED: "id",
    calls.ENTRY_ORDER_NEWEST: "newest",
    calls.ENTRY_ORDER_NAME: "name",
}
SERVICE = calls.DESCRIPTOR.services_by_name["ModerationService"]
MAX_BATCH = 100
MAX_SUSPENDED = 50
"""Even with the longest texts, this many suspended entries fit beside a full page."""
_VIEWS: dict[int, View] = {ACTION_ALLOW: "allow", ACTION_REVIEW: "review", ACTION_BLOCK: "block"}


def methods(services: Services, streams: Streams) -> Methods:
    banks, verdicts = _BankCalls(services), _VerdictCalls(services)
    return {
        "CreateBank": (POLICY, banks.create_bank),
        "UpdateBank": (POLICY, banks.update_bank),
        "RemoveBank": (POLICY, banks.remove_bank),
        "ListBanks": (STAFF, banks.list_banks),
        "AddEntry": (STAFF, banks.add_entry),
        "StreamEntry": (STAFF, streams.taken_by(banks.stream_entry)),
        "GetEntry": (STAFF, banks.get_entry),
        "ListEntries": (STAFF, banks.list_entries),
        "ChangeEntries": (STAFF, banks.change_entries),
        **hash_lists.methods(services, streams),
        "GetVerdict": (LOOKING, verdicts.get_verdict),
        "BatchGetVerdicts": (LOOKING, verdicts.batch_get_verdicts),
        "ListVerdicts": (LOOKING, verdicts.list_verdicts),
        "GetReviewQueue": (Right.MODERATE, verdicts.get_review_queue),
        "Decide": (Right.MODERATE, verdicts.decide),
        "ReportVideo": (Right.MODERATE, verdicts.report_video),
        "PlaceHold": (Right.ADMIN, verdicts.place_hold),
        "ReleaseHold": (Right.ADMIN, verdicts.release_hold),
        "ListHolds": (STAFF, verdicts.list_holds),
        "ListAuditRecords": (STAFF, verdicts.list_audit_records),
    }


class _BankCalls:
    def __init__(self, services: Services) -> None:
        self._settings, self._banks = services.settings, services.banks

    def create_bank(self, request: calls.CreateBankRequest, call: Call) -> calls.CreateBankResponse:
        action = _action_word(request.action or ACTION_REVIEW)
        return calls.CreateBankResponse(
            bank=self._banks.create(request.name, action, trial=request.trial, actor=call.actor)
        )

    def update_bank(self, request: calls.UpdateBankRequest, call: Call) -> calls.UpdateBankResponse:
        action = _action_word(request.action) if request.action else None
        trial = request.trial if request.HasField("trial") else None
        return calls.UpdateBankResponse(
            bank=self._banks.update(request.name, action, trial, request.version, actor=call.actor)
        )

    def remove_bank(self, request: calls.RemoveBankRequest, call: Call) -> calls.RemoveBankResponse:
        self._banks.remove(request.name, actor=call.actor)
        return calls.RemoveBankResponse()

    def list_banks(self, request: calls.ListBanksRequest, _call: Call) -> calls.ListBanksResponse:
        in_order = sorted(self._banks.listed(), key=lambda bank: bank.name)
        page, token = paging.by_key(
            lambda after, limit: [bank for bank in in_order if bank.name > after][:limit],
            lambda bank: bank.name,
            request.page_size,
            request.page_token,
        )
        return calls.ListBanksResponse(banks=page, next_page_token=token)

    def add_entry(self, request: calls.AddEntryRequest, call: Call) -> calls.AddEntryResponse:
        add, bank, actor = self._banks.add, request.bank, call.actor
        label, box = _label(request.label), box_in(request)
        match request.WhichOneof("example"):
            case "picture":
                entry = add.picture(bank, request.picture, label, box, actor=actor)
            case "moment":
                entry = add.moment(
                    bank, request.moment.video_id, request.moment.time_s, label, box, actor=actor
                )
            case "video_id" if not box:
                entry = add.video(bank, request.video_id, label, actor=actor)
            case "sound_of_video_id" if not box:
                entry = add.sound(bank, request.sound_of_video_id, label, actor=actor)
            case "object" if not box:
                entry = add.object(
                    bank, request.object.video_id, request.object.object_id, label, actor=actor
                )
            case "text" if not box:
                entry = add.text(bank, request.text, label, actor=actor)
            case "words" if not box:
                entry = add.description(bank, request.words, label, actor=actor)
            case "classifier" if not box:
                call.caller.require(POLICY, "a classifier")
                entry = add.classifier(bank, request.classifier, label, actor=actor)
            case _:
                raise RequestError(
                    "give a picture or a moment, with or without a box, or a video, an object, "
                    "a text, words or a classifier"
                )
        return calls.AddEntryResponse(entry=entry)

    def stream_entry(
        self, first: calls.StreamEntryRequest, chunks: Iterator[bytes], call: Call
    ) -> calls.StreamEntryResponse:
        bank = self._banks.get(first.bank)  # before the bytes
        first.label.name = first.label.name or "streamed file"
        with received(chunks, first.size_bytes, self._settings) as file:
            entry = self._banks.add.file(
                bank.name, file, _label(first.label), box_in(first), sound=first.sound, actor=call.actor
            )
        return calls.StreamEntryResponse(entry=entry)

    def get_entry(self, request: calls.GetEntryRequest, _call: Call) -> calls.GetEntryResponse:
        return calls.GetEntryResponse(entry=self._banks.entry(request.entry_id))

    def list_entries(self, request: calls.ListEntriesRequest, _call: Call) -> calls.ListEntriesResponse:
        if request.order not in _ORDERS:
            raise RequestError("entries are in order of id or name, or newest first")
        page, token = self._banks.page(
            request.bank, _ORDERS[request.order], request.containing, request.page_token, request.page_size
        )
        return calls.ListEntriesResponse(entries=page, next_page_token=token)

    def change_entries(self, request: calls.ChangeEntriesRequest, call: Call) -> calls.ChangeEntriesResponse:
        if request.change not in _CHANGES:
            raise RequestError("give a change: enable, disable, confirm or remove")
        if not 0 < len(request.entries) <= paging.MAX_SIZE:
            raise RequestError(f"name from 1 to {paging.MAX_SIZE:,} entries")
        change, named = _CHANGES[request.change], self._banks.find(request.bank, *request.entries)
        changed = self._banks.change(
            change, request.bank, named, note=request.note, if_held=request.if_held, actor=call.actor
        )
        return calls.ChangeEntriesResponse(entry_ids=changed)


class _VerdictCalls:
    def __init__(self, services: Services) -> None:
        self._banks, self._verdicts = services.banks, services.verdicts
        self._holds, self._audit = services.holds, services.audit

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
        only = Filter(request.bank, request.uploader_id)
        page, token = self._verdicts.page(view, request.page_token, request.page_size, only)
        return calls.ListVerdictsResponse(verdicts=page, next_page_token=token)

    def get_review_queue(
        self, request: calls.GetReviewQueueRequest, _call: Call
    ) -> calls.GetReviewQueueResponse:
        only = Filter(request.bank, request.uploader_id, request.reviewer)
        page, token = self._verdicts.page("open", request.page_token, request.page_size, only)
        suspended = () if request.page_token else self._banks.held(MAX_SUSPENDED, only)
        return calls.GetReviewQueueResponse(verdicts=page, next_page_token=token, held_entries=suspended)

    def decide(self, request: calls.DecideRequest, call: Call) -> calls.DecideResponse:
        action = _action_word(request.action)
        verdict = self._verdicts.decide(
            request.video_id, action, request.note, request.version, actor=call.actor
        )
        return calls.DecideResponse(verdict=verdict)

    def report_video(self, request: calls.ReportVideoRequest, call: Call) -> calls.ReportVideoResponse:
        self._verdicts.file_report(request.video_id, request.report, actor=call.actor)
        return calls.ReportVideoResponse(verdict=self._verdicts.get(request.video_id))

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


def _action_word(number: int) -> str:
    """Return an empty word for a number that is no action, which the services then refuse."""
    return next((word for word, action in ACTIONS.items() if action == number), "")


def _label(said: calls.EntryLabel) -> Label:
    return Label(reason=said.reason, external_id=said.external_id, name=said.name, confirmed=said.confirmed)
