"""SeaweedFS, as an S3 server that demands a key."""

import json
import uuid

import httpx
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.servers.programs import program
from tests.servers.server import HOST, PATIENCE_S, Server, free_ports, is_listening

ACCESS_KEY, SECRET_KEY = "resight", "only-for-tests"
PARTS = ("master", "volume", "filer", "s3")


class S3(Server):
    """`environment` holds the AWS_* variables that lead a client here, and `settings` resight's `stores`."""

    def __init__(self):
        self._weed = program("weed", "seaweedfs")
        super().__init__()
        names = [f"{part}.{kind}" for part in PARTS for kind in ("port", "port.grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://{HOST}:{self._ports['s3.port']}"
        self.settings = {
            "s3_endpoint": self.endpoint,
            "s3_access_key_id": ACCESS_KEY,
            "s3_secret_access_key": SECRET_KEY,
        }
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }

    def new_bucket(self, name=None):
        """Make an empty bucket, and return its name."""
        name = name or f"test-{uuid.uuid4().hex[:8]}"
        url = f"http://{HOST}:{self._ports['filer.port']}/buckets/{name}/"
        httpx.post(url, trust_env=False, timeout=PATIENCE_S)
        return name

    def store(self, bucket):
        """A client of one bucket, with `put` and `get`."""
        return S3Store(
            bucket,
            endpoint=self.endpoint,
            access_key_id=ACCESS_KEY,
            secret_access_key=SECRET_KEY,
            client_options={"allow_http": True},
        )

    def prepare(self):
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "resight", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def command(self):
        return [
            *(self._weed, "server", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}", "-s3", "-s3.config=s3.json"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=500", "-master.telemetry=false"),
            *("-master.peers=none", "-s3.port.iceberg=0"),
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]

    def is_ready(self):
        if not is_listening(self._ports["s3.port"]):
            return False
        try:
            self.store(self.new_bucket("ready")).put("probe", b"probe" * 1000)
        except (BaseError, OSError):
            return False
        return True
