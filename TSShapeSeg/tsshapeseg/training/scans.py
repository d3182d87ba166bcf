"""Labelled scans: what training learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.files import read_volume
from tsshapeseg.files.sources import as_frames
from tsshapeseg.geometry import Plane, Region, Slice, Volume
from tsshapeseg.geometry.region import pieces


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """`mask` is a (k, j, i) bool array on the grid of a 3D `volume`. Scans of one `patient` are never split up."""

    name: str
    patient: str
    volume: Volume
    mask: np.ndarray

    def __post_init__(self) -> None:
        if self.mask.shape != self.volume.voxels.shape:
            raise InputError(f"The mask of {self.name} is on another grid than its image.")

    @cached_property
    def lesions(self) -> list[Region]:
        return pieces(Region.of(self.mask))

    @cached_property
    def lesion_sizes(self) -> np.ndarray:
        return np.array([lesion.count for lesion in self.lesions])

    def view(self, axis: int, index: int) -> Slice:
        return Slice((self.volume,), Plane(axis, index))

    def sections(self, least_pixels: int = 1) -> Iterator[tuple[Slice, Region]]:
        """Each connected section in the axial slices."""
        for view, section in self.slices():
            yield from ((view, piece) for piece in pieces(section) if piece.count >= least_pixels)

    def slices(self) -> Iterator[tuple[Slice, Region]]:
        """Each axial slice that has a lesion, with all that is drawn on it."""
        return self.view(self.volume.grid.axis_of("axial"), 0).sections_of(Region.of(self.mask))


def read_scans(folder: str | PathLike[str]) -> list[LabelledScan]:
    """Reads FOLDER/CASE/image.* and mask.*. A case named PATIENT_visitN belongs to PATIENT.

    Each labelled frame of a 4D case is a scan of its own.
    """
    scans = []
    for case in sorted(path for path in Path(folder).glob("[!.]*") if path.is_dir()):
        image = read_volume(_only(case, "image"))
        frames = [frame.union for frame in as_frames(_only(case, "mask"), image=image)]
        if len(frames) != image.frames:
            raise InputError(f"The mask of {case.name} has one frame, and its image {image.frames}.")
        if not any(frames):
            raise InputError(f"The mask of {case.name} is empty.")
        patient = case.name.split("_visit")[0]
        scans += [
            LabelledScan(case.name, patient, Volume(image.frame(t), image.grid), drawn.full(image.grid.shape))
            for t, drawn in enumerate(frames)
            if drawn
        ]
    if not scans:
        raise InputError(f"{folder} holds no cases. Each is a folder with an image and a mask, such as image.nii.gz.")
    return scans


def _only(case: Path, stem: str) -> Path:
    found = list(case.glob(f"{stem}.*"))
    if len(found) != 1:
        raise InputError(f"{case} must hold one file called {stem}.nii.gz, {stem}.nrrd or the like, not {len(found)}.")
    return found[0]
