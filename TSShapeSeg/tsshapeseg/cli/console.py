"""Tables go to standard output, and everything meant for a person to standard error."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from tsshapeseg.errors import Progress

SECONDS_BETWEEN = {"terminal": 0.2, "log": 30.0}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def put(text: str) -> None:
    """UTF-8, whatever the locale."""
    try:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        if not isinstance(error, BrokenPipeError):  # `head` has seen enough
            raise


@contextmanager
def progress_line(label: str) -> Iterator[Progress]:
    """One line that a terminal redraws; in a log, a line now and then."""
    terminal, shown, furthest = sys.stderr.isatty(), monotonic(), 0.0

    def show(done: float) -> None:
        nonlocal shown, furthest
        furthest = max(furthest, done)
        if monotonic() - shown > SECONDS_BETWEEN["terminal" if terminal else "log"]:
            shown = monotonic()
            print(f"{label} {furthest:4.0%}", end="\r" if terminal else "\n", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if terminal:
            print(" " * (len(label) + 5), end="\r", file=sys.stderr, flush=True)
