import json
import os
import re
import signal
from contextlib import contextmanager, suppress

import grpc
import httpx

from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE
from tests import clips
from tests.api.client import Client
from tests.servers.server import HOST, PATIENCE_S, free_ports, wait_for

HTTP = {"trust_env": False, "timeout": PATIENCE_S}


@contextmanager
def serving(resight):
    log = resight.folder / "serve.log"
    options = (
        "--port",
        "0",
        "--console-port",
        "0",
        "--set",
        "monitoring.port=0",
        "--set",
        f"upload_roots={resight.folder}",
    )
    with log.open("w") as file, resight.start("serve", *options, stderr=file) as process:
        try:
            address = wait_for(lambda: re.search(r"Serving gRPC on ([\d.:]+)", log.read_text()))[1]
            with grpc.insecure_channel(address) as channel:
                yield process, Client(channel), log
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_serve_resumes_after_a_kill_beside_the_command_line_and_drains(resight):
    one = resight.folder / "one.mp4"  # it comes only after the kill, so that it cannot be finished before
    two = clips.write_video(resight.folder / "two.mkv", clips.still("chelsea", 1, (480, 320)))
    with serving(resight) as (process, client, _):
        submitted = [
            client.SubmitVideo(upload=Upload(video_id="by uri", uri=one.as_uri())),
            client.stream("streamed", two.read_bytes()),
        ]
        process.kill()
    assert resight.json("show")["by uri"]["status"] == "STATUS_PENDING"
    clips.write_video(one, clips.pan("chelsea", 1, (480, 320)))

    with serving(resight) as (process, client, log):
        assert [client.finished(each, 300).status for each in submitted] == [STATUS_DONE] * 2
        assert client.named_by("by uri") == {"streamed"}
        assert resight.json("matches", "--top", "1")["streamed"]["objects"][0]["other_video_id"] == "by uri"
        assert "agrees with the catalog" in resight.run("reindex").stderr
        resight.run("delete", "streamed")
        assert client.named_by("by uri") == set()

        console = re.search(r"console on (http://[\d.:]+)", log.read_text())[1]
        assert "by uri" in httpx.get(f"{console}/videos", **HTTP).text
        port = re.search(r"port (\d+)", log.read_text())[1]
        with httpx.Client(base_url=f"http://{HOST}:{port}", **HTTP) as http:
            assert http.get("/readyz").is_success
            assert 'resight_grpc_calls_total{code="OK",method="GetMatches"}' in http.get("/metrics").text
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert {line.get("video_id") for line in lines} == {None, "by uri", "streamed"}


def test_doctor_passes_an_empty_folder(resight):
    (resight.folder / "data").mkdir()
    assert "FAULT" not in resight.run("doctor").stdout


def test_doctor_says_that_a_public_address_needs_a_token(resight):
    assert "needs a token" in resight.run("doctor", "--set", "api.host=0.0.0.0", status=1).stdout


def test_doctor_names_each_fault_and_no_password(resight):
    [closed] = free_ports(1)
    (resight.folder / "a file").touch()
    wrong = {
        "catalog": f"postgres://me:hunter2@{HOST}:{closed}/resight",
        "index": f"http://{HOST}:{closed}",
        "blobs": (resight.folder / "a file/blobs").as_uri(),
        "upload_roots": f"{resight.folder}/absent, https://{HOST}:{closed}/in, ftp://me:hunter2@{HOST}/in",
        "api.host": "0.0.0.0",
    }
    assignments = [word for name, value in wrong.items() for word in ("--set", f"{name}={value}")]
    done = resight.run("doctor", "--json", *assignments, status=1)
    faults = {
        row["part"]: row["detail"] for row in map(json.loads, done.stdout.splitlines()) if not row["ok"]
    }
    causes = [
        "refused",
        "refused",
        "directory",
        "not a folder",
        "refused",
        "must begin with",
        "refused",  # tokens are kept in the catalog
    ]
    assert [cause in detail for cause, detail in zip(causes, faults.values(), strict=True)] == [True] * 7, (
        faults
    )
    assert "hunter2" not in done.stdout + done.stderr


def test_the_demo_opens_its_cases_in_the_console(resight):
    options = ("--set", "console.port=0", "--set", "monitoring.port=0")
    with resight.start("demo", "--serve", "--json", *options) as process:
        try:
            told = (re.search(r"console is at (\S+)", line) for line in process.stderr)
            url = next(filter(None, told))[1]
            assert "breakfast.mp4" in httpx.get(url, follow_redirects=True, **HTTP).text
            process.terminate()
            assert process.wait(PATIENCE_S) == 0
            assert len(process.stdout.read().splitlines()) == 7
        finally:
            process.kill()
