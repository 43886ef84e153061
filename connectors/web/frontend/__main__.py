"""`python -m connectors.web.frontend HOST PORT`, as `connectors.web.server` starts it."""

import os
import signal
import sys


def main(host: str, port: str) -> None:
    # A service manager signals every process, but the port is to answer until the streams have committed.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library's print must not pass for a message.

    # Only now, since the libraries take most of a second.
    from connectors.web.frontend.serving import serve

    serve(host, int(port), sys.stdin.buffer, pipe)


if __name__ == "__main__":
    main(*sys.argv[1:])
