"""The command line, a thin layer over the Python API. Commands are grouped in files by subject."""

import gc
import os
import signal
import sys

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    # Imports make many objects and no garbage: at the default threshold a fifth of start-up is collecting.
    gc.set_threshold(200_000)
    # The work is spread over the cores by video and keyframe, so numpy's own threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from resight.cli.app import run

        status = run()
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        os._exit(status)  # a plain exit would wait for each thread to finish its video
    if "torch" not in sys.modules:  # whose extensions report what is left uncollected as leaks
        gc.freeze()
    sys.exit(status)
