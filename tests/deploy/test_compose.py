"""What can be checked of the Compose stack and the workflow without an engine."""

import json
import os
import re
import shutil
from unittest import mock

import pytest

from resight.settings import load_settings
from tests.deploy.tools import CHART, ROOT, promtool, run
from tests.servers.programs import program


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    for folder in ("compose", "helm"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


@pytest.fixture
def services(checkout):
    run(checkout / "compose" / "prepare")
    return json.loads(config(checkout))["services"]


def config(checkout, **more):
    command = (program("docker-compose"), "--profile", "*", "config", "--format", "json")
    return run(*command, cwd=checkout, env={"HOME": str(checkout)}, **more)


def test_it_does_not_start_without_secrets(checkout):
    assert "run compose/prepare" in config(checkout, succeeds=False)


def test_prepare_keeps_secrets_private_and_changes_none(checkout, services):
    secrets = (checkout / ".env").read_text()
    run(checkout / "compose" / "prepare")

    assert (checkout / ".env").read_text() == secrets
    assert (checkout / ".env").stat().st_mode & 0o077 == 0
    for service in services.values():
        for name, value in service.get("environment", {}).items():
            if re.search("PASSWORD|TOKEN|SECRET|API_KEY", name):
                assert re.fullmatch("[0-9a-f]{48}", value)
                assert value in secrets


def test_services_are_pinned_checked_and_on_loopback(services):
    for service in services.values():
        assert re.search(r":v?\d+\.\d+", service["image"])
        assert ("healthcheck" in service) == ("restart" in service)
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
        assert all(os.access(v["source"], os.R_OK) for v in service.get("volumes", ()) if v["type"] == "bind")


def test_the_settings_load_and_the_api_demands_tokens(services):
    with mock.patch.dict(os.environ, services["api"]["environment"]):
        assert load_settings().api.admin_tokens


def test_prometheus_accepts_its_configuration(checkout):
    shutil.copy(CHART / "alerts.yaml", checkout / "compose")
    assert "rules found" in promtool("check", "config", checkout / "compose" / "prometheus.yaml")


def test_actionlint_passes():
    run(program("actionlint"), *ROOT.glob(".github/workflows/*"))
