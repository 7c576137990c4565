"""The chart's containers, from the replayed image, on real servers and under a real Prometheus."""

import math
import re
import time
from contextlib import ExitStack

import psutil
import pytest

from resight.v1.video_pb2 import STATUS_DONE
from tests.deploy.dashboards import DASHBOARDS, QUERIES, as_grafana_sends_it
from tests.deploy.load import LOADS
from tests.deploy.prometheus import Prometheus
from tests.deploy.release import Release
from tests.servers.server import PATIENCE_S, wait_for


@pytest.fixture(scope="module")
def release(image, demo, kafka, postgres, s3):
    with ExitStack() as cleanup:
        yield Release(image, kafka, postgres, s3, cleanup)


@pytest.fixture(scope="module")
def prometheus(release):
    """After the load."""
    with Prometheus([pod.ports["metrics"] for pod in release.pods.values()]) as server:

        def wait_for_a_scrape():
            query = f"timestamp(resight_ready) > {time.time()}"
            scraped = f"count by (instance) ({query})"
            wait_for(lambda: len(server.values(scraped)) == len(release.pods), "a scrape of every pod")

        for round_number in range(2):
            wait_for_a_scrape()
            for load in LOADS:
                load(release, round_number)
        wait_for_a_scrape()
        yield server


def test_every_pod_passes_its_probes_as_an_ordinary_user(release):
    assert release.pods.keys() == {"api", "shots", "tracklets", "features", "matcher", "backfill"}
    for pod in release.pods.values():
        assert pod.passes("startupProbe")
        assert pod.passes("livenessProbe")
        pod.when_ready()
        assert psutil.Process(pod.process.pid).uids().effective != 0


@pytest.mark.parametrize("panel", QUERIES)
def test_a_panel_has_data(prometheus, panel):
    query = as_grafana_sends_it(QUERIES[panel])
    wait_for(lambda: any(map(math.isfinite, prometheus.values(query))), query, limit_s=20)


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboards_menus_have_choices(prometheus, name):
    for variable in DASHBOARDS[name]["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            assert prometheus.get(f"label/{label}/values", **{"match[]": as_grafana_sends_it(series)})


def test_a_healthy_service_misses_no_part_and_one_bad_file_wakes_nobody(prometheus):
    def raised():
        return {alert["labels"]["alertname"] for alert in prometheus.get("alerts")["alerts"]}

    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    wait_for(lambda: "ResightPartMissing" not in raised(), "every part to be seen")
    assert "ResightDeadLetters" not in raised()


def test_the_backfill_lane_has_a_worker_and_the_doctor_is_content(release):
    release.exec("submit", f"{release.root}/stranger.mp4", "--lane", "backfill")

    assert release.finished("stranger.mp4").status == STATUS_DONE
    assert "stranger.mp4" in release.pods["backfill"].log.read_text()
    assert "FAULT" not in release.exec("doctor")


def test_idle_pods_leave_on_sigterm_without_using_their_grace_period(release):
    """It ends the release, so it comes last."""
    for pod in release.pods.values():
        pod.process.terminate()
    assert [pod.process.wait(PATIENCE_S) for pod in release.pods.values()] == [0] * len(release.pods)
