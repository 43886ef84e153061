"""The core's messages name options as keywords. A command's user knows them as flags."""

import re

_KEYWORD = re.compile(r"""`([a-z_]+)(?:=(?:'(\w[\w.-]*)'|('[^`]*'|"[^`]*")))?`""")
_OPTIONS = {
    *("ignore", "categorical", "numeric", "time", "decimal", "allow"),
    *("prediction", "score", "score_of", "label", "cost"),
}


def as_flags(message: str) -> str:
    """`ignore='label'` becomes --ignore label."""

    def flag(found: re.Match[str]) -> str:
        name, value = found[1], found[2] or found[3]
        return f"--{name.replace('_', '-')} {value or ''}".rstrip() if name in _OPTIONS else found[0]

    return _KEYWORD.sub(flag, message)
