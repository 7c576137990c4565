"""Workers that are slow, stopped, killed or cut off."""

import signal

from resight.consumers import poison_messages
from resight.storage.catalog import outbox
from resight.v1.analysis_pb2 import Features
from resight.v1.events_pb2 import FAULT_CRASHES
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED
from tests.servers.server import PATIENCE_S, wait_for
from tests.storm import findings, weather


def test_a_long_job_is_done_once_and_shows_as_a_stall(new_service):
    service = new_service(
        consumer={"max_poll_interval_s": 5, "session_timeout_s": 5}, topics={"partitions": 1}
    )
    worker = service.start().when_ready()
    service.upload("long", "slow")
    service.upload("after", "cat")
    assert service.settled("after") == [STATUS_DONE]
    wait_for(lambda: worker.metric("resight_stalled_seconds", stage="tracklets") > 8)
    wait_for(lambda: worker.metric("resight_consumer_lag", stage="tracklets") == 1)
    assert service.lag()["tracklets"] in (1, 2)  # nothing is committed past it

    (service.folder / "go").touch()
    service.drain()
    assert (service.settled("long"), service.tracked().count("long")) == ([STATUS_DONE], 1)
    assert not [line for line in worker.logged() if line["message"].startswith("Gave up partitions")]


def test_sigterm_finishes_what_it_can_and_hands_back_the_rest(new_service):
    service = new_service(consumer={"grace_s": 0.5}, topics={"partitions": 1})
    service.upload("long", "slow")
    worker = service.start("shots", "tracklets")
    wait_for(service.tracked)
    worker.terminate()
    assert (worker.wait(PATIENCE_S), service.lag()["tracklets"]) == (0, 1)
    position = f"{service.names.topic('shots')}/0/0"
    # A hand-back is no crash.
    assert poison_messages._unended_attempts(service.catalog, position, besides="") == []

    worker = service.start("tracklets", "--set", "consumer.grace_s=120")
    wait_for(lambda: len(service.tracked()) == 2)
    worker.terminate()
    wait_for(lambda: worker.probe("/readyz").status_code == 503)
    (service.folder / "go").touch()
    assert worker.wait(PATIENCE_S) == 0
    assert service.lag() == {"shots": 0, "tracklets": 0, "features": 1, "matcher": 0}


def test_an_event_that_kills_workers_is_given_up_and_its_neighbours_are_not(new_service):
    service = new_service(consumer={"max_crashes": 2}, topics={"partitions": 1})
    service.start("shots", "features", "matcher")
    for video_id, text in {"before": "cat", "killer": "poison", "after": "cat"}.items():
        service.upload(video_id, text)
    for _ in range(3):  # once in company, and twice alone
        doomed = service.start("tracklets", "--set", "consumer.session_timeout_s=3", TRACKING_S="0.3")
        assert doomed.wait(PATIENCE_S) == -signal.SIGKILL
    service.start("tracklets")
    service.drain()

    assert service.settled("before", "killer", "after") == [STATUS_DONE, STATUS_FAILED, STATUS_DONE]
    assert [(letter.video_id, letter.fault) for letter in service.letters()] == [("killer", FAULT_CRASHES)]


def test_a_crash_between_commit_and_publishing_loses_no_match(new_service):
    service = new_service(topics={"inline_bytes": 1})
    service.upload("a", "cat")
    service.upload("b", "cat")
    assert service.start(DIE_BEFORE_PUBLISHING="1").wait(PATIENCE_S) == -signal.SIGKILL
    assert (len(service.recorded()), service.published()) == (2, {})

    service.start("matcher")
    wait_for(lambda: not outbox.size(service.catalog))
    assert service.published() == service.recorded()
    by_reference = map(Features.FromString, service.values("features"))
    assert {(bool(features.blob), len(features.objects)) for features in by_reference} == {(True, 0)}


def test_videos_that_reach_different_matchers_together_are_matched(new_service, postgres):
    service = new_service(catalog=postgres.new_database())
    service.start("shots", "tracklets", "features")
    matchers = [service.start("matcher") for _ in range(2)]
    wait_for(lambda: all(each.log.read_text().count("Took on partitions") for each in matchers))
    for matcher in matchers:
        matcher.when_ready().send_signal(signal.SIGSTOP)
    names = [f"{word}-{number}" for word in ("ant", "bee", "cow", "dog", "elk", "fox") for number in (1, 2)]
    service.send(*({"video_id": name, "uri": service.write(name, name[:3])} for name in names))
    wait_for(lambda: len(service.values("features")) >= len(names))
    for matcher in matchers:
        matcher.send_signal(signal.SIGCONT)
    service.drain()

    assert len(service.published()) == len(names)
    assert all(matcher.metric("resight_videos_total") for matcher in matchers)


def test_a_file_that_is_not_there_yet_is_waited_for_and_holds_nothing_up(new_service, postgres):
    patient = {"fetch_patience_s": 600}
    service = new_service(catalog=postgres.new_database(), consumer=patient, topics={"partitions": 1})
    worker = service.start()
    late = [f"late-{number}" for number in range(10)]
    service.send(*({"video_id": name, "uri": f"{service.uploads.as_uri()}/late.mp4"} for name in late))
    service.upload("prompt", "dog")
    assert service.settled("prompt") == [STATUS_DONE]

    postgres.stop()
    try:
        service.write("late.mp4", "cat")
        wait_for(lambda: worker.metric("resight_retries_total", stage="shots", cause="catalog"))
        assert (worker.probe("/readyz").status_code, worker.probe("/livez").status_code) == (503, 200)
        wait_for(lambda: worker.metric("resight_ready", part="matcher") == 0)
    finally:
        postgres.start()
    assert set(service.settled(*late)) == {STATUS_DONE}
    assert worker.when_ready().metric("resight_dead_letters_total") == 0


def test_workers_may_start_together_and_before_their_catalog(new_service, postgres):
    service = new_service(catalog=postgres.new_database())
    empty = postgres.new_database()
    postgres.stop()
    try:
        workers = [service.start("shots", RESIGHT_CATALOG=empty) for _ in range(3)]
        wait_for(lambda: all(each.metric("resight_retries_total", stage="start") for each in workers))
    finally:
        postgres.start()
    assert "at format" in service.run("migrate", RESIGHT_CATALOG=empty).stderr
    for worker in workers:
        assert "already exists" not in worker.when_ready().log.read_text()


def test_a_storm_changes_no_result(new_service, kafka, postgres):
    quiet = new_service("quiet")
    stormy = new_service("stormy", catalog=postgres.new_database(), consumer={"session_timeout_s": 6})
    texts = {f"v{number}": f"thing{number % 9} other{number % 7}" for number in range(36)} | {"bad": "broken"}
    events = [{"video_id": name, "uri": stormy.write(name, text)} for name, text in texts.items()]
    worker = quiet.start(RESIGHT_UPLOAD_ROOTS=stormy.uploads.as_uri())
    quiet.send(*events)
    quiet.settled(*texts)
    worker.kill()

    weather(stormy, kafka, postgres, events, seed=1, kills=6, TRACKING_S="0.5")

    assert findings(stormy.catalog) == findings(quiet.catalog)
    assert stormy.published() == stormy.recorded() != {}
    assert {letter.video_id for letter in stormy.letters()} == {"bad"}
