"""An error in words that are safe to log and to show."""

import traceback

from connectors import logs
from connectors.flags import as_flags
from monitor.errors import InputError


def explain(error: BaseException) -> str:
    """An unexpected error's own words are left out, since they may quote an event."""
    if isinstance(error, InputError | OSError):
        return logs.redact(as_flags(str(error)))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"Unexpected {type(error).__name__} at {place.filename}:{place.lineno}."
