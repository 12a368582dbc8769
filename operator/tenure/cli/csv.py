"""CSV in which a user's text stays text, whatever a spreadsheet would make of it."""

import csv
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal

from tenure.cli.output import printable

# With their full-width forms, which some spreadsheets take for the same.
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Text is always quoted, or a reader that splits at semicolons would start a new cell in the middle of it.
    writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows([_cell(each) for each in row] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, Decimal):
        return _Plain(value)
    if not isinstance(value, str):
        return value
    text = printable(value).replace("\n", "\\n").replace("\t", "\\t")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text


class _Plain(Decimal):
    def __str__(self) -> str:
        return format(self, "f")  # never 1E-7
