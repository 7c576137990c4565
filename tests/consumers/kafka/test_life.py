"""A video's life on the topics, through one process that runs every stage."""

import json
import subprocess

from resight.v1.events_pb2 import FAULT_EVENT, FAULT_INTERNAL, FAULT_UNAVAILABLE, FAULT_VIDEO
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE, STATUS_FAILED, STATUS_PARTIAL
from tests.servers import programs
from tests.servers.server import wait_for


def pair(service, word):
    """Two videos of one thing, through to the topic."""
    first, second = f"{word}-1", f"{word}-2"
    service.upload(first, word)
    service.upload(second, word)
    service.drain()
    assert (service.published_for(first), service.published_for(second)) == ([second], [first])
    return first, second


def test_a_replacement_retracts_the_old_matches_and_no_replay_brings_them_back(running):
    first, second = pair(running, "ant")
    running.send({"video_id": second, "uri": running.write("other.mp4", "anchor")})
    running.drain()
    old = Upload(video_id=second, uri=(running.uploads / f"{second}.mp4").as_uri(), revision=1)
    running.send(old.SerializeToString())
    running.drain()

    assert running.published_for(first) == running.published_for(second) == []
    assert running.record(second).uri.endswith("other.mp4")


def test_a_deletion_by_a_command_that_knows_no_kafka_reaches_the_topic(running):
    first, second = pair(running, "bee")
    running.run("delete", second, RESIGHT_KAFKA="")
    running.drain()
    assert running.published_for(first) == running.published_for(second) == []


def test_a_deletion_that_overtakes_its_upload_holds(running):
    running.upload("cow-1", "cow")
    running.send({"video_id": "cow-2", "delete": True, "revision": 2})
    running.drain()
    running.upload("cow-2", "cow", revision=1)
    running.drain()
    assert (running.record("cow-2").status, running.published_for("cow-1")) == (STATUS_DELETED, [])


def test_requests_of_one_moment_keep_their_order(running):
    uri = running.write("dog.mp4", "dog")
    running.send(
        *[{"video_id": "dog", "uri": uri}, {"video_id": "dog", "delete": True}] * 5,
        {"video_id": "dog", "uri": uri},
    )
    running.drain()
    assert running.record("dog").status == STATUS_DONE


def test_visibility_changes_without_reanalysis(running):
    first, second = pair(running, "elk")
    running.send({"video_id": second, "visibility": "Private"})
    running.drain()
    assert running.published_for(first) == []
    assert second not in running.run("export").stdout + running.run("export", "embeddings").stdout

    running.upload(second, "elk", visibility="public", uploader_id=7)
    running.drain()
    assert running.published_for(first) == [second]
    assert (running.tracked().count(second), running.record(second).uploader_id) == (1, "7")


def test_a_video_that_arrives_private_is_never_on_the_topic(running):
    running.upload("fox-secret", "fox", visibility="unlisted")
    running.upload("fox-1", "fox")
    running.drain()
    running.send({"video_id": "fox-secret", "delete": True})
    running.drain()
    assert not any(b"fox-secret" in value for value in running.values("matches"))


def test_export_gives_what_a_reader_of_the_topic_holds(running):
    first, _ = pair(running, "gnu")
    exported = {(row["video_id"], row["match_id"]): row["other_video_id"] for row in running.json("export")}
    assert exported == running.published()
    running.run("export", "embeddings", "-o", "vectors.jsonl")
    rows = map(json.loads, (running.folder / "vectors.jsonl").read_text().splitlines())
    assert [(row["label"], len(row["vector"])) for row in rows if row["video_id"] == first] == [("gnu", 256)]


def test_faults_are_dead_letters_with_their_cause_and_the_partition_moves_on(running):
    folder, root = running.folder, running.uploads.as_uri()
    (folder / "uploads-too").mkdir()
    (folder / "uploads-too" / "a.mp4").write_text("secret")
    (running.uploads / "link.mp4").symlink_to(folder / "uploads-too" / "a.mp4")
    faults = {
        "dots": (f"{root}/../uploads-too/a.mp4", FAULT_VIDEO, "outside the upload roots"),
        "link": (f"{root}/link.mp4", FAULT_VIDEO, "outside the upload roots"),
        "look-alike": (f"{root}-too/a.mp4", FAULT_VIDEO, "outside the upload roots"),
        "large": (running.write("large.mp4", "x" * 10_001), FAULT_VIDEO, "max_bytes"),
        "broken": (running.write("broken.mp4", "broken"), FAULT_VIDEO, "not a video"),
        "missing": (f"{root}/missing.mp4", FAULT_UNAVAILABLE, "no file"),
        "buggy": (running.write("bug.mp4", "bug"), FAULT_INTERNAL, "ZeroDivisionError"),
        "no-uri": (None, FAULT_EVENT, '"uri"'),
    }
    events = [{"video_id": video_id, "uri": uri} for video_id, (uri, *_) in faults.items()]
    short = {"video_id": "short", "uri": running.write("short.mp4", "hen cut")}
    running.send(b'{"video_id": ', b"\xff\xfe\x00", b"", *events, short, key="one partition")
    running.drain()

    letters = running.letters()
    for video_id, (_, fault, cause) in faults.items():
        [letter] = [each for each in letters if each.video_id == video_id]
        assert (letter.fault, cause in letter.cause) == (fault, True), letter
        assert (running.record(video_id).status, running.record(video_id).error) == (
            STATUS_FAILED,
            letter.cause,
        )
    assert [letter.fault for letter in letters if not letter.video_id] == [FAULT_EVENT] * 3
    assert running.record("short").status == STATUS_PARTIAL
    assert running.worker.metric("resight_dead_letters_total", fault="video") >= 5


def test_events_may_be_compressed_in_any_way(running):
    codecs, uri = ("gzip", "snappy", "lz4", "zstd"), running.write("hawk.mp4", "hawk")
    produce = [programs.kcat(), "-P", "-b", running.settings.kafka, "-t", running.names.topic("uploads")]
    for codec in codecs:
        event = json.dumps({"video_id": codec, "uri": uri, "title": "worth compressing " * 100})
        subprocess.run(
            [*produce, "-X", f"compression.codec={codec}"],
            input=f"{event}\n".encode(),
            check=True,
            timeout=60,
        )
    assert set(running.settled(*codecs)) == {STATUS_DONE}


def test_a_malformed_event_displaces_no_results(running):
    first, second = pair(running, "ibis")
    running.send({"video_id": second, "revision": "soon"})
    running.drain()
    assert (running.record(second).status, running.published_for(first)) == (STATUS_DONE, [second])


def test_replay_mends_what_is_still_failed_and_nothing_else(running):
    running.send(
        *({"video_id": name, "uri": f"{running.uploads.as_uri()}/jay.mp4"} for name in ("jay", "gone"))
    )
    running.drain()
    running.send({"video_id": "gone", "delete": True})
    running.drain()
    running.write("jay.mp4", "jay")

    assert "no file" in running.run("dead-letters", "list", "jay").stdout
    assert "for gone" in running.run("dead-letters", "replay", "jay", "gone", status=1).stderr
    running.drain()
    assert running.settled("jay", "gone") == [STATUS_DONE, STATUS_DELETED]


def test_metrics_and_logs_tell_of_each_video(running):
    worker = running.worker
    names = ("resight_matches_total", "resight_upload_to_match_seconds_count", "resight_video_seconds_total")
    before = [worker.metric(name) for name in names]
    first, _ = pair(running, "kiwi")

    assert [worker.metric(name) - was for name, was in zip(names, before, strict=True)] == [1, 2, 8]
    assert [line["stage"] for line in worker.logged() if line.get("video_id") == first].count("matcher") == 1
    assert worker.probe("/livez").status_code == 200
    wait_for(lambda: worker.metric("resight_consumer_lag") == 0)


def test_reports_come_alone_or_with_an_upload_and_a_bad_one_fails_no_video(running):
    running.send({"video_id": "yak", "report": {"reason": "a fight"}})
    running.upload("yak", "yak", report={"Reason": "nudity", "source": "System", "score": 0.9})
    running.send({"video_id": "yak", "report": {"reason": "a fight", "source": "robot"}})
    running.drain()
    verdict = json.loads(running.run("verdicts", "yak", "--json").stdout)
    assert (verdict["action"], int(verdict["reports"]["count"])) == ("ACTION_REVIEW", 2)
    assert running.record("yak").status == STATUS_DONE
    [letter] = (each for each in running.letters() if each.video_id == "yak")
    assert (letter.fault, "source is viewer, appeal or system" in letter.cause) == (FAULT_EVENT, True)
