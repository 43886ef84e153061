"""The `demur` command: finds the subcommand, gathers its settings and sets the exit status."""

import os
import signal
import sys
from collections.abc import Sequence
from enum import IntEnum

from cyclopts import App, CycloptsError, Parameter
from cyclopts.config import Env

from connectors.cli.config_file import read_config_file
from connectors.flags import as_flags

COMMANDS = {
    "demo": "Watch the sidecar on a generated payments stream. Needs no Kafka.",
    "fit": "Turn a table of normal events into a reference file.",
    "replay": "Decide a file of events, as the sidecar would.",
    "compare": "Test whether two tables come from the same distribution.",
    "check": "Check the broker, topics and events before a first run.",
    "run": "Run the sidecar on a Kafka topic.",
}
"""Each is the function of that name in the module of that name, imported only when it is called."""

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    DRIFT = 3
    INTERRUPTED = 130
    TERMINATED = 143


def build_app() -> App:
    app = App(
        name="demur",
        help="Tell a model when to abstain, and raise drift alerts.",
        help_epilogue="Each option is a flag, else a DEMUR_* variable, else a key of the --config file.",
        help_format="plaintext",
        version=_version,
        config=[Env("DEMUR_", command=False, show=False), read_config_file],
        default_parameter=Parameter(negative=()),
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_int_as_exit_code_else_zero",
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"connectors.cli.{name}:{name}", name=name, help=summary, sort_key=place)
    return app


def limit_threads() -> None:
    """Call before numpy is imported, or it starts a thread per host core, even in a small container."""
    for variable in THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")


def main(arguments: Sequence[str] | None = None) -> int:
    limit_threads()
    try:
        return int(build_app()(arguments))
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader left, as `head` does. Python's own last flush must not complain of it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.FAILED
    except (CycloptsError, ValueError, OSError) as error:
        from monitor.errors import InputError

        bad_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        if isinstance(error, CycloptsError | InputError | bad_path):
            return _fail(error, Exit.BAD_INPUT)
        if isinstance(error, OSError):
            return _fail(error, Exit.FAILED)
        raise


def launch() -> None:
    """The process's entry point. SIGTERM unwinds like an exception, so that unfinished files are removed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(Exit.TERMINATED))
    sys.exit(main())


def _fail(error: Exception, status: Exit) -> Exit:
    if isinstance(error, CycloptsError):
        error.verbose = False
    print(f"demur: {as_flags(str(error))}", file=sys.stderr)
    return status


def _version() -> str:
    from importlib.metadata import version

    return version("demur")
