"""The moderation service's calls about banks and their entries."""

from collections.abc import Iterator

from resight import paging
from resight.admin.access import POLICY, STAFF
from resight.api.guard import Call, Methods
from resight.api.search import box_in
from resight.api.streams import Streams
from resight.errors import RequestError
from resight.moderation.banks.entries import Order
from resight.moderation.banks.entry_changes import Change
from resight.moderation.banks.new_entries import Label
from resight.moderation.banks.service import Banks
from resight.moderation.texts import ACTIONS
from resight.settings import Settings
from resight.submissions.service import received
from resight.v1 import moderation_service_pb2 as calls
from resight.v1.moderation_pb2 import ACTION_REVIEW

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


def methods(settings: Settings, banks: Banks, streams: Streams) -> Methods:
    answers = _Answers(settings, banks)
    return {
        "CreateBank": (POLICY, answers.create_bank),
        "UpdateBank": (POLICY, answers.update_bank),
        "RemoveBank": (POLICY, answers.remove_bank),
        "ListBanks": (STAFF, answers.list_banks),
        "AddEntry": (STAFF, answers.add_entry),
        "StreamEntry": (STAFF, streams.taken_by(answers.stream_entry)),
        "GetEntry": (STAFF, answers.get_entry),
        "ListEntries": (STAFF, answers.list_entries),
        "ChangeEntries": (STAFF, answers.change_entries),
    }


class _Answers:
    def __init__(self, settings: Settings, banks: Banks) -> None:
        self._settings, self._banks = settings, banks

    def create_bank(self, request: calls.CreateBankRequest, call: Call) -> calls.CreateBankResponse:
        action = action_word(request.action or ACTION_REVIEW)
        return calls.CreateBankResponse(
            bank=self._banks.create(request.name, action, trial=request.trial, actor=call.actor)
        )

    def update_bank(self, request: calls.UpdateBankRequest, call: Call) -> calls.UpdateBankResponse:
        action = action_word(request.action) if request.action else None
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
            case "object" if not box:
                entry = add.object(
                    bank, request.object.video_id, request.object.object_id, label, actor=actor
                )
            case _:
                raise RequestError(
                    "give a picture or a moment, with or without a box, or a video or an object"
                )
        return calls.AddEntryResponse(entry=entry)

    def stream_entry(
        self, first: calls.StreamEntryRequest, chunks: Iterator[bytes], call: Call
    ) -> calls.StreamEntryResponse:
        bank = self._banks.get(first.bank)  # before the bytes
        first.label.name = first.label.name or "streamed file"
        with received(chunks, first.size_bytes, self._settings) as file:
            entry = self._banks.add.file(
                bank.name, file, _label(first.label), box_in(first), actor=call.actor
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


def action_word(number: int) -> str:
    """Empty for a number that is no action, which the services refuse."""
    return next((word for word, action in ACTIONS.items() if action == number), "")


def _label(said: calls.EntryLabel) -> Label:
    return Label(reason=said.reason, external_id=said.external_id, name=said.name, confirmed=said.confirmed)
