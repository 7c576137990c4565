"""Which objects take the places of a video's candidates."""

from resight.consumers.matcher import MatcherStage
from resight.matches.candidates import best_matches
from resight.settings.reid import MatchingSettings
from resight.storage.catalog import analyses
from resight.storage.catalog.schema import copy_groups
from resight.storage.files import Fingerprint
from resight.v1.upload_pb2 import VISIBILITY_PRIVATE, Upload
from resight.videos import revisions
from tests.fakes import features_of

FEW = MatchingSettings(candidates=4, places_a_group=2)


def add(video_id, settings, stores, turned=False, **said):
    """A video of one dog. If it is `turned`, the dog looks a little different."""
    upload = Upload(video_id=video_id, revision=1, **said)
    revisions.accept(stores.catalog, upload, Fingerprint("", video_id))
    features = features_of(upload, ["dog"])
    if turned:
        features.embeddings[0].vector = bytes(16) + features.embeddings[0].vector[16:]
    matches = MatcherStage(settings.model_copy(update={"matching": FEW}), stores)(features)
    return sorted(match.other_video_id for match in matches.objects)


def test_a_viral_clip_s_copies_leave_places_for_other_footage(settings, stores):
    copies = [f"copy {number}" for number in range(30)]
    for video_id in copies:
        add(video_id, settings, stores)
    with stores.catalog.writing() as connection:
        connection.execute(
            copy_groups.insert(), [{"video_id": each, "earliest_id": "copy 0"} for each in copies]
        )
    add("other", settings, stores, turned=True)
    *copied, last = add("upload", settings, stores)
    assert (len(copied), last) == (FEW.places_a_group, "other")


def test_private_videos_are_recorded_but_take_no_place_in_an_answer(settings, stores):
    add("public", settings, stores, turned=True)
    for number in range(12):
        add(f"private {number}", settings, stores, visibility=VISIBILITY_PRIVATE)
    assert len(add("upload", settings, stores)) == FEW.candidates
    majors = analyses.majors_of(stores.catalog, "upload")
    found = best_matches(majors, 1, settings.model_copy(update={"matching": FEW}), stores)
    assert [match.other_video_id for match in found] == ["public"]
