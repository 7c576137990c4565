"""The moderation service's calls about lists of hashes."""

from collections.abc import Iterator

from resight.admin.access import STAFF
from resight.api.handlers import Call, Methods, Streams
from resight.errors import RequestError
from resight.moderation.texts import Label
from resight.services import Services
from resight.submissions.service import received
from resight.v1 import hash_list_pb2 as calls


def methods(services: Services, streams: Streams) -> Methods:
    banks = services.banks

    def import_hashes(
        first: calls.ImportHashesRequest, chunks: Iterator[bytes], call: Call
    ) -> calls.ImportHashesResponse:
        bank = banks.get(first.bank).name  # before the bytes
        label = Label(first.reason, first.external_id, confirmed=first.confirmed)
        with received(chunks, first.size_bytes, services.settings) as path:
            files = [(first.name or "streamed list", path)]
            [addition] = banks.hash_lists.import_files(
                bank, files, label, prune=first.prune, actor=call.actor
            )
        if addition.error:
            raise RequestError(addition.error)
        return calls.ImportHashesResponse(hashes=addition.hashes)

    def export_hashes(request: calls.ExportHashesRequest, _call: Call) -> calls.ExportHashesResponse:
        if request.type not in calls.HashType.values():
            raise RequestError("a hash's type is PDQ, vPDQ, MD5 or SHA-256")
        page, token = banks.hash_lists.page(request.bank, request.type, request.page_token, request.page_size)
        return calls.ExportHashesResponse(hashes=page, next_page_token=token)

    return {"ImportHashes": (STAFF, streams.taken_by(import_hashes)), "ExportHashes": (STAFF, export_hashes)}
