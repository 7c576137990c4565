"""The chart with its default workers, installed on the test servers."""

import secrets

import grpc
from sqlalchemy import make_url

from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING
from tests.api.client import Client
from tests.deploy.pods import Container
from tests.deploy.tools import LIMIT_S, of_kind, render, run
from tests.servers.s3 import ACCESS_KEY, SECRET_KEY
from tests.servers.server import HOST, wait_for


class Release:
    """`pods` holds a running container for each Deployment, and `uploads` the demo's clips."""

    def __init__(self, image, kafka, postgres, s3, cleanup):
        self._image, self._cleanup = image, cleanup
        self.token, bucket, catalog = (
            secrets.token_hex(16),
            s3.new_bucket(),
            make_url(postgres.new_database()),
        )
        self.uploads, self.root = s3.store(bucket), f"s3://{bucket}"
        for clip in image.workdir.glob("resight-demo/clips/*.mp4"):
            self.uploads.put(clip.name, clip)
        self._secrets = {
            "resight-api": {"read-tokens": self.token, "admin-tokens": self.token},
            "resight-postgres": {"password": "not asked for"},
            "resight-s3": {"access-key-id": ACCESS_KEY, "secret-access-key": SECRET_KEY},
        }
        manifests = render(
            uploadRoots=[self.root],
            kafka={"bootstrapServers": kafka.address, "topicPrefix": kafka.new_prefix(), "partitions": 2},
            postgres={"host": catalog.host, "port": catalog.port, "database": catalog.database},
            s3={"endpoint": s3.endpoint, "blobs": f"s3://{s3.new_bucket()}"},
        )

        job = of_kind("Job", manifests)["setup"]["spec"]["template"]["spec"]
        for spec in job["initContainers"] + job["containers"]:
            step = self._start(spec["name"], spec)
            assert step.process.wait(LIMIT_S) == 0, step.log.read_text()
        self.pods = {
            name: self._start(name, *deployment["spec"]["template"]["spec"]["containers"])
            for name, deployment in of_kind("Deployment", manifests).items()
        }
        for pod in self.pods.values():
            pod.when_ready()
        address = f"{HOST}:{self.pods['api'].ports['grpc']}"
        self.api = Client(cleanup.enter_context(grpc.insecure_channel(address)))

    def exec(self, *arguments):
        """Run a command in the API's pod."""
        options = self._image.as_container(**self.pods["api"].environment)
        return run(*self._image.entrypoint, *arguments, **options)

    def submit(self, video_id, name):
        upload = Upload(video_id=video_id, uri=f"{self.root}/{name}")
        return self.api.SubmitVideo(token=self.token, upload=upload)

    def finished(self, video_id):
        def video():
            listed = self.api.ListVideos(token=self.token).videos
            return next((v for v in listed if v.video_id == video_id and v.status != STATUS_PENDING), None)

        return wait_for(video, f"the end of {video_id}")

    def _start(self, name, spec):
        container = Container(name, spec, self._image, self._secrets)
        self._cleanup.enter_context(container.process)
        self._cleanup.callback(container.process.kill)
        return container
