from resight.v1.moderation_pb2 import KIND_TEXT
from tests.api.client import refused


def test_a_text_is_an_entry_however_it_is_typed(client):
    client.CreateBank(name="spam")
    first, again = (client.AddEntry(bank="spam", text=text).entry for text in ("Free cash", " free  CASH\n"))
    assert (first.kind, first.name, first.entry_id) == (KIND_TEXT, "Free cash", again.entry_id)
    with refused("INVALID_ARGUMENT"):
        client.AddEntry(bank="spam", text="")
