"""Replays the Dockerfile without an engine: a folder stands for the image's root, and a user for its USER."""

import json
import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from string import Template

from uv import find_uv_bin

from tests.deploy.tools import ROOT, run
from tests.servers.programs import IS_ROOT, missing

IMAGE_PATHS = re.compile(r"(?<![\w/.:])/(?=(?:opt|src|cache|data|tmp|usr/local/bin)\b)")
NOBODY = pwd.getpwnam("nobody")
AS_USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if IS_ROOT else {}

BUILD_ARGUMENTS = {
    # The build of PyTorch that the tests themselves run on, which uv therefore has in its cache.
    "TORCH_BACKEND": "cpu" if version("torch").endswith("+cpu") else "",
    "UV_COMPILE_BYTECODE": "0",
}


class Image:
    """`environment` and `entrypoint` are the final stage's."""

    def __init__(self, folder):
        self.folder, self.workdir, self.environment, self.entrypoint = folder, folder, {}, []
        (folder / "usr/local/bin").mkdir(parents=True)
        (folder / "usr/local/bin/python3").symlink_to(_python_for_anyone())
        stages = {}
        for instruction, rest in _instructions():
            match instruction, shlex.split(rest):
                case "FROM", [parent, *alias]:
                    plain = {"PATH": f"{folder}/usr/local/bin{os.pathsep}{os.defpath}"}
                    self.environment, arguments = dict(stages.get(parent, plain)), {}
                    stage = alias[-1] if alias else None
                    stages[stage] = self.environment
                case "ENV", pairs:
                    for name, _, value in (pair.partition("=") for pair in pairs):
                        self.environment[name] = Template(self.inside(value)).substitute(self.environment)
                case "ARG", [pair]:
                    name, _, default = pair.partition("=")
                    arguments[name] = BUILD_ARGUMENTS.get(name, default)
                case "WORKDIR", [path]:
                    self.workdir = Path(self.inside(path))
                    self.workdir.mkdir(exist_ok=True)
                case "COPY", [*sources, target] if stage == "build":
                    self._copy(sources, self.workdir / self.inside(target))
                case "RUN", _ if stage == "build":
                    self._run(re.sub(r"^--mount=\S+", "", rest), arguments)
                case "ENTRYPOINT", _:
                    self.entrypoint = json.loads(rest)
        shutil.rmtree(folder / "src")  # it is not in the last stage
        for volume in ("cache", "data", "tmp"):
            (folder / volume).mkdir(exist_ok=True)
            if IS_ROOT:
                shutil.chown(folder / volume, NOBODY.pw_uid, NOBODY.pw_gid)

    def inside(self, text):
        return IMAGE_PATHS.sub(f"{self.folder}/", text)

    def as_container(self, **environment):
        """Options for subprocess. The process gets these variables and the image's, and none of ours."""
        # In place of the bytecode that a real build compiles, most of which is never imported.
        bytecode = {"PYTHONPYCACHEPREFIX": str(self.folder / "cache/bytecode")}
        return {"env": self.environment | bytecode | environment, "cwd": self.workdir, **AS_USER}

    def _copy(self, sources, target):
        if sources[0].startswith("--from=ghcr.io/astral-sh/uv:"):
            target.symlink_to(find_uv_bin())
            return
        context = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
        for name in context if sources == ["."] else sources:
            assert name in context
            if (ROOT / name).is_dir():
                ignore = shutil.ignore_patterns("__pycache__")
                shutil.copytree(ROOT / name, target / name, symlinks=True, ignore=ignore)
            else:
                shutil.copy(ROOT / name, target)

    def _run(self, script, arguments):
        """With this machine's variables too, which lead to its package indexes and uv's cache."""
        environment = os.environ | self.environment | arguments
        for name in ("HF_HUB_CACHE", "PYTHONPATH", "VIRTUAL_ENV"):
            environment.pop(name, None)
        run("sh", "-c", self.inside(script), cwd=self.workdir, env=environment, umask=0o022)


def _instructions():
    text = re.sub(r"^#.*", "", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE).replace("\\\n", "")
    return [line.split(maxsplit=1) for line in text.splitlines() if line.strip()]


def _python_for_anyone():
    """Root's own Python often lies in root's home."""
    for python in (Path(sys.executable).resolve(), Path("/usr/bin/python3")):
        with suppress(OSError):
            check = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
            if subprocess.call(check, cwd="/", **AS_USER) == 0:
                return python
    return missing("Python 3.11 is needed where any user can run it: `apt-get install python3`")
