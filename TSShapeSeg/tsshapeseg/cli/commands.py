"""What each command does. Each imports what it alone needs."""

from argparse import Namespace
from dataclasses import fields, replace
from typing import Any

from tsshapeseg.cli.console import progress_line, put, say
from tsshapeseg.cli.flags import settings_of
from tsshapeseg.errors import InputError
from tsshapeseg.files.atomic import atomic_files, refuse_existing, write_bytes, write_text
from tsshapeseg.study import Case, Findings, Options, examine, run_batch, run_case
from tsshapeseg.study.batch import Outcome
from tsshapeseg.study.outputs import sheet_csv


def demo(chosen: Namespace) -> None:
    from tsshapeseg.study.demo import run_demo

    with progress_line("Outlining") as progress:
        agreement = run_demo(chosen.out, overwrite=chosen.overwrite, progress=progress).agreement
    assert agreement
    lines = [f"{'':9}{'Lesions':>8}{'Load (mL)':>11}"]
    for label, table in {"True": agreement.reference, "Measured": agreement.table}.items():
        lines.append(f"{label:9}{table.count:8}{table.load_ml:11.3f}")
    lines.append(f"Dice {agreement.dice:.3f}, from one click a lesion.")
    lines.append(f"See {chosen.out / 'report.html'} and {chosen.out / 'overlay.png'} (true in green, measured in red).")
    put("\n".join([*lines, ""]))


def segment(chosen: Namespace) -> None:
    _examined(chosen)


def measure(chosen: Namespace) -> None:
    put(sheet_csv(_examined(chosen), chosen.table))


compare = evaluate = measure  # they differ in the files that they take, and the table that they print


def batch(chosen: Namespace) -> int:
    from tsshapeseg.cli.workers import Workers, dask_cluster, usable_cores

    def show(outcome: Outcome, done: int, total: int) -> None:
        row = outcome.row
        news = f"FAILED. {row['error']}" if "error" in row else _load(row["count"], row["load_ml"])
        news += " (done before)" * outcome.resumed
        say(f"[{done}/{total}] {row['case']}: {news} {row.get('warnings', '')}".strip())

    options = _options(chosen)
    with dask_cluster(chosen.dask) if chosen.dask else Workers(chosen.jobs or usable_cores()) as executor:
        result = run_batch(
            chosen.cases, chosen.out, options, executor=executor, overwrite=chosen.overwrite, on_case=show
        )
    for path in result.set_aside:
        say(f"A result had been changed since it was written. The changed file is now {path}.")
    failed = [row["case"] for row in result.failed]
    failures = f"{len(failed)} failed: {', '.join(failed[:10])}" if failed else "none failed"
    say(f"Wrote {chosen.out / 'cohort.csv'}. Of {len(result.rows)} cases, {failures}.")
    return 1 if result.failed else 0


def replay(chosen: Namespace) -> None:
    from tsshapeseg import editing
    from tsshapeseg.files.slicer_nrrd import seg_nrrd_bytes

    if chosen.out:
        _require_suffix(chosen, ".seg.nrrd")
        refuse_existing([] if chosen.overwrite else [chosen.out])
    with progress_line("Replaying") as progress:
        contrasts = chosen.contrasts or ()
        result = editing.replay(chosen.image, chosen.mask, preset=chosen.preset, contrasts=contrasts, progress=progress)
    if chosen.out:
        write_bytes(chosen.out, seg_nrrd_bytes(result), overwrite=chosen.overwrite)
    for each in result.segments:
        put(f"{each.name}: the log gives the same {each.region.count:,} voxels.\n")


def train(chosen: Namespace) -> None:
    if chosen.shipped:
        from tsshapeseg.training.shipped import retrain

        refuse_existing([] if chosen.overwrite else chosen.out.glob("*.npz"))
        with progress_line("Training") as progress:
            retrain(chosen.data, chosen.out, progress)
        say(f"Wrote the presets to {chosen.out}.")
        return
    from tsshapeseg.training.own import train_preset
    from tsshapeseg.training.scans import read_scans

    _require_suffix(chosen, ".npz")
    report = chosen.out.with_suffix(".html")
    refuse_existing([] if chosen.overwrite else [chosen.out, report])
    scans = read_scans(chosen.data)
    with atomic_files(chosen.out.parent):  # finds a folder that cannot be written before the long work
        pass
    details = {"name": chosen.name or chosen.out.stem, "base": chosen.base, "seed": chosen.seed}
    details |= {"steps": chosen.steps} if chosen.steps else {}
    with progress_line("Training") as progress:
        training = train_preset(scans, **details, progress=progress)
    training.preset.save(chosen.out, overwrite=chosen.overwrite)
    write_text(report, training.report_html, overwrite=chosen.overwrite)
    for row in training.accuracy:
        say("; ".join(f"{column}: {value}" for column, value in row.items()))
    say(f"Wrote {chosen.out} and {report}.")


def _require_suffix(chosen: Namespace, suffix: str) -> None:
    if not chosen.out.name.endswith(suffix):
        raise InputError(f"The name of the output, {chosen.out}, must end in {suffix}.")


def _given(chosen: Namespace, kind: type) -> dict[str, Any]:
    """The arguments that are named after a dataclass's fields."""
    values = {field.name: getattr(chosen, field.name, None) for field in fields(kind)}
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in values.items() if value is not None
    }


def _options(chosen: Namespace) -> Options:
    return Options(**_given(chosen, Options), settings=settings_of(chosen))


def _load(count: int, load_ml: float) -> str:
    return f"{count:,} lesion{'s' * (count != 1)}, {load_ml:,.3f} mL"


def _examined(chosen: Namespace) -> Findings:
    """Also writes the folder, if there is one, and sums up."""
    case, options = Case(**_given(chosen, Case)), _options(chosen)
    with progress_line("Working") as progress:
        if chosen.out:
            findings = run_case(case, chosen.out, options, overwrite=chosen.overwrite, progress=progress)
        else:
            findings = examine(case, replace(options, typicality=chosen.table == "lesions"), progress)
    for warning in findings.warnings:
        say(f"Warning: {warning}")
    table, settings = findings.table, options.settings
    stated = f"connectivity {settings.connectivity}, smallest lesion {settings.min_volume_mm3:g} mm3"
    say(f"{_load(table.count, table.load_ml)}{f' in frame {findings.frame}' * (len(findings.tables) > 1)} ({stated}).")
    if comparison := findings.comparison:
        counts = ", ".join(f"{count} {status}" for status, count in comparison.counts.items() if count) or "no lesions"
        how = "registered" if comparison.registered else "taken to be aligned"
        say(f"Since the earlier visit ({how}): {comparison.load_change_ml:+,.3f} mL; {counts}.")
    if agreement := findings.agreement:
        counts = f"{len(agreement.found)} found, {len(agreement.missed)} missed, {len(agreement.extra)} extra"
        say(f"Against the reference: Dice {agreement.dice:.3f}, {agreement.load_difference_ml:+,.3f} mL; {counts}.")
    if chosen.out:
        say(f"Wrote {chosen.out / 'report.html'} and the files beside it.")
    return findings
