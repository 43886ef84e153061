"""The `demur` command: finds the subcommand, gathers its settings and sets the exit status."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from enum import IntEnum
from functools import partial

from cyclopts import App, CycloptsError, Parameter
from cyclopts.config import Env

from connectors.cli.config_file import ConfigSource, read_streams, words_of
from connectors.flags import as_flags
from monitor.errors import InputError

COMMANDS = {
    "demo": "Watch the sidecar on a generated payments stream. Needs no Kafka.",
    "fit": "Turn a table of normal events into a reference file.",
    "replay": "Decide a file of events, as the sidecar would.",
    "compare": "Test whether two tables come from the same distribution.",
    "check": "Check the broker, topics and events before a first run.",
    "run": "Run the sidecar on a Kafka topic, or on several.",
}
"""Each is the function of that name in the module of that name, imported only when it is called."""

COLLECT_AFTER = 50_000
"""New objects between garbage collections. At Python's 700, each batch's messages are scanned many times."""
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Exit(IntEnum):
    """The exit statuses."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    DRIFT = 3
    INTERRUPTED = 130
    TERMINATED = 143


def build_app(source: ConfigSource | None = None) -> App:
    app = App(
        name="demur",
        help="Tell a model when to abstain, and raise drift alerts.",
        help_epilogue="Each option is a flag, else a DEMUR_* variable, else a key of the --config file.",
        help_format="plaintext",
        version=_version,
        config=[Env("DEMUR_", command=False, show=False), source or ConfigSource()],
        default_parameter=Parameter(negative=()),
        exit_on_error=False,
        print_error=False,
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
        command, bound, unparsed = ConfigSource().parse(build_app, arguments)
        streams = dict.fromkeys(unparsed, partial(read_streams, build_app, arguments))
        return int(command(*bound.args, **bound.kwargs, **streams) or Exit.DONE)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader left, as `head` does. Python's own last flush must not complain of it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.FAILED
    except (CycloptsError, ValueError, OSError) as error:
        status = status_of(error)
        print(f"demur: {as_flags(words_of(error))}", file=sys.stderr)
        return status


def status_of(error: Exception) -> Exit:
    """Raises an error that is no fault of the input or of the surroundings."""
    bad_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
    if isinstance(error, CycloptsError | InputError | bad_path):
        return Exit.BAD_INPUT
    if isinstance(error, OSError):
        return Exit.FAILED
    raise error


def launch() -> None:
    """The process's entry point. SIGTERM unwinds like an exception, so that unfinished files are removed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(Exit.TERMINATED))
    gc.set_threshold(COLLECT_AFTER)
    sys.exit(main())


def _version() -> str:
    from importlib.metadata import version

    return version("demur")
