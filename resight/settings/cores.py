"""Counts the cores that this process can keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}
"""These files hold the quota, by the folder of the hierarchy: control groups 2 first, then version 1."""


def available_cores(root: Path = Path("/")) -> int:
    """A container sees all its node's cores, and is paused whenever its threads outrun its CPU limit."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([visible, *_limits(root)])


def _limits(root: Path) -> Iterator[int]:
    """Yield the limits of this process's control groups and their ancestors, rounded up to waste no time."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        for hierarchy in QUOTA_FILES.keys() & controllers.split(","):
            own = Path(group.lstrip("/"))
            for folder in (root / "sys/fs/cgroup" / hierarchy / each for each in (own, *own.parents)):
                with suppress(OSError):
                    words = " ".join((folder / name).read_text() for name in QUOTA_FILES[hierarchy])
                    quota, period = words.split()
                    if quota.isdigit():  # no limit reads "max" or "-1"
                        yield math.ceil(int(quota) / int(period))
