"""The one exception that means the caller's data or settings are at fault."""


class InputError(ValueError):
    """Bad data or settings. The message names the cause and, where there is one, the fix.

    It names an option by its keyword, in backticks: `time`, or `ignore='label'`.
    """
