"""Clients that know only protos/, or only what reflection tells them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers.programs import program

HERE = Path(__file__).parent
TOKEN = "a-token-for-reading"


@pytest.fixture
def address(serve):
    client = serve()
    client.add("a", "cat")
    client.add("b", "cat dog")
    client.stop_server()
    return serve({"read_tokens": [TOKEN]}).address


def run(*command, ok=True, **more):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **more)
    assert (done.returncode == 0) == ok, done.stderr
    return done.stdout if ok else done.stderr


def test_grpcurl_makes_a_lookup(address):
    grpcurl, token = [program("grpcurl"), "-plaintext"], ["-H", f"authorization: Bearer {TOKEN}"]
    lookup = ["-d", '{"video_id": "a"}', address, "resight.v1.VideoService/GetMatches"]
    assert "resight.v1.VideoService" in run(*grpcurl, *token, address, "list")
    [match] = json.loads(run(*grpcurl, *token, *lookup))["matches"]["objects"]
    assert (match["other_video_id"], match["label"]) == ("b", "cat")
    assert "Unauthenticated" in run(*grpcurl, *lookup, ok=False)


def test_a_generated_go_client_makes_a_lookup(address, tmp_path):
    go, module = program("go", "go-nocgo"), shutil.copytree(HERE / "go", tmp_path / "go")
    environment = os.environ | {"PATH": f"{go.parent}{os.pathsep}{os.environ['PATH']}", "CGO_ENABLED": "0"}
    run(
        Path(sys.executable).with_name("buf"),
        "generate",
        HERE.parents[1] / "protos",
        cwd=module,
        env=environment,
    )
    printed = run(go, "run", "-trimpath", ".", address, TOKEN, "a", cwd=module, env=environment)
    assert printed.splitlines() == ["STATUS_DONE", "b cat"]
