"""The one JSON form of our messages: snake_case names, default values present, on one line."""

import json
from collections.abc import Iterable, Iterator

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message


def as_json(message: Message) -> str:
    fields = MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(fields)


def as_json_lines(messages: Iterable[Message]) -> Iterator[str]:
    return (as_json(message) + "\n" for message in messages)
