"""Runs a list of cases in Slicer, with no main window:

    Slicer --no-splash --no-main-window --python-script batch.py CASES.csv OUT [PRESET]

Add `--additional-module-paths PATH/TO/TSShapeSeg` if the extension is not installed. The list and the results are those
of `tsshapeseg batch`. Run it again after an interruption, and it goes on where it stopped.
"""

import sys
import traceback

import slicer


def run(cases: str, out: str, preset: str = "general") -> int:
    from TSShapeSeg import TSShapeSegLogic

    logic = TSShapeSegLogic()
    logic.preset = preset
    batch = logic.batch(cases, out)
    for row in batch.rows:
        print(row["case"], row["status"], row.get("error") or f"{row['load_ml']} mL", sep="\t")
    return int(bool(batch.failed))


def main() -> int:
    from tsshapeseg import InputError

    if len(sys.argv) not in (3, 4):
        print(__doc__, file=sys.stderr)
        return 2
    try:
        return run(*sys.argv[1:])
    except InputError as error:
        print(error, file=sys.stderr)
        return 1


# Slicer does not quit by itself, not even after an error.
try:
    status = main()
except Exception:
    traceback.print_exc()
    status = 1
slicer.util.exit(status)
