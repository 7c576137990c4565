"""The replayed image, and the chart's containers from it, on real servers and under a real Prometheus.

All the tests that need the image are in this file, so that one process runs them and it is built once.
"""

import json
import math
import re
import shutil
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import distributions
from pathlib import Path

import psutil
import pytest
from packaging.utils import canonicalize_name

from resight.v1.video_pb2 import STATUS_DONE
from tests.deploy.dashboards import DASHBOARDS, QUERIES, as_grafana_sends_it
from tests.deploy.image import Image
from tests.deploy.load import LOADS
from tests.deploy.prometheus import Prometheus
from tests.deploy.release import Release
from tests.deploy.tools import ROOT, run
from tests.servers.server import PATIENCE_S, wait_for


@pytest.fixture(scope="module")
def image():
    """Not under pytest's own folder, which only its owner may enter."""
    folder = Path(tempfile.mkdtemp(prefix="resight-image-")).resolve()
    folder.chmod(0o755)
    try:
        yield Image(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def demo(image):
    """What `resight demo` printed. It leaves its clips in /tmp, and the networks in /cache."""
    return run(*image.entrypoint, "demo", "--json", **image.as_container())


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


def test_the_image_holds_pinned_packages_and_no_tools(image):
    pins = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    found = distributions(path=list(map(str, image.folder.glob("opt/resight/venv/lib/*/site-packages"))))
    installed = {canonicalize_name(each.name): each.version.partition("+")[0] for each in found}

    unpinned = {name for name, version in installed.items() if pins.get(name) != version}
    assert {name for name in unpinned if not re.match("nvidia-|cuda-|triton", name)} == {"resight"}
    assert not installed.keys() & {"pytest", "mypy", "uv"}


def test_the_demo_compiles_the_networks_and_runs_with_the_hub_switched_off(image, demo):
    assert image.environment["HF_HUB_OFFLINE"] == "1"
    assert [json.loads(line)["status"] for line in demo.splitlines()] == ["STATUS_DONE"] * 7
    assert (image.workdir / "resight-demo" / "matches.jpg").exists()
    assert len(list(image.folder.glob("cache/resight/networks/*/manifest.json"))) == 2


def test_a_model_that_was_not_baked_in_is_a_plain_error(image):
    options = image.as_container(RESIGHT_DETECTION__MODEL="example/absent")
    error = run(*image.entrypoint, "download-models", succeeds=False, **options)

    assert "Could not download example/absent" in error
    assert "Traceback" not in error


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
    wait_for(lambda: any(map(math.isfinite, prometheus.values(query))), query, limit_s=60)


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
