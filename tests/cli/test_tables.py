from resight.cli.tables import print_verdicts
from resight.v1.moderation_pb2 import ACTION_REVIEW, Verdict
from resight.v1.video_pb2 import Video


def test_evidence_is_placed_in_its_own_rendition_and_its_doubt_is_explained(capsys):
    renditions = [
        {"name": "video track 1", "end_s": 5},
        {"name": "video track 2", "start_s": 5, "end_s": 9},
        {"name": "cover art", "start_s": 9, "end_s": 9.125},
    ]
    segments = [{"start_s": 1, "end_s": 2}, {"start_s": 5, "end_s": 8}, {"start_s": 9, "end_s": 9.04}]
    evidence = {"segments": segments, "inconclusive": True}
    verdict = Verdict(video_id="a.mp4", action=ACTION_REVIEW, evidence=[evidence])

    print_verdicts([verdict], False, lambda _: Video(renditions=renditions))

    printed = capsys.readouterr()
    assert "0:01.0-0:02.0, 0:00.0-0:03.0 of video track 2, cover art" in printed.out
    assert "too little was seen" in printed.err
