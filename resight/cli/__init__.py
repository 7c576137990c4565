"""The command line, a thin layer over the Python API. Commands are grouped in files by subject."""

import atexit
import gc
import os
import signal
import sys

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    status = 1
    # Registered first, this runs last: after the threads have ended, and after every other handler.
    atexit.register(lambda: _end_process(status))
    # Imports make many objects and no garbage: at the default threshold a fifth of start-up is collecting.
    gc.set_threshold(200_000)
    # The work is spread over the cores by video and keyframe, so numpy's own threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from resight.cli.app import run

        gc.freeze()
        status = run()
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        os._exit(status)  # a plain exit would wait for each thread to finish its video
    sys.exit(status)


def _end_process(status: int) -> None:
    """Leave the memory to the system, since taking the networks apart takes a quarter of a second."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # the command has met this fault already, and told of it
            status = status or 1
    os._exit(status)
