"""The ways in which a stored file goes bad."""

import os
import random
import subprocess
import zlib


def missing(path):
    path.unlink()


def empty(path):
    os.truncate(path, 0)


def cut(path):
    os.truncate(path, path.stat().st_size // 3)


def foreign(path):
    """Other bytes at its start, the same size, and another program's file beside it."""
    with path.open("r+b") as file:
        file.write(random.Random(zlib.crc32(path.name.encode())).randbytes(min(path.stat().st_size, 1 << 19)))
    (path.parent / ".DS_Store").write_text("stray")


EVERY_HARM = (missing, empty, cut, foreign)


def copy_folder(source, target):
    """Unlike shutil, it keeps the holes in Edge's files, which are most of them."""
    subprocess.run(["cp", "-R", "-p", f"{source}/.", target], check=True)
