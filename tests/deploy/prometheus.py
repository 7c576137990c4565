"""A real Prometheus with Compose's configuration, which scrapes given ports on loopback every second."""

import shutil

import httpx
import yaml

from tests.deploy.tools import CHART, ROOT
from tests.servers.programs import program
from tests.servers.server import HOST, Server, free_ports


class Prometheus(Server):
    def __init__(self, ports):
        self._program, self._targets = program("prometheus"), [f"{HOST}:{port}" for port in ports]
        super().__init__()
        self.address = f"{HOST}:{free_ports(1)[0]}"

    def prepare(self):
        config = yaml.safe_load((ROOT / "compose" / "prometheus.yaml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        [job] = config["scrape_configs"]
        del job["dns_sd_configs"]
        job["static_configs"] = [{"targets": self._targets}]
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        shutil.copy(CHART / "alerts.yaml", self.folder)

    def command(self):
        """Debian's build has paths of its own for whatever is not named."""
        paths = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        return [self._program, *paths, f"--web.listen-address={self.address}"]

    def is_ready(self):
        try:
            return httpx.get(f"http://{self.address}/-/ready", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def get(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}"
        answer = httpx.get(url, params=parameters, trust_env=False, timeout=60).json()
        assert answer["status"] == "success", answer
        return answer["data"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]
