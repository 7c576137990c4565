"""The commands about banks. One that changes something returns once the verdicts agree with it."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import tables, terminal
from resight.cli.commands import ActionWord, BoxText, Commands, Json, Note, box_from
from resight.errors import ResightError
from resight.identifiers import as_text
from resight.library import Library
from resight.moderation.texts import Change, Label, Order
from resight.rendering.wording import counted
from resight.v1.moderation_pb2 import ENTRY_STATE_REMOVED, Entry
from resight.v1.recognition_pb2 import Classifier

bank = Commands("bank", "Lists of examples that uploads are judged against.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The bank's.")]
Entries = Annotated[
    list[str] | None,
    typer.Argument(metavar="ENTRY", help="Its id, your own id for it, or its file's name. By default all."),
]
IfHeld = Annotated[
    bool, typer.Option("--if-held", help="Decide the case of a flood, unless another moderator already has.")
]
MAX_PRINTED = 100
"""A change to the whole of a larger bank is told as a count."""
_SETTLING = "Updating verdicts"
_ACTION_HELP = "What a match calls for. An allow bank exempts the footage that it holds."
_TRIAL_HELP = "On trial, it records what it would have done, and does nothing."


@bank.add
def create(
    library: Library,
    name: Name,
    action: Annotated[ActionWord, typer.Option(help=_ACTION_HELP)] = ActionWord.REVIEW,
    trial: Annotated[bool, typer.Option("--trial", help=_TRIAL_HELP)] = False,
    as_json: Json = False,
) -> None:
    """Make an empty bank."""
    tables.print_banks([library.banks.create(name, action, trial=trial)], as_json)


@bank.add
def add(
    library: Library,
    name: Name,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Videos, pictures, sounds and folders; or stored videos' ids."),
    ] = None,
    texts: Annotated[
        list[str] | None,
        typer.Option(
            "--text", metavar="TEXT", help="A phrase, domain or address to find on screen. Repeatable."
        ),
    ] = None,
    words: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help='A description, such as "a gun". Repeatable.')
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(metavar="MODEL", help="An image classifier: its hub id, or its folder.")
    ] = None,
    classifier_label: Annotated[
        str, typer.Option("--label", metavar="NAME", help="The classifier's label to flag.")
    ] = "",
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="The probability from which it flags. [default: 0.5]")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Comes back in evidence.")] = "",
    external_id: Annotated[
        str, typer.Option("--external-id", "--id", metavar="ID", help="Your own. Comes back in evidence.")
    ] = "",
    confirmed: Annotated[
        bool, typer.Option("--confirmed", help="Vouch for it, so that no flood of matches suspends it.")
    ] = False,
    stored: Annotated[bool, typer.Option("--stored", help="Take stored videos, in place of files.")] = False,
    object_id: Annotated[
        str | None, typer.Option("--object", metavar="ID", help="Take this major object of a stored video.")
    ] = None,
    at: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Take a picture from a stored video at this time.")
    ] = None,
    box: BoxText = None,
    sound: Annotated[
        bool, typer.Option("--sound", help="Take a video's sound, in place of its footage.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add entries, and check the earlier uploads against them.

    A video is matched as a copy, a picture as a sighting, and an object as an object. A bad file stops
    nothing else, and makes the exit status 1. After an interruption, the same command carries on.
    """
    label, part = Label(reason=reason, external_id=external_id, confirmed=confirmed), box_from(box)
    sources, of_sources = sources or [], stored or object_id is not None or at is not None or part or sound
    if sum(map(bool, (sources, texts, words, classifier is not None))) != 1 or (of_sources and not sources):
        raise typer.BadParameter("give either files, or --text, or --words, or --classifier")
    if bool(classifier_label) != (classifier is not None) or (threshold is not None and classifier is None):
        raise typer.BadParameter("give --classifier and --label together, and --threshold only with them")
    with terminal.step_bar("Banking") as progress:
        if texts:
            additions = library.bank_texts(name, texts, label, progress=progress)
        elif words:
            additions = library.bank_words(name, words, label, progress=progress)
        elif classifier is not None:
            choice = Classifier(
                model=as_text(classifier), label=as_text(classifier_label), threshold=threshold
            )
            additions = library.bank_classifier(name, choice, label, progress=progress)
        elif stored or object_id is not None or at is not None:
            additions = library.bank_stored(
                name, sources, label, object_id=object_id, at_s=at, box=part, sound=sound, progress=progress
            )
        else:
            additions = library.bank_files(
                name, map(Path, sources), label, box=part, sound=sound, progress=progress
            )
    if not additions:
        raise ResightError("found no video, picture or sound files")
    refused = [each for each in additions if each.error]
    if as_json:
        for each in additions:
            terminal.print_json(each)
    else:
        tables.print_entries((each.entry for each in additions if not each.error), False, "None was added.")
    for each in refused:
        terminal.complain(
            each.error if each.source in each.error.split(" ") else f"{each.source}: {each.error}"
        )
    if refused:
        raise typer.Exit(1)


@bank.add
def list_(
    library: Library,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="List this bank's entries.")] = None,
    order: Annotated[Order, typer.Option(help="Of the entries.")] = "newest",
    find: Annotated[
        str, typer.Option(metavar="TEXT", help="Only entries with this in their name or id.")
    ] = "",
    as_json: Json = False,
) -> None:
    """List the banks, or one bank's entries."""
    if name is None:
        tables.print_banks(library.banks.listed(), as_json)
    else:
        if_none = f"{name} has no {'such ' if find else ''}entries."
        tables.print_entries(library.banks.every_entry(name, order, find), as_json, if_none)


@bank.add
def set_(
    library: Library,
    name: Name,
    action: Annotated[ActionWord | None, typer.Option(help=_ACTION_HELP)] = None,
    trial: Annotated[bool | None, typer.Option("--trial/--no-trial", help=_TRIAL_HELP)] = None,
    as_json: Json = False,
) -> None:
    """Give a bank another action, or begin or end its trial."""
    if action is None and trial is None:
        raise typer.BadParameter("give --action, --trial or --no-trial")
    changed = library.banks.update(name, action, trial)
    _settle(library, name)
    tables.print_banks([changed], as_json)


@bank.add
def disable(
    library: Library,
    name: Name,
    entries: Entries = None,
    if_held: IfHeld = False,
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Stop matching entries, and withdraw the verdicts that rested on them."""
    _change(library, "disable", name, entries, as_json, note, if_held)


@bank.add
def enable(library: Library, name: Name, entries: Entries = None, as_json: Json = False) -> None:
    """Match disabled entries again, and check the earlier uploads against them."""
    _change(library, "enable", name, entries, as_json)


@bank.add
def confirm(
    library: Library,
    name: Name,
    entries: Entries = None,
    if_held: IfHeld = False,
    note: Note = "",
    as_json: Json = False,
) -> None:
    """Vouch for entries. One that a flood has suspended acts in full again, and none is suspended later."""
    _change(library, "confirm", name, entries, as_json, note, if_held)


@bank.add
def remove(
    library: Library,
    name: Name,
    entries: Entries = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase a whole bank without asking.")] = False,
    as_json: Json = False,
) -> None:
    """Erase entries or, if none is named, the whole bank. The verdicts that rested on them are withdrawn."""
    entry_ids = library.banks.find(name, *entries) if entries else None
    count = len(entry_ids) if entry_ids else library.banks.get(name).entries
    removed = list(_listed(library, name, entry_ids)) if as_json else []
    if entries:
        library.banks.change("remove", name, entry_ids)
    else:
        if not yes:
            _ask_to_erase(name, count)
        library.banks.remove(name)
    _settle(library, name, entry_ids)
    for entry in removed:
        entry.state, entry.matches = ENTRY_STATE_REMOVED, 0
        terminal.print_json(entry)
    terminal.tell(f"Entries removed from {name}: {count:,}." + ("" if entries else " The bank is gone too."))


@bank.add
def resume(library: Library) -> None:
    """Finish the work of changes that were interrupted. A running `resight serve` does so by itself."""
    with terminal.share_bar(_SETTLING) as progress:
        library.banks.settle(progress=progress)
    terminal.tell("The verdicts agree with the banks.")


def _ask_to_erase(name: str, entry_count: int) -> None:
    loss = f"the whole bank {name}, with {counted(entry_count, 'entry', 'entries')}"
    if not sys.stdin.isatty():
        raise ResightError(f"this would erase {loss}: add --yes, or name the entries to remove")
    typer.confirm(terminal.printable(f"Erase {loss}?"), abort=True, err=True)


def _change(
    library: Library,
    change: Change,
    name: str,
    entries: list[str] | None,
    as_json: bool,
    note: str = "",
    if_held: bool = False,
) -> None:
    named = library.banks.find(name, *entries) if entries else None
    changed = library.banks.change(change, name, named, note=note, if_held=if_held)
    _settle(library, name, named)  # unchanged ones too, so that the same command finishes an interrupted one
    if not (named or as_json) and (count := library.banks.get(name).entries) > MAX_PRINTED:
        terminal.tell(f"Entries changed in {name}: {len(changed):,} of {count:,}.")
    else:
        tables.print_entries(_listed(library, name, named), as_json, f"{name} has no entries.")


def _listed(library: Library, name: str, entry_ids: list[str] | None) -> Iterable[Entry]:
    return map(library.banks.entry, entry_ids) if entry_ids else library.banks.every_entry(name)


def _settle(library: Library, name: str, entry_ids: Collection[str] | None = None) -> None:
    """Wait for some entries of a bank, or all, and for no other bank."""
    with terminal.share_bar(_SETTLING) as progress:
        if entry_ids is None:
            library.banks.settle_bank(name, progress)
        else:
            library.banks.settle(entry_ids, progress)
