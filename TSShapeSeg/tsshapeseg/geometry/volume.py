"""A scan's voxels, and where they lie in the patient."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError

if TYPE_CHECKING:
    import SimpleITK as sitk

PLANE_NORMALS = {"sagittal": 0, "coronal": 1, "axial": 2}
SAME_GRID_VOXELS = 0.02  # headers round their numbers, so equal grids differ a little


@dataclass(frozen=True, eq=False)
class Grid:
    """`shape` is (k, j, i); `ijk_to_lps` is a 4 x 4 matrix to millimetres, and may be sheared."""

    shape: tuple[int, ...]
    ijk_to_lps: np.ndarray

    def __post_init__(self) -> None:
        if not np.isfinite(self.ijk_to_lps).all() or self.voxel_mm3 == 0:
            raise InputError("The image's voxels have no size: check its spacing and directions.")

    @classmethod
    def of_spacing(cls, shape: tuple[int, ...], spacing: ArrayLike = (1, 1, 1)) -> "Grid":
        return cls(shape, np.diag([*np.asarray(spacing, float), 1.0]))

    @cached_property
    def spacing(self) -> np.ndarray:
        """Millimetres along i, j and k."""
        return np.linalg.norm(self.ijk_to_lps[:3, :3], axis=0)

    @cached_property
    def voxel_mm3(self) -> float:
        return abs(float(np.linalg.det(self.ijk_to_lps[:3, :3])))

    def to_lps(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points, float) @ self.ijk_to_lps[:3, :3].T + self.ijk_to_lps[:3, 3]

    def to_index(self, lps: ArrayLike) -> np.ndarray:
        return (np.asarray(lps, float) - self.ijk_to_lps[:3, 3]) @ np.linalg.inv(self.ijk_to_lps[:3, :3]).T

    def axis_of(self, plane: str) -> int:
        """The index axis whose slices are nearest to a named plane, however the scan is stored."""
        if plane not in PLANE_NORMALS:
            raise InputError(f"The plane must be axial, coronal or sagittal, not {plane!r}.")
        return int(np.argmax(np.abs(self.ijk_to_lps[PLANE_NORMALS[plane], :3]) / self.spacing))

    def matches(self, other: "Grid") -> bool:
        corners = np.vstack([np.zeros(3), np.diag(self.shape[::-1])])
        drift = np.abs(self.to_index(other.to_lps(corners)) - corners).max()
        return self.shape == other.shape and bool(drift < SAME_GRID_VOXELS)

    def require_match(self, other: "Grid", what: str) -> None:
        if not self.matches(other):
            raise InputError(f"{what} is on another grid than the image: {other}, against {self}. Resample it first.")

    def __str__(self) -> str:
        size, spacing = " x ".join(map(str, self.shape[::-1])), " x ".join(f"{step:.4g}" for step in self.spacing)
        return f"{size} voxels of {spacing} mm from ({', '.join(f'{x:.2f}' for x in self.ijk_to_lps[:3, 3])})"


@dataclass(frozen=True, eq=False)
class Volume:
    """`voxels` is (k, j, i) or (t, k, j, i). It is never copied or written to."""

    voxels: np.ndarray
    grid: Grid
    frame_seconds: float = 1.0

    def __post_init__(self) -> None:
        if self.voxels.ndim not in (3, 4) or self.voxels.shape[-3:] != self.grid.shape:
            raise InputError(f"Voxels of shape {self.voxels.shape} do not fit a grid of shape {self.grid.shape}.")
        if self.voxels.dtype.kind not in "buif":
            raise InputError(f"Voxels must be real numbers, not {self.voxels.dtype}.")

    @property
    def frames(self) -> int:
        return len(self.voxels) if self.voxels.ndim == 4 else 1

    def frame(self, t: int) -> np.ndarray:
        return self.voxels[t] if self.voxels.ndim == 4 else self.voxels

    @classmethod
    def from_sitk(cls, image: "sitk.Image") -> "Volume":
        """A view of a 2D, 3D or 4D image, which it keeps alive. A 2D image becomes one slice."""
        if (components := image.GetNumberOfComponentsPerPixel()) > 1:
            raise InputError(f"The image has {components} values a voxel (colour or vector). Convert it to scalar.")
        if (dimension := image.GetDimension()) > 4:
            raise InputError(f"The image has {dimension} dimensions; 2 to 4 are supported.")
        spatial = min(dimension, 3)
        steps = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
        matrix = np.eye(4)
        matrix[:spatial, :spatial], matrix[:spatial, 3] = steps[:spatial, :spatial], image.GetOrigin()[:spatial]
        voxels = np.asarray(_ImageBuffer(image))
        voxels = voxels[None] if dimension == 2 else voxels
        return cls(voxels, Grid(voxels.shape[-3:], matrix), image.GetSpacing()[3] if dimension == 4 else 1.0)

    def to_sitk(self) -> "sitk.Image":
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(self.voxels, isVector=False)
        dimension = self.voxels.ndim
        direction = np.eye(dimension)
        direction[:3, :3] = self.grid.ijk_to_lps[:3, :3] / self.grid.spacing
        image.SetDirection(direction.ravel().tolist())
        image.SetSpacing([*self.grid.spacing.tolist(), self.frame_seconds][:dimension])
        image.SetOrigin([*self.grid.ijk_to_lps[:3, 3].tolist(), 0.0][:dimension])
        return image


class _ImageBuffer:
    """Ties an image's life to the arrays that view it; SimpleITK's own view dangles once the image is freed."""

    def __init__(self, image: "sitk.Image") -> None:
        import SimpleITK as sitk

        self.image = image
        self.view = sitk.GetArrayViewFromImage(image)
        self.__array_interface__ = self.view.__array_interface__
