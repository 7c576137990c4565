"""Programs that the tests need: from PATH if they are there, else fetched once into a cache folder."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock

KAFKA = "org.apache.kafka:kafka_2.13:4.1.1"
KAFKA_LOGGING = [
    f"org.apache.logging.log4j:{name}:2.24.3" for name in ("log4j-api", "log4j-core", "log4j-slf4j-impl")
]
FETCH_LIMIT_S = 600
LIBRARY_FOLDERS = ("lib/*-linux-gnu", "usr/lib/*-linux-gnu", "usr/lib/*-linux-gnu/pulseaudio")

IS_ROOT = os.geteuid() == 0
# Under root the servers run as another user, who cannot enter root's home.
CACHE = (platformdirs.site_cache_path if IS_ROOT else platformdirs.user_cache_path)("resight-tests")


def program(name, package=None):
    """The path of a program. `package` is its name on conda-forge, if that differs."""
    if found := shutil.which(name):
        return Path(found)
    package = package or name
    installer = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")

    def install(folder):
        if not installer:
            missing(f"{name} is needed: install it, or micromamba, with which the tests fetch {package}")
        run([installer, "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", package])

    return cached(package, install) / "bin" / name


def debian_program(package, path):
    """A program that conda-forge lacks, from PATH or else from a Debian package that is unpacked as any user.

    It comes with whichever of the packages that it depends on are not installed.
    """
    name = Path(path).name
    if found := shutil.which(name):
        return Path(found)

    def unpack(folder):
        if not shutil.which("apt-get"):
            missing(f"{name} is needed: install {package}")
        state, root = folder / "apt", folder / "root"
        for each in ("lists", "archives"):
            (state / each / "partial").mkdir(parents=True)
        apt = ["apt-get", "-qqy", "-o", f"Dir::State::Lists={state}/lists", "-o", f"Dir::Cache={state}"]
        apt += ["-o", "Debug::NoLocking=true"]
        run([*apt, "update"])
        run([*apt, "install", "--reinstall", "--download-only", "--no-install-recommends", package])
        for archive in state.glob("archives/*.deb"):
            run(["dpkg", "--extract", archive, root])
        shutil.rmtree(state)
        if not (root / path).exists():
            missing(f"{name} is needed, and this system's package {package} does not hold it")
        libraries = [each for pattern in LIBRARY_FOLDERS for each in root.glob(pattern)]
        variables = {"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}
        if fonts := next(root.glob("usr/share/fonts"), None):
            variables["FONTCONFIG_FILE"] = str(folder / "fonts.conf")
            (folder / "fonts.conf").write_text(f"<fontconfig><dir>{fonts}</dir></fontconfig>")
        command = ["env", *map("=".join, variables.items()), str(root / path)]
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / name).chmod(0o755)

    return cached(f"debian-{package}", unpack) / name


def kcat():
    return program("kcat", "kafkacat")


def chromium():
    on_macos = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome", on_macos)))
    return next(found, None) or debian_program("chromium", "usr/lib/chromium/chromium")


def postgres_folder():
    """Where initdb and postgres are, of version 15 or later. Debian keeps them off PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    debian = [each for each in installed if float(each.parts[-3]) >= 15]
    return (debian[-1] if debian else program("initdb", "postgresql").resolve()).parent


def kafka_jars():
    """A folder of the broker's jars, from Maven Central."""

    def fetch(folder):
        dependency = (
            "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
        )
        wanted = "".join(dependency.format(*each.split(":")) for each in [KAFKA, *KAFKA_LOGGING])
        maven, java = program("mvn", "maven"), program("java", "openjdk")
        folder.mkdir()
        (folder / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>resight</groupId>"
            f"<artifactId>broker</artifactId><version>1</version><dependencies>{wanted}</dependencies></project>"
        )
        run(
            [maven, "-q", "-B", "-f", folder, "dependency:copy-dependencies", "-DoutputDirectory=jars"],
            env=os.environ | {"PATH": f"{java.parent}{os.pathsep}{os.environ['PATH']}"},
        )

    return cached(KAFKA.replace(":", "-"), fetch) / "jars"


def missing(how_to_get_it):
    """Skip the test, except in CI, where nothing may be skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(how_to_get_it)


def cached(name, fetch: Callable[[Path], None]):
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".whole").exists():
            shutil.rmtree(folder, ignore_errors=True)
            fetch(folder)
            (folder / ".whole").touch()
    return folder


def run(command, **more):
    done = subprocess.run(command, capture_output=True, text=True, timeout=FETCH_LIMIT_S, check=False, **more)
    if done.returncode:
        missing(f"`{' '.join(map(str, command))}` failed: {(done.stdout + done.stderr)[-1000:]}")
