"""Times the console's pages on data folders: python -m benchmarks.console SMALL LARGE"""

import argparse
import html
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import httpx

from resight import console
from resight.api.serving import serving
from resight.settings import Settings

LISTS = (
    "/review",
    "/review?list=block",
    "/review?list=decided",
    "/videos",
    "/videos?status=failed",
    "/videos?starting=a",
    "/search",
    "/banks",
    "/upload",
    "/pipeline",
    "/holds",
    "/audit",
)
REACHED = ("/videos?after", "/video?", "/match?", "/bank?", "/entry?", "/hold?", "/picture/video?")
"""Pages that need an id or a place in a list. Of each, the first that another page links to is timed."""
TURNS = 30


def page_times(folders: Sequence[Path], turns: int = TURNS) -> dict[str, list[float]]:
    """For each page that every folder has, its median seconds in each. The folders are asked in turns."""
    with ExitStack() as running:
        sites = [running.enter_context(_console_on(folder)) for folder in folders]
        addresses = list(map(_addresses, sites))
        times_s = {}
        for page in (page for page in addresses[0] if all(page in each for each in addresses)):
            samples = defaultdict(list)
            for _ in range(turns):
                for site, address in zip(sites, addresses, strict=True):
                    started = time.perf_counter()
                    site.get(address[page]).raise_for_status()
                    samples[site].append(time.perf_counter() - started)
            times_s[page] = list(map(median, samples.values()))
        return times_s


@contextmanager
def _console_on(folder: Path) -> Iterator[httpx.Client]:
    any_port = {group: {"port": 0} for group in ("api", "console", "monitoring")}
    with (
        serving(Settings(**any_port).embedded_in(folder.resolve(strict=True)), console.serving) as addresses,
        httpx.Client(base_url=addresses.console, trust_env=False, timeout=60) as site,
    ):
        yield site


def _addresses(site: httpx.Client) -> dict[str, str]:
    found, unread = {page: page for page in LISTS}, list(LISTS)
    while unread:
        links = re.findall(r'(?:href|src)="([^"]+)"', site.get(unread.pop()).raise_for_status().text)
        for link in map(html.unescape, links):
            if page := next((page for page in REACHED if link.startswith(page) and page not in found), None):
                found[page] = link
                unread.append(link)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="data folders in which no token was made")
    for page, times_s in page_times(parser.parse_args().folders).items():
        columns = "".join(f"{1000 * time_s:8.1f} ms" for time_s in times_s)
        print(f"{page:24}{columns}{times_s[-1] / times_s[0]:8.2f}×")


if __name__ == "__main__":
    main()
