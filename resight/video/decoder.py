"""Runs the pass over a video in a child process, so that a bad file can cost only that process."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import cast

import psutil

from resight.children import IMPORT_PATH
from resight.errors import ResightError, VideoError
from resight.settings.video import VideoSettings
from resight.video.results import Excerpt, Keyframe, Sound, StripPiece, Summary

WATCH_INTERVAL_S = 0.1

CHILD_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc hands each frame's memory back to the kernel, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}

_Request = tuple[str, Path, object]
"""The name of one of the child's jobs, a file, and the job's argument."""


class DecoderStoppedError(ResightError):
    """The decoder was closed, was told to stop or could not start. No video is to blame."""


class Decoder:
    """Scans videos one at a time, in a process that starts with the first and is replaced when lost."""

    def __init__(self, settings: VideoSettings, threads: int = 1) -> None:
        self._settings = settings
        self._threads = threads
        self._lock = threading.Lock()
        self._child: _Child | None = None
        self._scanning = False
        self._closed = False

    def scan(
        self,
        path: Path,
        on_keyframe: Callable[[Keyframe], None],
        on_strip: Callable[[StripPiece], None] | None = None,
    ) -> Summary:
        """Decode a video, handing over its keyframes and its strip in order of time. Blocks until its end.

        Raises VideoError for a bad file, perhaps after some keyframes, and DecoderStoppedError once closed.
        """
        return cast(
            Summary, self._ask(("scan", path.absolute(), on_strip is not None), on_keyframe, on_strip)
        )

    def listen(self, path: Path) -> Sound:
        """Decode a file's sound alone. This and the next two block and raise as `scan` does."""
        return cast(Sound, self._ask(("listen", path.absolute(), None)))

    def is_sound_file(self, path: Path) -> bool:
        """Say whether a file has sound, and no picture but cover art."""
        return cast(bool, self._ask(("is_sound_file", path.absolute(), None)))

    def cut(self, path: Path, excerpt: Excerpt) -> bytes:
        """Return some seconds of a file, as an MP4 file for a browser."""
        return cast(bytes, self._ask(("cut", path.absolute(), excerpt)))

    def close(self) -> None:
        """End the child process for good. Any thread may call this, even during a scan."""
        with self._lock:
            self._closed = True
            if self._child and self._scanning:
                self._child.stop()
            else:
                self._discard_child()

    def _ask(
        self,
        request: _Request,
        on_keyframe: Callable[[Keyframe], None] | None = None,
        on_strip: Callable[[StripPiece], None] | None = None,
    ) -> object:
        child = self._begin_scan()
        outcome = None
        try:
            outcome = child.ask(request, on_keyframe, on_strip)
        finally:
            with self._lock:
                self._scanning = False
                if outcome is None or self._closed:
                    self._discard_child()
        if isinstance(outcome, VideoError):
            raise outcome
        return outcome

    def _begin_scan(self) -> "_Child":
        with self._lock:
            if self._closed:
                raise DecoderStoppedError("the decoder is closed")
            if self._child is None or not self._child.is_alive():
                self._discard_child()
                self._child = _Child(self._settings, self._threads)
            self._scanning = True
            return self._child

    def _discard_child(self) -> None:
        if self._child:
            self._child.discard()
            self._child = None


class _Child:
    """The parent's end of one `resight.video.scan` process."""

    def __init__(self, settings: VideoSettings, threads: int) -> None:
        self._limits = settings.limits
        self._ready = False
        self._stopped = False
        self._connection, far_end = Pipe()
        # Not multiprocessing's spawn, which would run the user's script again in the child.
        with far_end:
            arguments = [str(far_end.fileno()), str(os.getpid()), str(threads), settings.model_dump_json()]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "resight.video.scan", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                process_group=0,  # out of reach of Ctrl-C; in a session of its own, Linux would ignore `nice`
                env=os.environ | CHILD_ENVIRONMENT | IMPORT_PATH,
            )
        self._usage = psutil.Process(self._process.pid)

    def ask(
        self,
        request: _Request,
        on_keyframe: Callable[[Keyframe], None] | None,
        on_strip: Callable[[StripPiece], None] | None,
    ) -> object:
        """Return the child's last word on a video. If this raises, the child is of no further use."""
        if not self._ready:
            self._receive()
            self._ready = True
        with suppress(OSError):  # the next read finds out why the child is gone
            self._connection.send(request)
        waited_s = 0.0
        while True:
            waited_s += self._wait_within_limits(waited_s)
            match message := self._receive():
                case None:  # a sign of life
                    pass
                case Keyframe():
                    assert on_keyframe
                    on_keyframe(message)
                case StripPiece():
                    assert on_strip
                    on_strip(message)
                case _:
                    return message

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._stopped = True
        self._process.kill()

    def discard(self) -> None:
        self.stop()
        self._process.wait()
        self._connection.close()

    def _wait_within_limits(self, waited_s: float) -> float:
        """Wait for a message, and return how long that took. Time in the caller's hands never counts."""
        limits, start = self._limits, time.monotonic()
        while True:
            arrived = self._connection.poll(WATCH_INTERVAL_S)
            stalled_s = time.monotonic() - start
            with suppress(psutil.NoSuchProcess):
                if self._usage.memory_info().rss > limits.max_memory_bytes:
                    raise VideoError(
                        f"the decoder ran out of memory (max_memory_bytes is {limits.max_memory_bytes:,})"
                    )
            if waited_s + stalled_s > limits.max_decode_s:
                raise VideoError(f"the decoder ran out of time (max_decode_s is {limits.max_decode_s:g})")
            if arrived:
                return stalled_s
            if stalled_s > limits.max_stall_s:
                raise VideoError(f"the decoder made no progress (max_stall_s is {limits.max_stall_s:g})")

    def _receive(self) -> object:
        try:
            message = self._connection.recv()
        except (EOFError, OSError):
            raise self._cause_of_death() from None
        if self._stopped:
            raise self._cause_of_death()
        return message

    def _cause_of_death(self) -> ResightError:
        status = self._process.wait()
        if self._stopped or status == -signal.SIGTERM:
            return DecoderStoppedError("the decoder was stopped")
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        if not self._ready:
            return DecoderStoppedError(f"the decoder could not start ({how})")
        return VideoError(f"the decoder crashed on this file ({how})")
