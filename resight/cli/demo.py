"""The demo command: each of resight's four answers, on a few clips."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from resight.admin import setup
from resight.cli import descriptions, tables, terminal
from resight.cli.commands import Config, Json, Set, settings_from
from resight.cli.servers import serve_until_stopped
from resight.cli.videos import ingest_and_report
from resight.library import Library
from resight.v1.moderation_pb2 import KIND_DESCRIPTION
from resight.v1.video_pb2 import STATUS_DONE


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the clips and the contact sheet.")
    ] = Path("resight-demo"),
    serve: Annotated[bool, typer.Option("--serve", help="Then open it all in the console.")] = False,
    words: Annotated[
        bool, typer.Option("--words", help="Also moderate and search by words. It downloads 813 MB more.")
    ] = False,
    as_json: Json = False,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The data folder. [default: one in the output folder]")
    ] = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Make a few clips, and find their shared objects, a re-upload, a pictured thing, and their verdicts."""
    from resight.cli.demo_clips import describe, fill_banks, make_files, remove_banks

    settings = settings_from(data or output / "data", config, assignments)
    if data is None:  # the demo's clips stay out of the user's own stores
        settings = settings.embedded_in(settings.data)
    setup.start_compiling(settings)
    terminal.tell(f"Making clips in {output / 'clips'}")
    files, sheet = make_files(output), output / "matches.jpg"
    with Library(settings) as library:
        remove_banks(library)
        outcomes = ingest_and_report(library, files.clips, as_json, replace=True)
        if any(outcome.status != STATUS_DONE for outcome in outcomes):
            raise typer.Exit(1)
        ids = [outcome.video_id for outcome in outcomes]
        library.contact_sheet(ids, sheet)
        if not as_json:
            _print_findings(library, ids, files.example)
        fill_banks(library, files)
        if not as_json:
            print("\n4. Which show something that is in a bank?\n")
            tables.print_verdicts(map(library.verdicts.get, ids), as_json, library.show)
        if words:
            describe(library)
        if words and not as_json:
            _print_words(library, ids)
    terminal.tell(f"What matched is drawn in {sheet}")
    if serve:
        serve_until_stopped(
            settings.model_copy(update={"api": settings.api.model_copy(update={"port": 0})}), _open
        )
    terminal.tell(
        f"To see it in the console: {shlex.join(['resight', 'serve', '--data', str(settings.data)])}"
    )


def _print_findings(library: Library, ids: list[str], example: Path) -> None:
    matches = [library.matches(video_id) for video_id in ids]
    print("\n1. Which videos show the same object?\n")
    tables.print_object_matches(matches)
    print("2. Which are re-uploads, and of which seconds?\n")
    tables.print_copies(matches)
    print("3. Where does the thing in a picture appear?\n")
    found = library.search(example, videos=ids)
    confident = [hit for hit in found.hits if hit.confident]
    found.ClearField("hits")
    found.hits.extend(confident)
    tables.print_sightings(found)


def _print_words(library: Library, ids: list[str]) -> None:
    from resight.cli.demo_clips import DESCRIPTION, SOUGHT

    print(f'5. Which show "{DESCRIPTION}", of which no bank has a picture?\n')
    verdicts = map(library.verdicts.get, ids)
    flagged = [each for each in verdicts if any(found.kind == KIND_DESCRIPTION for found in each.evidence)]
    tables.print_verdicts(flagged, False, library.show)
    print(f'6. Which fit the words "{SOUGHT}" best?\n')
    descriptions.print_search(library.search_words(SOUGHT, videos=ids, top=3))


def _open(url: str) -> None:
    terminal.tell(f"The console is at {url} until you press Ctrl-C.")
    if sys.stdout.isatty():
        typer.launch(url)
