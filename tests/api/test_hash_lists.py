import hashlib

from resight.v1.hash_list_pb2 import HASH_TYPE_MD5, ImportHashesRequest
from resight.v1.moderation_pb2 import ACTION_REVIEW
from tests import reuploads, sightings
from tests.api.client import TIMEOUT_S, refused
from tests.servers.server import wait_for


def test_a_streamed_list_looks_back_and_is_exported_by_the_page(serve, monkeypatch):
    reuploads.without_networks(monkeypatch)
    client = serve()

    def stream(content):
        first = ImportHashesRequest(bank="shared", size_bytes=len(content), reason="Listed")
        requests = iter([first, ImportHashesRequest(chunk=content)])
        return client.moderation.ImportHashes(requests, timeout=TIMEOUT_S).hashes

    client.finished(client.stream("a", sightings.png()))
    client.CreateBank(name="shared")
    digest = hashlib.md5(sightings.png(), usedforsecurity=False).hexdigest()

    did = stream(f"{digest}\nnonsense\n{'0f' * 32}\n".encode())

    assert (did.added, [each.line for each in did.bad_lines]) == (2, [2])
    wait_for(
        lambda: client.GetVerdict(video_id="a").verdict.action == ACTION_REVIEW, "the look back", TIMEOUT_S
    )
    pages = client.pages("ExportHashes", bank="shared", type=HASH_TYPE_MD5, page_size=1)
    assert [(each.hash, each.reason) for page in pages for each in page.hashes] == [(digest, "Listed")]
    with refused("INVALID_ARGUMENT", "TMK is not read"):
        stream(b"TMK1FVEC")
