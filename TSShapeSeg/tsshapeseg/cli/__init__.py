"""The `tsshapeseg` command. Nothing heavy is imported until a command needs it."""

import os
import sys
from collections.abc import Sequence

from tsshapeseg.cli.parser import build_parser
from tsshapeseg.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 done, 1 some cases of a batch failed, 2 bad input."""
    chosen = build_parser().parse_args(arguments)
    if chosen.command != "train":
        # The matrices are small: threads only slow start-up, and would fight a batch's workers for the cores.
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(variable, "1")
    try:
        from tsshapeseg.cli import commands

        return getattr(commands, chosen.command)(chosen) or 0
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "The computer ran out of memory. Crop the scan, or run fewer --jobs."
    except OSError as error:
        message = f"{error.filename or 'The output'}: {error.strerror or error}."
    except KeyboardInterrupt:
        print("\nInterrupted." + " Run the same command to resume." * (chosen.command == "batch"), file=sys.stderr)
        return INTERRUPTED
    print(f"tsshapeseg {chosen.command}: error: {message}", file=sys.stderr)
    return BAD_INPUT
