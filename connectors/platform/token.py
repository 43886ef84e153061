"""The bearer token of POST /decide."""

import os
import re
from pathlib import Path

from connectors.logs import secret
from monitor.errors import InputError

VARIABLE = "DEMUR_DECIDE_TOKEN"


def read_token(file: Path | None) -> str | None:
    text = file.read_text("utf-8-sig", "replace") if file else os.environ.get(VARIABLE) or None
    if text is None:
        return None
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise InputError(
            f"{file or VARIABLE} must hold one token of ASCII letters, digits or punctuation. "
            "Make one with `openssl rand -hex 32`."
        )
    return secret(text.strip())
