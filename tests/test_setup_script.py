"""Which build of PyTorch scripts/setup asks for. A stand-in for uv records its calls and installs nothing."""

import subprocess
from pathlib import Path

import pytest

SETUP = Path(__file__).parent.parent / "scripts" / "setup"


@pytest.mark.parametrize(("cpu_index_status", "builds"), [(0, ["cpu"]), (1, ["cpu", "pypi"])])
def test_the_cpu_build_is_tried_first_and_a_second_run_does_nothing(
    tmp_path, monkeypatch, cpu_index_status, builds
):
    monkeypatch.delenv("TORCH_FROM_PYPI", raising=False)
    files = {
        "requirements.txt": "",
        "pyproject.toml": "",
        ".venv/bin/python": "#!/bin/sh\n",
        ".venv/bin/uv": (
            "#!/bin/sh\n"
            f'case "$*" in *"--torch-backend cpu"*) echo cpu >>calls; exit {cpu_index_status};; esac\n'
            "echo pypi >>calls\n"
        ),
        "scripts/setup": SETUP.read_text(),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    for _ in range(2):
        subprocess.run([tmp_path / "scripts" / "setup"], check=True)
    assert (tmp_path / "calls").read_text().split() == builds
