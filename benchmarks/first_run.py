"""Times `resight demo` with nothing compiled, beside another checkout's, such as a release's.

    python -m benchmarks.first_run OTHER_CHECKOUT

Both use this environment's packages and the hub's cache, so that neither is timed installing or downloading.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub.constants import HF_HOME

from benchmarks.measuring import RESIGHT, Measure, gigabytes, measure

CHECKOUT = Path(__file__).parent.parent


def first_demo(checkout: Path) -> Measure:
    with TemporaryDirectory() as scratch:
        variables = {
            "PYTHONPATH": os.pathsep.join(
                [str(checkout.resolve()), *filter(None, [os.getenv("PYTHONPATH")])]
            ),
            "PYTHONSAFEPATH": "1",
            "HF_HOME": HF_HOME,
            "HOME": scratch,
            "XDG_CACHE_HOME": scratch,
        }
        assignments = [f"{name}={value}" for name, value in variables.items()]
        return measure(["env", *assignments, *RESIGHT, "demo", "--output", Path(scratch, "demo")])


def main(other: Path) -> None:
    ours, theirs = first_demo(CHECKOUT), first_demo(other)
    for name, result in ("This checkout", ours), (other, theirs):
        print(f"{name}: {result.wall_s:.0f} s, with a peak of {gigabytes(result.peak_bytes)}")
    print(f"Ratio: {ours.wall_s / theirs.wall_s:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
