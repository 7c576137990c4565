"""The programs that read the deployment's files."""

import subprocess
from pathlib import Path

import yaml

from tests.servers.programs import debian_program, program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm"
LIMIT_S = 900


def run(*command, succeeds=True, **more):
    """Return its output, or its errors if it is meant to fail."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=LIMIT_S, check=False, **more)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr


def helm(*arguments, **more):
    return run(program("helm", "kubernetes-helm"), *arguments, **more)


def promtool(*arguments, **more):
    """conda-forge's Prometheus comes without it."""
    return run(debian_program("prometheus", "usr/bin/promtool"), *arguments, **more)


def render(example=None, succeeds=True, **values):
    """The chart's manifests, as text."""
    files = ["--values", CHART / "examples" / f"{example}.yaml"] if example else []
    options = ["--namespace", "video", *files, "--values", "-"]
    return helm("template", "resight", CHART, *options, input=yaml.safe_dump(values), succeeds=succeeds)


def of_kind(kind, manifests):
    """By their names, without the release's."""
    found = (each for each in yaml.safe_load_all(manifests) if each and each["kind"] == kind)
    return {each["metadata"]["name"].removeprefix("resight-"): each for each in found}
