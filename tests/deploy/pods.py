"""Runs the rendered chart's containers as processes from the replayed image."""

import subprocess

import httpx

from tests.servers.server import HOST, free_ports, wait_for

PORT_SETTINGS = {
    "metrics": "RESIGHT_MONITORING__PORT",
    "grpc": "RESIGHT_API__PORT",
    "console": "RESIGHT_CONSOLE__PORT",
}
DEFAULT_PORTS = {"RESIGHT_API__PORT": "50051"}


class Container:
    """It differs from a pod's in three ways: Edge is its index, and it listens on loopback, on free ports."""

    def __init__(self, name, spec, image, secrets):
        self.name, self.spec = name, spec
        self.log = image.folder / f"{name}.log"
        self.environment = environment_of(spec, secrets)
        del self.environment["RESIGHT_INDEX"]

        settings = DEFAULT_PORTS | image.environment | self.environment
        self.ports = dict(zip(PORT_SETTINGS, free_ports(len(PORT_SETTINGS)), strict=True))
        for port in spec.get("ports", ()):
            setting = PORT_SETTINGS[port["name"]]
            host = "RESIGHT_MONITORING__HOST" if port["name"] == "metrics" else "RESIGHT_API__HOST"
            assert (settings[host], settings[setting]) == ("0.0.0.0", str(port["containerPort"]))
            self.environment |= {host: HOST, setting: str(self.ports[port["name"]])}

        with self.log.open("w") as log:
            command = [*spec.get("command", image.entrypoint), *spec["args"]]
            options = image.as_container(**self.environment)
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **options)

    def passes(self, probe):
        assert self.process.poll() is None, self.log.read_text()
        request = self.spec[probe]["httpGet"]
        url = f"http://{HOST}:{self.ports[request['port']]}{request['path']}"
        try:
            return httpx.get(url, trust_env=False, timeout=30).is_success
        except httpx.TransportError:
            return False

    def when_ready(self):
        wait_for(lambda: self.passes("readinessProbe"), f"{self.name} to be ready", limit_s=600)


def environment_of(container, secrets):
    """As the kubelet would resolve it."""
    environment = {}
    for variable in container["env"]:
        if "value" in variable:
            environment[variable["name"]] = variable["value"]
            continue
        source = variable["valueFrom"]["secretKeyRef"]
        if source["key"] in secrets[source["name"]] or not source.get("optional"):
            environment[variable["name"]] = secrets[source["name"]][source["key"]]
    return environment
