"""The verbs of a study, on MRML nodes: measures, visits, agreement, reports, replay, training and batches.

Slicer imports this at every start, so each verb imports what it needs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer

from tsshapeseg.errors import InputError, Progress, no_progress
from TSShapeSegLib.logic import Logic, Ras, segment_id, shared_desk

if TYPE_CHECKING:
    from tsshapeseg.files import Segmentation
    from tsshapeseg.geometry import Volume
    from tsshapeseg.measure import Agreement, Comparison, LesionIndex, LesionTable
    from tsshapeseg.study import Batch
    from tsshapeseg.training.own import Training

PathName = str | PathLike[str]


def reference_volume(segmentation: Any) -> Any:
    """The scan that a segmentation was drawn on, if Slicer knows it."""
    return segmentation and segmentation.GetNodeReference(segmentation.GetReferenceImageGeometryReferenceRole())


def _volume(volume: Any, segmentation: Any) -> Volume | None:
    return shared_desk().scan(volume, segmentation).volume if volume else None


def _in_world(segmentation: Any) -> Segmentation:
    from TSShapeSegLib.scans import world_grid

    labels = shared_desk().segmentation(segmentation)
    return replace(labels, grid=world_grid(segmentation, labels.grid))


@contextmanager
def _lesions(segmentation: Any, segment: str | None) -> Iterator[LesionIndex]:
    id, ledger = segment_id(segmentation, segment), shared_desk().ledger(segmentation)
    yield ledger.index(id)
    ledger.store(id)
    ledger.segments.segment(id).Modified()


class StudyLogic(Logic):
    def measure(self, segmentation: Any, volume: Any = None) -> LesionTable:
        """Every lesion of every segment, with the ids of the live table. `volume` adds intensities."""
        from tsshapeseg.measure import measure_lesions
        from tsshapeseg.presets import load_preset

        labels, image = shared_desk().segmentation(segmentation, volume), _volume(volume, segmentation)
        return measure_lesions(labels, image, settings=self.settings, priors=load_preset(self.preset).priors)

    def locate(self, segmentation: Any, lesion: int, location: str, *, segment: str | None = None) -> None:
        with _lesions(segmentation, segment) as index:
            index.locate(lesion, location)

    def split(self, segmentation: Any, points: Sequence[Ras], *, segment: str | None = None) -> tuple[int, ...]:
        """Counts touching lesions apart, given a point in each. No voxel changes. Returns their ids."""
        import numpy as np

        from TSShapeSegLib.segments import to_world

        matrix = to_world(segmentation) @ shared_desk().ledger(segmentation).segments.ijk_to_ras
        with _lesions(segmentation, segment) as index:
            ids = index.split([np.linalg.solve(matrix, (*point, 1))[:3] for point in points])
        return ids

    def join(self, segmentation: Any, lesion: int, *, segment: str | None = None) -> None:
        """Takes back a split."""
        with _lesions(segmentation, segment) as index:
            index.join(lesion)

    def compare(
        self,
        earlier: Any,
        later: Any,
        earlier_volume: Any = None,
        later_volume: Any = None,
        *,
        aligned: bool = False,
        progress: Progress = no_progress,
    ) -> Comparison:
        """Registers the two volumes, unless the visits are `aligned` as the views show them."""
        import numpy as np

        from tsshapeseg.measure import compare
        from TSShapeSegLib.segments import RAS_TO_LPS, to_world

        if not (aligned or (earlier_volume and later_volume)):
            raise InputError("Give the scans of both visits, so that they can be registered, or say they are aligned.")
        tables = self.measure(earlier, earlier_volume), self.measure(later, later_volume)
        scans = _volume(earlier_volume, earlier), _volume(later_volume, later)
        shown = RAS_TO_LPS @ np.linalg.solve(to_world(later), to_world(earlier)) @ RAS_TO_LPS if aligned else None
        return compare(*tables, *scans, settings=self.settings, transform=shown, progress=progress)

    def seeds(
        self, earlier: Any, earlier_volume: Any, later_volume: Any, *, progress: Progress = no_progress
    ) -> list[tuple[float, ...]]:
        """Where each of an earlier visit's lesions lies on a later scan, the largest first. It draws nothing."""
        from tsshapeseg.measure.visits import seed_points
        from TSShapeSegLib.scans import volume_of, world_grid

        later = volume_of(later_volume)
        if (first := _volume(earlier_volume, earlier)) is None:
            raise InputError("Give the earlier visit's scan, so that it can be registered.")
        found = seed_points(self.measure(earlier, earlier_volume), first, later, progress)
        grid, largest_first = world_grid(later_volume, later.grid), sorted(found, key=lambda seed: -seed[0].voxels)
        return [tuple((grid.to_lps(point) * (-1, -1, 1)).tolist()) for _, point in largest_first]

    def evaluate(self, segmentation: Any, reference: Any) -> Agreement:
        from tsshapeseg.measure import evaluate

        return evaluate(_in_world(segmentation), _in_world(reference), settings=self.settings)

    def export(self, segmentation: Any, volume: Any, path: PathName, *, overwrite: bool = False) -> None:
        """The lesion table as CSV, with every measure."""
        from tsshapeseg.files.tables import write_csv

        write_csv(path, self.measure(segmentation, volume).to_csv(), overwrite=overwrite)

    def report(
        self,
        segmentation: Any,
        volume: Any,
        path: PathName,
        *,
        comparison: Comparison | None = None,
        agreement: Agreement | None = None,
        title: str = "Lesion report",
        overwrite: bool = False,
    ) -> None:
        """One HTML page. It leaves out the nodes' names, which often hold the patient's."""
        from tsshapeseg.files.atomic import write_text
        from tsshapeseg.measure.report import report_html
        from tsshapeseg.presets import load_preset

        preset, table = load_preset(self.preset), self.measure(segmentation, volume)
        details = {"Preset": f"{preset.name} ({preset.digest})"}
        page = report_html(
            table, _volume(volume, segmentation), comparison, agreement=agreement, title=title, details=details
        )
        write_text(path, page, overwrite=overwrite)

    def replay(self, volume: Any, segmentation: Any, *, progress: Progress = no_progress) -> Segmentation:
        """Draws each segment again from its click log, apart from the scene. Raises unless the voxels are the same."""
        from tsshapeseg.editing import replay

        scan, *contrasts = (shared_desk().scan(each, segmentation).volume for each in (volume, *self.contrasts))
        labels = shared_desk().segmentation(segmentation, volume)
        return replay(scan, labels, preset=self.preset, contrasts=contrasts, progress=progress)

    def train(
        self,
        cases: PathName | Sequence[tuple[Any, Any]] | None,
        path: PathName,
        *,
        overwrite: bool = False,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Training:
        """Teaches the current preset further, and writes the new one and, beside it, an HTML report.

        `cases` is a folder, pairs of a volume and a segmentation, or None for every pair in the scene. `options` are
        those of `tsshapeseg.training.train_preset`. Needs scikit-learn.
        """
        from tsshapeseg.files.atomic import atomic_files, refuse_existing
        from tsshapeseg.training.own import train_preset
        from tsshapeseg.training.scans import read_scans

        path, report = Path(path), Path(path).with_suffix(".html")
        refuse_existing([] if overwrite else [path, report])
        scans = read_scans(cases) if isinstance(cases, str | PathLike) else self._labelled_scans(cases)
        with atomic_files(path.parent, overwrite=overwrite) as folder:  # first, so that a bad folder costs no training
            training = train_preset(scans, name=path.stem, base=self.preset, progress=progress, **options)
            training.preset.save(folder / path.name)
            (folder / report.name).write_text(training.report_html, encoding="utf-8")
        return training

    def batch(
        self, cases: PathName, out: PathName, *, overwrite: bool = False, progress: Progress = no_progress
    ) -> Batch:
        """As `tsshapeseg batch`, with the current preset and settings, one case after another in this process."""
        from tsshapeseg.study import Options, run_batch

        options = Options(preset=self.preset, settings=self.settings)
        return run_batch(cases, out, options, overwrite=overwrite, progress=progress)

    def _labelled_scans(self, pairs: Sequence[tuple[Any, Any]] | None) -> list[Any]:
        from tsshapeseg.training.scans import LabelledScan

        if pairs is None:
            nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
            if orphans := [node.GetName() for node in nodes if not reference_volume(node)]:
                raise InputError(f"{orphans[0]} has no source volume. Choose its scan in the editor, or remove it.")
            pairs = [(reference_volume(node), node) for node in nodes]
        hierarchy, scans = slicer.mrmlScene.GetSubjectHierarchyNode(), []
        for volume, segmentation in pairs:
            image = shared_desk().scan(volume, segmentation).volume
            mask = shared_desk().segmentation(segmentation, volume).union.full(image.grid.shape)
            item = hierarchy.GetItemByDataNode(volume)
            patient = (item and hierarchy.GetItemAncestorAtLevel(item, "Patient")) or volume.GetName().split("_visit")[
                0
            ]
            scans.append(LabelledScan(segmentation.GetName(), str(patient), image, mask))
        return scans
