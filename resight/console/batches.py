"""Forms with several files. Each file is taken or refused alone, and the reply says which."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Generic, TypeVar

from flask import Response
from werkzeug.datastructures import FileStorage

from resight.console import replies
from resight.console.files import name_of
from resight.errors import ResightError

_Result = TypeVar("_Result")


@dataclass
class Batch(Generic[_Result]):
    files: Sequence[FileStorage]
    taken: dict[int, _Result] = field(default_factory=dict)
    """By each file's number in the form."""
    refused: dict[int, tuple[HTTPStatus, str]] = field(default_factory=dict)

    def reply(self, url: str, said: str) -> Response:
        """Go on to a page or, if a file was refused, stay on the form, which then keeps only such files."""
        if not self.refused:
            return replies.done(url, said)
        status, cause = next(iter(self.refused.values()))
        if len(self.files) == 1:
            return replies.refuse(status, cause)
        lines = [f"Refused {name_of(self.files[number])}: {why}" for number, (_, why) in self.refused.items()]
        if not self.taken:
            return replies.refuse(status, "\n".join(["No file was taken.", *lines]))
        names = ", ".join(name_of(self.files[number]) for number in self.taken)
        told = "\n".join([said, f"Taken: {names}", *lines])
        return replies.refuse(HTTPStatus.MULTI_STATUS, told, taken=list(self.taken))


def take_each(files: Sequence[FileStorage], take: Callable[[FileStorage], _Result]) -> Batch[_Result]:
    batch = Batch[_Result](files)
    for number, file in enumerate(files):
        try:
            batch.taken[number] = take(file)
        except ResightError as error:
            batch.refused[number] = replies.explain(error)
    return batch
