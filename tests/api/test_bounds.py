"""No value of any field of any call is taken for an outage, or breaks the server."""

import random

import grpc
from google.protobuf.descriptor import FieldDescriptor

from resight.api import moderation, videos
from tests.servers import on_both_catalogs

LONG = random.Random(1).randbytes(5000).hex()
EXTREMES = {
    FieldDescriptor.CPPTYPE_STRING: ["\0", LONG],
    FieldDescriptor.CPPTYPE_INT32: [2**31 - 1, -(2**31)],
    FieldDescriptor.CPPTYPE_UINT32: [2**32 - 1],
    FieldDescriptor.CPPTYPE_INT64: [2**63 - 1, -(2**63)],
    FieldDescriptor.CPPTYPE_UINT64: [2**64 - 1],
    FieldDescriptor.CPPTYPE_DOUBLE: [float("nan"), 1e308],
    FieldDescriptor.CPPTYPE_FLOAT: [float("nan"), 1e38],
    FieldDescriptor.CPPTYPE_ENUM: [2**31 - 1],
}
ORDINARY = {"video_id": "a", "other_video_id": "a", "bank": "leaks", "name": "leaks"}


def extreme_requests(message):
    """Ordinary requests, each with one field at an extreme."""
    texts = (each.name for each in message.fields if each.type == each.TYPE_STRING)
    ordinary = {name: ORDINARY[name] for name in texts if name in ORDINARY}
    for field in message.fields:
        if field.type == field.TYPE_BYTES:
            continue
        values = (
            extreme_requests(field.message_type) if field.message_type else EXTREMES.get(field.cpp_type, ())
        )
        for value in values:
            yield ordinary | {field.name: [value] if field.is_repeated else value}


@on_both_catalogs
def test_every_extreme_value_is_answered_or_refused_as_the_callers_fault(client):
    client.add("a", "cat")
    client.CreateBank(name="leaks")
    methods = [each for service in (videos, moderation) for each in service.SERVICE.methods]
    broken = []
    for method in sorted(methods, key=lambda each: each.name.startswith(("Delete", "Remove"))):
        for fields in () if method.client_streaming else extreme_requests(method.input_type):
            try:
                getattr(client, method.name)(**fields)
            except grpc.RpcError as error:
                if error.code() in (grpc.StatusCode.INTERNAL, grpc.StatusCode.UNAVAILABLE):
                    broken.append(f"{method.name}: {fields!r:.150}")
    assert broken == []
