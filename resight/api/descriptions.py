"""The description service: previews, and the examples that a description learns from."""

from resight.admin.access import STAFF, Right
from resight.api.handlers import Call, Methods
from resight.api.search import box_in, deadline_of
from resight.errors import RequestError
from resight.services import ServerServices
from resight.v1 import description_service_pb2 as calls

SERVICE = calls.DESCRIPTOR.services_by_name["DescriptionService"]


def methods(services: ServerServices) -> Methods:
    own = _DescriptionCalls(services)
    return {
        "PreviewDescription": (Right.MODERATE, own.preview),
        "AddExample": (STAFF, own.add_example),
        "ListExamples": (STAFF, own.list_examples),
        "ForgetExamples": (STAFF, own.forget_examples),
    }


class _DescriptionCalls:
    def __init__(self, services: ServerServices) -> None:
        self._services, self._examples = services, services.examples

    def preview(
        self, request: calls.PreviewDescriptionRequest, call: Call
    ) -> calls.PreviewDescriptionResponse:
        deadline, waiting_s = deadline_of(call, self._services.settings)
        with self._services.search_slots.take(waiting_s):
            preview = self._services.word_searcher.preview(request.words, deadline)
        return calls.PreviewDescriptionResponse(preview=preview)

    def add_example(self, request: calls.AddExampleRequest, call: Call) -> calls.AddExampleResponse:
        example = self._examples.add(
            request.entry_id,
            request.picture,
            positive=not request.against,
            box=box_in(request),
            name=request.name,
            actor=call.actor,
        )
        return calls.AddExampleResponse(example=example)

    def list_examples(self, request: calls.ListExamplesRequest, _call: Call) -> calls.ListExamplesResponse:
        return calls.ListExamplesResponse(examples=self._examples.listed(request.entry_id))

    def forget_examples(
        self, request: calls.ForgetExamplesRequest, call: Call
    ) -> calls.ForgetExamplesResponse:
        if request.all == bool(request.example_ids):
            raise RequestError("give either the ids of some examples, or all")
        named = None if request.all else request.example_ids
        return calls.ForgetExamplesResponse(
            forgotten=self._examples.forget(request.entry_id, named, actor=call.actor)
        )
