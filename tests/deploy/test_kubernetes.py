"""The chart on a real API server, in a namespace that enforces the restricted Pod Security Standard."""

import os
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

import pytest

from tests.deploy.tools import CHART, helm, of_kind, render
from tests.servers.kubernetes import control_plane
from tests.servers.server import PATIENCE_S, wait_for

VIDEO = "/api/v1/namespaces/video"
OPERATORS_KINDS = {
    "keda.sh/v1alpha1": ["ScaledObject", "TriggerAuthentication"],
    "monitoring.coreos.com/v1": ["ServiceMonitor", "PrometheusRule"],
}


def define(api, api_version, kind):
    """Stand in for an operator's own definition of a kind, with one that takes any fields."""
    (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    api.create(path, f"{plural}.{group}", spec=spec).raise_for_status()
    wait_for(lambda: api.client.get(f"/apis/{api_version}/{plural}").is_success, kind)


def pods(api):
    found = api.items(f"{VIDEO}/pods")
    return {
        pod["metadata"]["name"]: pod["metadata"]["labels"]["app.kubernetes.io/component"] for pod in found
    }


def deploy(api, *options):
    """Install or upgrade the full example. Helm waits for the setup job, whose pod no node will run."""
    earlier = pods(api)
    options += ("--values", CHART / "examples/full.yaml", "--namespace=video", f"--timeout={PATIENCE_S}s")
    own = {"PATH": os.defpath, "HOME": api.folder, "KUBECONFIG": api.kubeconfig}
    with ThreadPoolExecutor() as pool:
        done = pool.submit(helm, "upgrade", "--install", "resight", CHART, *options, env=own)

        def new_job():
            assert not done.done(), done.result()
            return next((name for name, role in pods(api).items() - earlier.items() if role == "setup"), None)

        api.set_status(f"{VIDEO}/pods/{wait_for(new_job, 'the setup job')}", phase="Succeeded")
        done.result()


@pytest.fixture(scope="module")
def api():
    with control_plane() as api:
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        api.create("/api/v1/namespaces", "video", restricted).raise_for_status()
        api.create("/apis/scheduling.k8s.io/v1/priorityclasses", "batch", value=-1).raise_for_status()
        for api_version, kinds in OPERATORS_KINDS.items():
            for kind in kinds:
                define(api, api_version, kind)
        deploy(api)
        deployments = of_kind("Deployment", render("full")).values()
        count = sum(each["spec"].get("replicas", 1) for each in deployments)
        wait_for(lambda: sum(role != "setup" for role in pods(api).values()) == count, "the pods")
        yield api


def test_every_pod_is_admitted_where_an_ordinary_one_is_refused(api):
    assert set(pods(api).values()) >= {"api", "shots", "tracklets", "features", "matcher", "backfill"}
    refusal = api.create(f"{VIDEO}/pods", "plain", spec={"containers": [{"name": "a", "image": "a"}]})
    assert (refusal.status_code, "restricted" in refusal.text) == (HTTPStatus.FORBIDDEN, True)


def test_the_headless_service_and_the_ingress_lead_to_every_api_pod(api):
    names = [name for name, role in pods(api).items() if role == "api"]
    addresses = {f"192.0.2.{number}": name for number, name in enumerate(names, 1)}
    for address, name in addresses.items():
        api.create(f"{VIDEO}/pods/{name}/binding", name, target={"name": "node"}).raise_for_status()
        ready = [{"type": "Ready", "status": "True"}]
        where = {"podIP": address, "podIPs": [{"ip": address}]}
        api.set_status(f"{VIDEO}/pods/{name}", phase="Running", conditions=ready, **where)

    def leads_to_all(service, port_name, port):
        subsets = api.client.get(f"{VIDEO}/endpoints/{service}").json().get("subsets", ())
        return addresses.keys() == {
            address["ip"]
            for subset in subsets
            if (port_name, port) in [(each["name"], each["port"]) for each in subset["ports"]]
            for address in subset.get("addresses", ())
        }

    assert len(addresses) == 3
    assert api.client.get(f"{VIDEO}/services/resight-api-headless").json()["spec"]["clusterIP"] == "None"
    wait_for(lambda: leads_to_all("resight-api-headless", "grpc", 50051), "the headless service")

    [ingress] = api.items("/apis/networking.k8s.io/v1/namespaces/video/ingresses")
    [rule], [tls] = ingress["spec"]["rules"], ingress["spec"]["tls"]
    backend = rule["http"]["paths"][0]["backend"]["service"]
    assert tls["hosts"] == [rule["host"]] == ["resight.example.com"]
    wait_for(lambda: leads_to_all(backend["name"], backend["port"]["name"], 8470), "the ingress's service")


def test_an_upgrade_runs_the_setup_job_and_then_starts_new_pods(api):
    deploy(api, "--set=image.tag=next")

    def upgraded():
        found = api.items(f"{VIDEO}/pods")
        new = [pod for pod in found if pod["spec"]["containers"][0]["image"].endswith(":next")]
        return {pods(api)[pod["metadata"]["name"]] for pod in new} == set(pods(api).values())

    wait_for(upgraded, "a new pod of each kind")
