"""Labelled scans: what training learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from tsshapeseg.errors import InputError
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
        axis = self.volume.grid.axis_of("axial")
        for lesion in self.lesions:
            for index in range(lesion.origin[2 - axis], lesion.end[2 - axis]):
                view = self.view(axis, index)
                yield from ((view, piece) for piece in pieces(view.plane.cut(lesion)) if piece.count >= least_pixels)


def read_scans(folder: str | PathLike[str]) -> list[LabelledScan]:
    """Reads FOLDER/CASE/image.* and mask.*. A case named PATIENT_visitN belongs to PATIENT.

    Each labelled frame of a 4D case is a scan of its own.
    """
    from tsshapeseg.files import read_volume

    scans = []
    for case in sorted(path for path in Path(folder).glob("[!.]*") if path.is_dir()):
        image, mask = (read_volume(_only(case, stem)) for stem in ("image", "mask"))
        image.grid.require_match(mask.grid, f"The mask of {case.name}")
        if mask.frames != image.frames:
            raise InputError(f"The mask of {case.name} has {mask.frames} frames, and its image {image.frames}.")
        if not mask.voxels.any():
            raise InputError(f"The mask of {case.name} is empty.")
        if mask.voxels.dtype.kind == "f" and (mask.voxels % 1).any():
            raise InputError(f"The mask of {case.name} holds fractions, like a probability map. Threshold it first.")
        scans += [
            LabelledScan(
                case.name, case.name.split("_visit")[0], Volume(image.frame(t), image.grid), mask.frame(t) != 0
            )
            for t in range(image.frames)
            if mask.frame(t).any()
        ]
    if not scans:
        raise InputError(f"{folder} holds no cases. Each is a folder with an image and a mask, such as image.nii.gz.")
    return scans


def _only(case: Path, stem: str) -> Path:
    found = list(case.glob(f"{stem}.*"))
    if len(found) != 1:
        raise InputError(f"{case} must hold one file called {stem}.nii.gz, {stem}.nrrd or the like, not {len(found)}.")
    return found[0]
