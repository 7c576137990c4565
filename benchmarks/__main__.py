"""Runs the benchmark, prints its figures beside their goals, and writes them into docs/speed.md."""

import argparse
import pkgutil
import re
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.measuring import Bench, Row

PAGE = Path(__file__).parent.parent / "docs/speed.md"

PARTS = {
    "speed": "speed:against_the_stack",
    "variety": "speed:variety",
    "thousand": "speed:thousand",
    "hour": "speed:hour",
    "kafka": "service:against_ingest",
    "sizing": "service:sizing",
    "storm": "storm:rows",
    "soak": "soak:rows",
    "search": "search:rows",
    "matching": "scale.matching:rows",
    "lookups": "scale.lookups:rows",
    "reading": "scale.reading:rows",
    "checks": "scale.checks:rows",
    "bank-copies": "banks.verdicts:copies",
    "bank-kafka": "banks.verdicts:copies_through_kafka",
    "bank-sightings": "banks.verdicts:sightings",
    "bank-viral": "banks.verdicts:viral",
    "bank-cost": "banks.cost:many_entries",
    "look-back": "banks.cost:looking_back",
}
"""Each part's function. It is imported only when it is run, so that no other part's needs get in the way."""


def table(rows: Sequence[Row]) -> str:
    lines = [("Figure", "Goal", "Measured"), ("---",) * 3, *((r.name, r.goal, r.measured) for r in rows)]
    if not any(row.goal for row in rows):
        lines = [line[::2] for line in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_rows(page: str, part: str, rows: Sequence[Row]) -> str:
    """The page, with a table of the rows between the part's markers."""
    opening, closing = f"<!-- {part} -->\n", f"<!-- /{part} -->"
    written = f"{opening}\n{table(rows)}\n{closing}"
    page, found = re.subn(f"{opening}.*?{closing}", lambda _: written, page, flags=re.DOTALL)
    if not found:
        raise LookupError(f"{PAGE} has no markers for {part}")
    return page


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder of the labelled sets")
    parser.add_argument("--cache", type=Path, default=user_cache_path("resight") / "benchmarks")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    parser.add_argument("--trial", action="store_true", help="use the smallest sizes, and write no page")
    options = parser.parse_args()
    bench = Bench(options.sets.resolve(), options.cache.resolve(), options.trial)
    bench.cache.mkdir(parents=True, exist_ok=True)

    rows, failed = [], []
    for part in options.only:
        started, before = time.monotonic(), len(rows)
        try:
            for row in pkgutil.resolve_name(f"benchmarks.{PARTS[part]}")(bench):
                rows.append(row)
                print(f"{part}: {row.name}: {row.measured}", file=sys.stderr)
            if not bench.trial:
                PAGE.write_text(with_rows(PAGE.read_text("utf-8"), part, rows[before:]), "utf-8")
        except Exception:  # the other parts may have taken an hour
            traceback.print_exc()
            failed.append(part)
        print(f"{part} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(table(rows), end="")
    if failed:
        print(f"These parts failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
