"""Runs the examples of the tutorial and the guides as they are written, and checks what they print.

A `console` block holds commands after `$ `, each followed by its standard output. A `python` block is a
script, and the `text` block after it is its output. In an output, `...` stands for anything. An `sh` block
needs the reader's own files or servers, and is not run.
"""

import doctest
import os
import pwd
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.servers.programs import program
from tests.servers.server import HOST, PATIENCE_S, free_ports, is_listening, wait_for

DOCS = Path(__file__).parents[2] / "docs"
GRPC_ADDRESS = "127.0.0.1:50051"
READER = "sam"
"""The pages' name for the operating system's user."""
VARYING = {
    "ALL": r"\b(9[5-9]|100)%",
    "RULE": r"─+",
    "SCORE_OR_BOX": r"\b[01]\.\d{2,}\b",
    "ID": r"\b[0-9a-f]{16,}\b",
    "TIME": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d",
}
"""What may differ from run to run, or from one processor to another."""


class Terminal:
    """A reader's shell, which keeps its folder and its variables from one command to the next."""

    def __init__(self, folder, cleanup):
        self.folder = folder
        self.grpc_port, self.console_port = free_ports(2)
        self._cleanup = cleanup
        self._state = folder / ".shell"
        self._state.write_text(
            f'export PATH="{Path(sys.executable).parent}:$PATH" RESIGHT_MONITORING__PORT=0\n'
            f"export RESIGHT_API__PORT={self.grpc_port} RESIGHT_CONSOLE__PORT={self.console_port}\n"
        )

    def run(self, command):
        keep_state = f"(export -p; printf 'cd %q' \"$PWD\") > '{self._state}'"
        with self._start(f"{command}\n{keep_state}", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as shell:
            printed, errors = shell.communicate()
        assert shell.returncode == 0, f"{command}\n{printed}{errors}"
        return printed

    def serve(self, command):
        """Start a server, which runs until the test ends."""
        server = self._cleanup.enter_context(self._start(f"exec {command.removesuffix('&')}"))
        self._cleanup.callback(server.terminate)

        def has_started():
            assert server.poll() is None, f"{command} ended"
            return all(map(is_listening, (self.grpc_port, self.console_port)))

        wait_for(has_started, command)
        return ""

    def _start(self, script, **streams):
        script = script.replace(GRPC_ADDRESS, f"{HOST}:{self.grpc_port}")
        command = ["bash", "-ec", f". '{self._state}'\n{script}"]
        return subprocess.Popen(command, cwd=self.folder, text=True, stdin=subprocess.DEVNULL, **streams)


def examples(page):
    """Yield each command of a page with the output that the page shows for it."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)
    for (language, code), following in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if language == "console":
            yield from re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code, re.M)
        elif language == "python":
            assert following[0] == "text", f"no output follows:\n{code}"
            yield f"cat > example.py <<'END'\n{code}END\npython example.py", following[1]


def masked(output):
    for name, pattern in VARYING.items():
        output = re.sub(pattern, name, output)
    return output


def follow(page, terminal, demo):
    for command, shown in examples(page):
        if command == "resight demo":  # every page begins with it, so it is run only once
            made, printed = demo
            shutil.copytree(made, terminal.folder / made.name, symlinks=True)
        elif command.startswith("resight serve"):
            printed = terminal.serve(command)
        elif command.startswith("grpcurl"):
            printed = terminal.run(f'PATH="{program("grpcurl").parent}:$PATH" {command}')
        else:
            printed = terminal.run(command)
        expected = re.sub(rf"\b{READER}\b", pwd.getpwuid(os.getuid()).pw_name, shown)
        leniency = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        agrees = doctest.OutputChecker().check_output(masked(expected), masked(printed), leniency)
        assert agrees, f"{command}\nprinted:\n{printed}\nbut {page.name} shows:\n{shown}"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder that `resight demo` makes, and what it prints."""
    folder = tmp_path_factory.mktemp("demo")
    with ExitStack() as cleanup:
        printed = Terminal(folder, cleanup).run("resight demo")
    made = folder / "resight-demo"
    wait_for(lambda: not (made / "data/index/socket").exists(), "the index's process to end")
    return made, printed


@pytest.fixture
def terminal(tmp_path):
    with ExitStack() as cleanup:
        yield Terminal(tmp_path, cleanup)


def test_the_tutorial_prints_what_it_shows_and_ends_with_a_case_in_the_console(terminal, demo):
    follow(DOCS / "tutorial.md", terminal, demo)

    console = httpx.get(
        f"http://{HOST}:{terminal.console_port}", follow_redirects=True, trust_env=False, timeout=PATIENCE_S
    )
    assert "clips/breakfast.mp4" in console.text


@pytest.mark.parametrize("guide", sorted(DOCS.glob("guides/*.md")), ids=lambda guide: guide.stem)
def test_a_guide_prints_what_it_shows(guide, terminal, demo):
    assert any("grpc.insecure_channel" in command for command, _ in examples(guide))
    follow(guide, terminal, demo)
