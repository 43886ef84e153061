"""`--decimal`: numbers with a decimal comma or with grouped thousands, rewritten plainly."""

import re

from monitor.errors import InputError

_NUMBERS = {
    ",": re.compile(r" *[-+]?([1-9]\d{0,2}([. \xa0\u202f]\d{3})+|\d+)(,\d+)?([eE][-+]\d+)? *"),
    ".": re.compile(r" *[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d+)? *"),
}
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_POINTED = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")
_TO_PLAIN = {
    ",": str.maketrans(",", ".", ". \xa0\u202f"),
    ".": str.maketrans("", "", ",' \xa0\u202f"),
}


def with_points(cells: list[str], width: int, decimal: str) -> list[str]:
    """`cells` come row after row, `width` to each."""
    if decimal == "," and "." in "".join(cells):
        for column in (cells[at::width] for at in range(width)):
            pointed = next(filter(_POINTED.fullmatch, column), None)
            if pointed and (grouped := next(filter(_GROUPED.fullmatch, column), None)):
                raise InputError(
                    f"with --decimal ',' {grouped} is a whole number, but its column also holds {pointed}. "
                    "If this file has decimal points, leave --decimal out."
                )
    is_number, plain = _NUMBERS[decimal].fullmatch, _TO_PLAIN[decimal]
    return [cell.translate(plain) if is_number(cell) else cell for cell in cells]
