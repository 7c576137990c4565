import json
import re
import sys
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from tests.deploy.tools import ROOT, run


def test_hadolint_passes():
    run(Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile")


def test_the_image_holds_pinned_packages_and_no_tools(image):
    pins = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    found = distributions(path=list(map(str, image.folder.glob("opt/resight/venv/lib/*/site-packages"))))
    installed = {canonicalize_name(each.name): each.version.partition("+")[0] for each in found}

    unpinned = {name for name, version in installed.items() if pins.get(name) != version}
    assert {name for name in unpinned if not re.match("nvidia-|cuda-|triton", name)} == {"resight"}
    assert not installed.keys() & {"pytest", "mypy", "uv"}


def test_the_demo_compiles_the_networks_and_runs_with_the_hub_switched_off(image, demo):
    assert image.environment["HF_HUB_OFFLINE"] == "1"
    assert [json.loads(line)["status"] for line in demo.splitlines()] == ["STATUS_DONE"] * 7
    assert (image.workdir / "resight-demo" / "matches.jpg").exists()
    assert len(list(image.folder.glob("cache/resight/networks/*/manifest.json"))) == 2


def test_a_model_that_was_not_baked_in_is_a_plain_error(image):
    options = image.as_container(RESIGHT_DETECTION__MODEL="example/absent")
    error = run(*image.entrypoint, "download-models", succeeds=False, **options)

    assert "Could not download example/absent" in error
    assert "Traceback" not in error
