"""Everything that is found out about one case."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.files import Segmentation, as_segmentation, read_volume
from tsshapeseg.files.cases import Case
from tsshapeseg.files.points import read_points
from tsshapeseg.files.reading import is_dicom, naming
from tsshapeseg.files.sources import as_frames
from tsshapeseg.geometry import Volume
from tsshapeseg.measure import Agreement, Comparison, LesionTable, compare, evaluate, measure_lesions
from tsshapeseg.presets import Preset, load_preset
from tsshapeseg.settings import DEFAULTS, Settings
from tsshapeseg.study.outlining import Outlined, segment_points


@dataclass(frozen=True)
class Options:
    """What holds for every case of a study.

    `plane` is for points that name none. `aligned` says that visits need no registration, and `identify` puts the DICOM
    patient and date in the report. `segments` and `reference_segments` are the names or label values to keep, if not
    all. `frame` is the time frame that is reported, if not the first with a point or a lesion. Leaving out
    `typicality` saves a third of the measuring time.
    """

    preset: str = "general"
    seed: int = 0
    settings: Settings = DEFAULTS
    plane: str = "axial"
    propagate: bool = True
    aligned: bool = False
    identify: bool = False
    segments: tuple[str, ...] = ()
    reference_segments: tuple[str, ...] = ()
    frame: int | None = None
    typicality: bool = True


USUAL = Options()


@dataclass(frozen=True, eq=False)
class Findings:
    """`frames` and `tables` have one item a time frame of the mask, and `table` is the one of `frame`."""

    case: Case
    image: Volume | None
    preset: Preset
    frames: tuple[Segmentation, ...]
    tables: tuple[LesionTable, ...]
    frame: int
    comparison: Comparison | None
    agreement: Agreement | None
    warnings: tuple[str, ...]
    details: dict[str, Any]

    @property
    def table(self) -> LesionTable:
        return self.tables[self.frame % len(self.tables)]


def examine(case: Case, options: Options = USUAL, progress: Progress = no_progress) -> Findings:
    """Outlines the case's points or reads its mask, measures, and compares with what else it has. Writes nothing."""
    if bool(case.points) == bool(case.mask):
        raise InputError(f"A case needs points or a mask, and this has {'both' if case.mask else 'neither'}.")
    if case.earlier_image and not case.earlier_mask:
        raise InputError("An earlier image needs an earlier mask to go with it.")
    if case.earlier_image and not (case.image or options.aligned):
        raise InputError("Registration needs both visits' scans, and only the earlier one is given.")
    preset, settings = load_preset(case.preset or options.preset), options.settings
    image = read_volume(case.image) if case.image else None
    details: dict[str, Any] = _identity(case.image) if options.identify and case.image else {}
    details["Preset"] = f"{preset.name} ({preset.digest})"
    if case.mask:
        frames, notes = as_frames(case.mask, image=image), tuple[str, ...]()
        first = next((t for t, each in enumerate(frames) if each.union), 0) if len(frames) > 1 else None
    else:
        (frames, notes), first = _outlined(case, image, preset, options, lambda done: progress(0.8 * done))
        details["Seed"] = options.seed
    frame = _frame(first if options.frame is None else options.frame, image.frames if image else len(frames))
    priors = preset.priors if options.typicality else None
    with naming(case.mask or str(case.points)):
        frames = tuple(each.only(options.segments) for each in frames)
        tables = tuple(
            measure_lesions(each, image, settings=settings, priors=priors, frame=t if image else None)
            for t, each in (enumerate(frames) if len(frames) > 1 else [(frame, frames[0])])
        )
    table, agreement, comparison = tables[frame % len(tables)], None, None
    progress(0.85)
    if case.reference:
        reference = _table(case.reference, image, options.reference_segments, settings, frame)
        with naming(case.reference):
            agreement = evaluate(table, reference)
    if case.earlier_mask:
        before = read_volume(case.earlier_image) if case.earlier_image else None
        earlier = _table(case.earlier_mask, before, options.segments, settings, frame)
        with naming(case.earlier_image or case.earlier_mask):
            transform = np.eye(4) if options.aligned else None
            comparison = compare(earlier, table, before, image, settings=settings, transform=transform)
        notes += comparison.warnings
    progress(1.0)
    return Findings(case, image, preset, frames, tables, frame, comparison, agreement, notes, details)


def _outlined(
    case: Case, image: Volume | None, preset: Preset, options: Options, progress: Progress
) -> tuple[Outlined, int]:
    """With the first point's frame."""
    from tsshapeseg.segmenter import Segmenter

    if image is None or case.points is None:
        raise InputError("A case with points needs an image.")
    clicks = read_points(case.points, image, options.plane)
    segmenter = Segmenter(image, preset, options.seed, settings=options.settings, contrasts=case.contrasts)
    with naming(case.points):
        outlined = segment_points(segmenter, clicks, propagate=options.propagate, progress=progress)
    notes = tuple(f"From the points file, {note[0].lower()}{note[1:]}" for note in outlined.warnings)
    return Outlined(outlined.frames, notes), int(clicks[0].point[3] + 0.5)


def _frame(frame: int | None, count: int) -> int:
    if (frame is None and count > 1) or not 0 <= (frame or 0) < count:
        raise InputError(f"The scan has {count} time frames: choose one from 0 to {count - 1} with --frame.")
    return frame or 0


def _table(path: Path, image: Volume | None, names: tuple[str, ...], settings: Settings, frame: int) -> LesionTable:
    frames = as_frames(path, image=image)
    with naming(path):
        chosen = frames[_frame(frame, len(frames)) if len(frames) > 1 else 0]
        return measure_lesions(as_segmentation(chosen).only(names), settings=settings)


def _identity(image: Path) -> dict[str, str]:
    if not is_dicom(image):
        return {}
    from tsshapeseg.files.dicom import identity

    return identity(image)
