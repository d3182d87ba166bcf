"""The files of a case's folder."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.files.atomic import PathName, atomic_files, refuse_existing
from tsshapeseg.files.cases import Case
from tsshapeseg.files.nifti import nifti_bytes
from tsshapeseg.files.reading import naming
from tsshapeseg.files.slicer_nrrd import seg_nrrd_bytes
from tsshapeseg.files.tables import csv_bytes, csv_text
from tsshapeseg.measure.report import report_html
from tsshapeseg.measure.table import SHEETS
from tsshapeseg.study.case import USUAL, Findings, Options, examine

SEGMENTATION, LABELS = "lesions.seg.nrrd", "lesions.nii.gz"
_MASKS = re.compile(r"lesions(-frame-\d+)?\.seg\.nrrd|lesions\.nii\.gz")
_OTHERS = re.compile(r"(lesions|totals|areas|changes|agreement|matches)\.csv|report\.html")


def sheet_csv(findings: Findings, sheet: str) -> str:
    """One of `SHEETS` for every frame, or "changes", "agreement" or "matches" for the reported one."""
    frame = {"frame": findings.frame} if len(findings.tables) > 1 else {}
    if sheet == "changes" and findings.comparison:
        return findings.comparison.to_csv(**frame)
    if sheet in ("agreement", "matches") and (agreement := findings.agreement):
        return agreement.to_csv(**frame) if sheet == "agreement" else agreement.lesions_csv(**frame)
    rows: list[dict[str, Any]] = []
    for t, table in enumerate(findings.tables):
        columns, own = table.sheet(sheet)
        rows += (row | {"frame": t, "preset": findings.preset.name} for row in own)
    return csv_text([*frame, *columns, "preset"], rows)


def case_files(findings: Findings) -> dict[str, bytes]:
    """By name. The same findings give the same bytes."""
    sheets = [*SHEETS, *["changes"] * bool(findings.comparison), *["agreement", "matches"] * bool(findings.agreement)]
    files = {f"{sheet}.csv": csv_bytes(sheet_csv(findings, sheet)) for sheet in sheets}
    files["report.html"] = report_html(
        findings.table,
        findings.image,
        findings.comparison,
        agreement=findings.agreement,
        title=findings.case.name or "Lesion report",
        details=findings.details,
        warnings=findings.warnings,
        frame=findings.frame,
        series=findings.tables,
    ).encode(errors="replace")
    if findings.case.points and (image := findings.image):
        labels = [frame.labels() for frame in findings.frames]
        files[LABELS] = nifti_bytes(replace(image, voxels=np.stack(labels) if len(labels) > 1 else labels[0]))
        del labels
        files[SEGMENTATION] = seg_nrrd_bytes(findings.frames[findings.frame])
        for t, frame in enumerate(findings.frames if image.frames > 1 else ()):
            files[f"lesions-frame-{t:03}.seg.nrrd"] = seg_nrrd_bytes(frame)
    return files


def earlier_outputs(case: Case, folder: Path) -> list[Path]:
    """The files in a folder that this case's would replace or contradict."""
    with naming(folder):
        found = sorted(folder.iterdir()) if folder.exists() else []
    return [path for path in found if _OTHERS.fullmatch(path.name) or (case.points and _MASKS.fullmatch(path.name))]


def protect_inputs(case: Case, outputs: list[Path]) -> None:
    inputs = {path.resolve() for path in case.files}
    for path in outputs:
        if path.resolve() in inputs:
            raise InputError(f"{path} is an input, and an output would replace it. Choose another output folder.")


def write_files(folder: Path, files: Mapping[str, bytes], obsolete: list[Path], *, overwrite: bool) -> None:
    with atomic_files(folder, overwrite=overwrite) as staging:
        for name, data in files.items():
            (staging / name).write_bytes(data)
    with naming(folder):
        for path in obsolete:
            if path.name not in files:
                path.unlink()


def run_case(
    case: Case,
    folder: PathName,
    options: Options = USUAL,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Findings:
    """Examines a case, and writes all of its files or none."""
    existing = earlier_outputs(case, Path(folder))
    protect_inputs(case, existing)
    refuse_existing([] if overwrite else existing)
    findings = examine(case, options, progress)
    write_files(Path(folder), case_files(findings), existing, overwrite=overwrite)
    return findings
