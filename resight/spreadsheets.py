"""Writes CSV that a spreadsheet shows as it is, and runs none of."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

DELIMITERS = ",;\t|"

_CELL_START, _FORMULA = r"(^|[;\t\r\n])", r"""(?=[\s"']*[-=+@\uff0d\uff1d\uff0b\uff20])"""
_UNESCAPED, _ESCAPED = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")


def csv_lines(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield the headings, then a row at a time. Write them as UTF-8, with their line ends as they are."""
    yield "\N{BYTE ORDER MARK}" + ",".join(headings) + "\r\n"  # without which Excel guesses the encoding
    for row in rows:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_escape_formulas, row))
        yield line.getvalue()


def unescape_formulas(cell: str) -> str:
    """Return the text that `csv_lines` was given for a cell."""
    return _ESCAPED.sub(r"\1", cell) if "'" in cell else cell


def _escape_formulas(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet could take for the start of a formula.

    That is so after a semicolon, a tab or a line's end too, where some locales begin a new cell.
    """
    return _UNESCAPED.sub(r"\1'", cell)
