"""A Kubernetes control plane with no nodes. It validates and admits pods, and runs none."""

import json
import secrets
import ssl
from contextlib import contextmanager

import httpx
import trustme

from tests.servers.programs import program
from tests.servers.server import HOST, Server, free_ports, is_listening

CONTROLLERS = "deployment,replicaset,job,serviceaccount,endpoint"


@contextmanager
def control_plane():
    with Etcd() as etcd, ApiServer(etcd) as api, Controllers(api):
        yield api


class Etcd(Server):
    def __init__(self):
        self._program = program("etcd")
        super().__init__()
        self._ports = free_ports(2)
        self.url, self._peers = (f"http://{HOST}:{port}" for port in self._ports)

    def command(self):
        return [
            *(self._program, "--data-dir=data", f"--initial-cluster=default={self._peers}"),
            *(f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"),
            *(f"--listen-peer-urls={self._peers}", f"--initial-advertise-peer-urls={self._peers}"),
        ]

    def is_ready(self):
        return is_listening(self._ports[0])


class ApiServer(Server):
    """`kubeconfig` is a file that leads an administrator here."""

    def __init__(self, etcd):
        self._program, self._etcd = program("kube-apiserver", "kubernetes-server"), etcd
        super().__init__()
        [self._port] = free_ports(1)
        self.kubeconfig = self.folder / "kubeconfig"

    def prepare(self):
        authority, token = trustme.CA(key_type=trustme.KeyType.RSA), secrets.token_hex(16)
        authority.cert_pem.write_to_path(ca_file := self.folder / "ca.pem")
        issued = authority.issue_cert(HOST, key_type=trustme.KeyType.RSA)
        issued.cert_chain_pems[0].write_to_path(self.folder / "server.pem")
        issued.private_key_pem.write_to_path(self.folder / "server.key")
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        url = f"https://{HOST}:{self._port}"
        config = {
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(ca_file)}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(json.dumps(config))
        self.client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=ca_file),
            trust_env=False,
            timeout=60,
        )

    def command(self):
        return [
            *(self._program, f"--etcd-servers={self._etcd.url}", f"--secure-port={self._port}"),
            *(f"--bind-address={HOST}", f"--advertise-address={HOST}", "--endpoint-reconciler-type=none"),
            *("--tls-cert-file=server.pem", "--tls-private-key-file=server.key", "--cert-dir=."),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            *("--service-account-key-file=server.key", "--service-account-signing-key-file=server.key"),
            *(f"--service-account-issuer=https://{HOST}", "--service-cluster-ip-range=10.96.0.0/24"),
        ]

    def is_ready(self):
        return is_listening(self._port) and self.client.get("/readyz").is_success

    def items(self, path):
        return self.client.get(path).raise_for_status().json()["items"]

    def create(self, path, name, labels=None, **fields):
        return self.client.post(path, json={"metadata": {"name": name, "labels": labels}, **fields})

    def set_status(self, path, **status):
        """Report what a node would."""
        headers = {"Content-Type": "application/merge-patch+json"}
        self.client.patch(f"{path}/status", json={"status": status}, headers=headers).raise_for_status()


class Controllers(Server):
    def __init__(self, api):
        self._program, self._api = program("kube-controller-manager", "kubernetes-server"), api
        super().__init__()

    def command(self):
        options = ["--secure-port=0", "--leader-elect=false", f"--controllers={CONTROLLERS}"]
        return [self._program, f"--kubeconfig={self._api.kubeconfig}", *options]

    def is_ready(self):
        return bool(self._api.items("/api/v1/serviceaccounts"))
