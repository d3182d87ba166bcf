"""What can go wrong that is not a bug, and how long work reports and is stopped."""

from collections.abc import Callable


class InputError(ValueError):
    """Bad input. The message names the cause, in words fit to show to a user."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work. Nothing has been changed."""


Progress = Callable[[float], None]
"""Called with the share done, 0 to 1. It may raise `Cancelled`."""


def no_progress(done: float) -> None:
    """The default `Progress`."""


def part_of(progress: Progress, at: int, count: int) -> Progress:
    """The progress of the job at place `at` among `count` equal ones."""
    return lambda done: progress((at + done) / count)
