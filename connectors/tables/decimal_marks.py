"""`--decimal`: numbers with a decimal comma or with grouped thousands, rewritten plainly."""

import re

_NUMBERS = {
    ",": re.compile(r" *[-+]?([1-9]\d{0,2}([. \xa0\u202f]\d{3})+|\d+)(,\d+)?([eE][-+]\d+)? *"),
    ".": re.compile(r" *[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d+)? *"),
}
_TO_PLAIN = {
    ",": str.maketrans(",", ".", ". \xa0\u202f"),
    ".": str.maketrans("", "", ",' \xa0\u202f"),
}


def with_points(cells: list[str], decimal: str) -> list[str]:
    is_number, plain = _NUMBERS[decimal].fullmatch, _TO_PLAIN[decimal]
    return [cell.translate(plain) if is_number(cell) else cell for cell in cells]
