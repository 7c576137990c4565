from resight.consumers.matcher import MatcherStage
from resight.evaluation.arrival_order import order_scores
from resight.storage.files import Fingerprint
from resight.v1.upload_pb2 import Upload
from resight.videos import revisions
from tests.fakes import features_of

THINGS = {"a": "dog", "b": "cup", "c": "dog"}


def test_a_pair_that_the_reverse_order_does_not_record_depends_on_the_order(settings, stores):
    for video_id, thing in THINGS.items():
        upload = Upload(video_id=video_id, revision=1)
        revisions.accept(stores.catalog, upload, Fingerprint("", video_id))
        MatcherStage(settings, stores)(features_of(upload, [thing]))
    assert order_scores(settings, list(THINGS), {frozenset("ac"), frozenset("ab")}) == {
        "order_dependent": 0.5
    }
