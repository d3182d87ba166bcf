"""Many cases: a folder for each, and one cohort table."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from tsshapeseg import __version__
from tsshapeseg.errors import Cancelled, InputError, Progress, no_progress
from tsshapeseg.files.atomic import PathName, refuse_existing
from tsshapeseg.files.cases import COHORT_TABLE, Case, read_cases
from tsshapeseg.files.digest import input_digest
from tsshapeseg.files.reading import naming
from tsshapeseg.presets import load_preset
from tsshapeseg.settings import PRESETS
from tsshapeseg.study.case import USUAL, Options, examine
from tsshapeseg.study.cohort import cohort_csv, cohort_row
from tsshapeseg.study.ledger import Record, publish
from tsshapeseg.study.outputs import SEGMENTATION, case_files, earlier_outputs, protect_inputs

POLL_SECONDS = 0.2  # how often `progress` gets its chance to cancel


@dataclass(frozen=True)
class Outcome:
    """`row` is the case's line of the cohort table. `set_aside` are results that were changed by hand, and so moved."""

    row: dict[str, Any]
    resumed: bool = False
    set_aside: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Batch:
    """`rows` are those of the cohort table, in the order of the list."""

    rows: list[dict[str, Any]]
    set_aside: list[Path]

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["status"] == "failed"]


def run_batch(
    case_list: PathName,
    out: PathName,
    options: Options = USUAL,
    *,
    executor: Executor | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    on_case: Callable[[Outcome, int, int], None] | None = None,
) -> Batch:
    """Runs each case of a CSV list, in this process or on an executor whose workers see the same files.

    A bad case is reported in its row and stops no other. A case whose inputs, options and results are as the last run
    left them is not done again. `on_case` gets each outcome, how many there have been, and how many there will be.
    """
    cases, out = read_cases(case_list), Path(out).absolute()
    load_preset(options.preset)
    if options.preset not in PRESETS:
        options = replace(options, preset=str(Path(options.preset).absolute()))
    if (out / COHORT_TABLE).resolve() == Path(case_list).resolve():
        raise InputError(f"The cohort table would replace {case_list}. Choose another output folder.")
    if not overwrite and COHORT_TABLE not in Record.read(out).files:
        refuse_existing([out / COHORT_TABLE])
    with naming(out):
        out.mkdir(parents=True, exist_ok=True)
    rows: dict[str, dict[str, Any]] = {}
    set_aside: list[Path] = []

    def tick(done: float) -> None:
        progress((len(rows) + done) / len(cases))

    for outcome in _outcomes(cases, out, options, overwrite, executor, tick):
        rows[outcome.row["case"]] = outcome.row
        set_aside += outcome.set_aside
        if on_case:
            on_case(outcome, len(rows), len(cases))
    ordered = [rows[case.name] for case in cases]
    set_aside += publish(out, {COHORT_TABLE: cohort_csv(ordered)}, "", {}, overwrite)
    progress(1.0)
    return Batch(ordered, set_aside)


def _outcomes(
    cases: Sequence[Case], out: Path, options: Options, overwrite: bool, executor: Executor | None, tick: Progress
) -> Iterator[Outcome]:
    """In the order in which they finish. A later visit starts once the earlier one has been outlined."""
    named = {case.name: case for case in cases}
    followers: dict[str, list[Case]] = {}
    for case in reversed(cases):
        awaited = case.earlier if case.earlier and named[case.earlier].points else ""
        followers.setdefault(awaited, []).append(_with_earlier(case, named, out))
    ready: list[tuple[Case, str]] = [(case, "") for case in followers.get("", [])]
    running: dict[Future[Outcome], Case] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        while ready or running:
            tick(0)
            if ready:
                case, obstacle = ready.pop()
                if executor and not obstacle:
                    running[future := _submit(executor, case, out / case.folder, options, overwrite)] = case
                    future.add_done_callback(finished.put)
                    continue
                outcome = (
                    _failure(case, obstacle) if obstacle else _run(case, out / case.folder, options, overwrite, tick)
                )
            else:
                try:
                    future = finished.get(timeout=POLL_SECONDS)
                except Empty:
                    continue
                case = running.pop(future)
                error = "it was cancelled" if future.cancelled() else future.exception()
                outcome = (
                    _failure(case, f"Its worker stopped, perhaps out of memory: {error}") if error else future.result()
                )
            obstacle = f"Its earlier visit, {case.name}, failed." * (outcome.row["status"] == "failed")
            ready += [(follower, obstacle) for follower in followers.get(case.name, [])]
            yield outcome
    finally:
        for future in running:
            future.cancel()


def _submit(executor: Executor, *job: Any) -> "Future[Outcome]":
    try:
        return executor.submit(_run, *job)
    except RuntimeError as error:  # a pool that has lost a process takes no more work
        future: Future[Outcome] = Future()
        future.set_exception(error)
        return future


def _with_earlier(case: Case, named: Mapping[str, Case], out: Path) -> Case:
    if not case.earlier:
        return case
    earlier = named[case.earlier]
    return replace(case, earlier_mask=earlier.mask or out / earlier.folder / SEGMENTATION, earlier_image=earlier.image)


def _failure(case: Case, reason: str) -> Outcome:
    return Outcome({"case": case.name, "status": "failed", "error": reason})


def _run(case: Case, folder: Path, options: Options, overwrite: bool, progress: Progress = no_progress) -> Outcome:
    try:
        inputs, record = _inputs_digest(case, options), Record.read(folder)
        if not overwrite and record.inputs == inputs and record.is_intact(folder):
            return Outcome(record.row | {"case": case.name, "status": "ok"}, resumed=True)
        if folder.exists():
            protect_inputs(case, earlier_outputs(case, folder) + [folder / name for name in record.files])
        findings = examine(case, options, progress)
        row = cohort_row(findings)
        return Outcome(row, set_aside=tuple(publish(folder, case_files(findings), inputs, row, overwrite)))
    except Cancelled:
        raise
    except InputError as error:
        return _failure(case, str(error))
    except Exception as error:  # whatever is wrong with one case, the others go on
        return _failure(case, f"Unexpected {type(error).__name__}: {error}")


def _inputs_digest(case: Case, options: Options) -> str:
    """Of contents and not of paths, so that a study can be moved."""
    facts = asdict(case) | asdict(options)
    facts |= {"preset": load_preset(case.preset or options.preset).digest, "version": __version__}
    return sha256(json.dumps(facts, default=input_digest).encode()).hexdigest()
