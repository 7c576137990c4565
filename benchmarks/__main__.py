"""Runs the benchmark, prints its figures beside their goals, and writes them into docs/benchmarks.md."""

import argparse
import pkgutil
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.measuring import Bench, Row

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"

PARTS = {
    "speed": "speed:against_the_stack",
    "signals": "banks.every_signal:rows",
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
    "bank-pictures": "banks.pictures:many_pictures",
    "bank-cost": "banks.cost:many_entries",
    "look-back": "banks.cost:looking_back",
    "bank-sounds": "banks.sounds:rows",
    "hash-copies": "banks.hash_lists:copies",
    "hash-samples": "banks.hash_lists:samples",
    "hash-million": "banks.hash_lists:million",
    "bank-text": "banks.text:rows",
    "words-cost": "banks.words:cost",
    "words-search": "banks.words:search",
    "budget": "budget:rows",  # last, since it leaves this process set up as a worker
}
"""Each part's function. It is imported only when it is run, so that no other part's needs get in the way."""


def tables(rows: Sequence[Row]) -> str:
    """Write the rows in Markdown, with one table for each set of columns."""
    by_columns: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        by_columns.setdefault(tuple(row.cells), []).append(row)
    return "\n".join(_table(columns, alike) for columns, alike in by_columns.items())


def _table(columns: Sequence[str], rows: Sequence[Row]) -> str:
    headings = ["Figure", "Goal", *columns]
    lines = [headings, ["---"] * len(headings), *([row.name, row.goal, *row.cells.values()] for row in rows)]
    if not any(row.goal for row in rows):
        lines = [[name, *cells] for name, _, *cells in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def publish(part: str, rows: Sequence[Row], page: Path = PAGE) -> None:
    """Put the rows between the part's markers on the page."""
    opening, closing = f"<!-- {part} -->\n", f"<!-- /{part} -->"
    before, _, rest = page.read_text("utf-8").partition(opening)
    if closing not in rest:
        raise LookupError(f"{page} has no markers for {part}")
    page.write_text(f"{before}{opening}\n{tables(rows)}\n{rest[rest.index(closing) :]}", "utf-8")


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
                print(f"{part}: {row.name}:", *row.cells.values(), file=sys.stderr)
            if not bench.trial:
                publish(part, rows[before:])
        except Exception:  # the other parts may have taken an hour
            traceback.print_exc()
            failed.append(part)
        print(f"{part} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(tables(rows), end="")
    if failed:
        print(f"These parts failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
