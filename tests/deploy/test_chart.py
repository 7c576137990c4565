import os
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
import yaml

from resight.consumers.kafka.brokers import INPUTS, TopicNames
from resight.consumers.kafka.runner import LEAVING_S
from resight.settings import load_settings
from tests.deploy.dashboards import DASHBOARDS
from tests.deploy.pods import environment_of
from tests.deploy.tools import CHART, helm, of_kind, promtool, render, run

EXAMPLES = [None, *sorted(path.stem for path in CHART.glob("examples/*.yaml"))]
OPERATORS_KINDS = {"ScaledObject", "TriggerAuthentication", "ServiceMonitor", "PrometheusRule"}
rendered = cache(render)


def pods(manifests):
    owners = of_kind("Deployment", manifests) | of_kind("Job", manifests)
    return {name: owner["spec"]["template"]["spec"] for name, owner in owners.items()}


def settings_of(pod):
    secrets = defaultdict(lambda: defaultdict(lambda: "a-value-from-a-secret"))
    with mock.patch.dict(os.environ, environment_of(pod["containers"][0], secrets)):
        return load_settings()


def triggers_of(scaler, kind):
    return [each["metadata"] for each in scaler["spec"]["triggers"] if each["type"] == kind]


@pytest.mark.parametrize("example", EXAMPLES)
def test_it_lints_and_validates(example, tmp_path):
    helm("lint", "--strict", CHART, *(["--values", CHART / f"examples/{example}.yaml"] if example else []))
    (tmp_path / "all.yaml").write_text(rendered(example))
    report = run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", tmp_path / "all.yaml")

    kinds = [each["kind"] for each in yaml.safe_load_all(rendered(example)) if each]
    assert report.count("passed for resource") == sum(kind not in OPERATORS_KINDS for kind in kinds)


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_pod_is_restricted_and_has_settings_that_load(example):
    for pod in pods(rendered(example)).values():
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        for container in pod["containers"] + pod.get("initContainers", []):
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }
            assert {each["name"] for each in container["volumeMounts"]} == {v["name"] for v in pod["volumes"]}
        if pod["containers"][0]["args"][0] == "consume":
            assert settings_of(pod).consumer.grace_s + LEAVING_S < pod["terminationGracePeriodSeconds"]


def test_values_become_settings():
    matcher, api = (settings_of(pods(rendered("full"))[name]) for name in ("matcher", "api"))

    assert matcher.video.limits.max_bytes == 8 << 30
    assert (matcher.consumer.videos_per_core, api.consumer.videos_per_core) == (2, 1)
    assert (matcher.topics.partitions, matcher.topics.lanes) == (48, ("backfill",))
    assert (matcher.broker.sasl_mechanism, matcher.broker.tls) == ("SCRAM-SHA-512", True)
    assert (matcher.stores.qdrant_replicas, matcher.stores.s3_endpoint) == (2, None)
    assert api.api.tls_key == Path("/secrets/api/tls.key")


def test_a_workers_own_values_win_even_when_they_are_zero_or_false():
    assert pods(rendered("minimal")).keys() == {"all", "api", "setup"}
    assert of_kind("ScaledObject", rendered("full"))["backfill"]["spec"]["minReplicaCount"] == 0


def test_keda_watches_the_workers_own_groups_and_stops_at_the_partitions():
    manifests = render(keda={"enabled": True}, kafka={"partitions": 3, "topicPrefix": "ours"})
    deployments, scalers = of_kind("Deployment", manifests), of_kind("ScaledObject", manifests)

    assert scalers.keys() == deployments.keys() - {"api"}
    for name, scaler in scalers.items():
        _, *stages, _, lane = pods(manifests)[name]["containers"][0]["args"]
        names, triggers = TopicNames("ours", lane), triggers_of(scaler, "kafka")
        assert {each["consumerGroup"]: each["topic"] for each in triggers} == {
            names.group(stage): names.topic(INPUTS[stage]) for stage in stages
        }
        assert scaler["spec"]["scaleTargetRef"]["name"] == deployments[name]["metadata"]["name"]
        assert scaler["spec"]["maxReplicaCount"] == 3
        assert "replicas" not in deployments[name]["spec"]


def test_a_worker_that_scales_to_zero_is_woken_each_day_so_that_its_offsets_never_expire():
    woken = {
        name: [(each["start"].split()[2:], each["desiredReplicas"]) for each in triggers]
        for name, scaler in of_kind("ScaledObject", rendered("full")).items()
        if (triggers := triggers_of(scaler, "cron"))
    }
    assert woken == {"backfill": [(["*", "*", "*"], "1")]}


def test_no_region_is_forced_and_a_bucket_may_have_its_own():
    plain, full = (settings_of(pods(rendered(example))["shots"]).stores for example in (None, "full"))
    assert (plain.s3_region, plain.s3_bucket_regions) == (None, {})
    assert (full.s3_region, full.s3_bucket_regions) == ("eu-west-1", {"example-uploads": "eu-central-1"})


def test_only_the_stages_with_a_network_get_a_gpu():
    limits = {
        name: pod["containers"][0]["resources"]["limits"] for name, pod in pods(rendered("gpu")).items()
    }
    assert {name for name in limits if "nvidia.com/gpu" in limits[name]} == {"tracklets", "features"}
    on_cuda = {
        name for name, pod in pods(rendered("gpu")).items() if "cuda" in str(pod["containers"][0]["env"])
    }
    assert on_cuda == {"tracklets", "features"}


def test_an_empty_list_of_peers_admits_nobody():
    [policy] = of_kind("NetworkPolicy", render(networkPolicy={"apiFrom": [], "consoleFrom": []})).values()
    assert [rule["ports"] for rule in policy["spec"]["ingress"]] == [[{"port": "metrics"}]]


def test_rules_and_dashboards_reach_the_cluster_under_the_job_that_is_scraped(tmp_path):
    monitor, rules, boards = (
        of_kind(kind, rendered("full"))["monitoring"]
        for kind in ("ServiceMonitor", "PrometheusRule", "ConfigMap")
    )
    job = monitor["spec"]["endpoints"][0]["relabelings"][0]["replacement"]
    for rule in rules["spec"]["groups"][0]["rules"]:
        assert rule["expr"].count(f'{{job="{job}"') == rule["expr"].count("resight_")
        assert rule["annotations"]["runbook_url"].startswith("https://")
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules["spec"]))
    promtool("check", "rules", tmp_path / "rules.yaml")
    assert {Path(name).stem: yaml.safe_load(text) for name, text in boards["data"].items()} == DASHBOARDS


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"kafka": {"bootstrapServer": "kafka:9092"}}, "bootstrapServer"),
        ({"kafka": {"saslMechanism": "PLAIN"}}, "existingSecret"),
        ({"workers": {"shots": {"replica": 3}}}, "replica"),
        ({"workers": {"more": {"stages": ["shot"]}}}, "stages"),
        ({"workers": {"more": {"cores": 4}}}, "stages"),
        ({"uploadRoots": ["/srv/uploads"]}, "uploadRoots"),
        ({"ingress": {"enabled": True}}, "host"),
        ({"ingress": {"enabled": True, "host": "https://resight.example.com/"}}, "ingress/host"),
        ({"ingress": {"enabled": True, "host": "resight.example.com"}}, "networkPolicy.consoleFrom"),
    ],
)
def test_a_mistaken_value_is_refused_by_name(values, named):
    assert named in render(succeeds=False, **values)
