"""Sizes past which input is refused before anything is allocated."""

from collections.abc import Iterable
from math import prod
from pathlib import Path

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Grid

MAX_VOXELS = 2_000_000_000  # all frames or layers together; 1024 x 1024 x 1900
VOXEL_MM = (1e-5, 1e4)
MAX_DICOM_FILES = 100_000
MAX_POINTS = 20_000
MAX_CASES = 100_000
MAX_TEXT_BYTES = 100_000_000


def check_size(sizes: Iterable[int]) -> None:
    sizes = [int(size) for size in sizes]
    if min(sizes) < 1:
        raise InputError(f"Its header is damaged: it gives a size of {' x '.join(map(str, sizes))} voxels.")
    if prod(sizes) > MAX_VOXELS:
        raise InputError(f"It has {' x '.join(map(str, sizes))} voxels; the limit is {MAX_VOXELS:,}. Crop it first.")


def check_grid(grid: Grid) -> Grid:
    low, high = VOXEL_MM
    is_flat = grid.voxel_mm3 < 0.05 * grid.spacing.prod()
    if is_flat or not low <= grid.spacing.min() <= grid.spacing.max() <= high or abs(grid.ijk_to_lps).max() > 1e7:
        raise InputError(
            f"Its header is damaged: no scan has {grid}{', along axes so nearly flat' if is_flat else ''}."
        )
    return grid


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"It is larger than {MAX_TEXT_BYTES // 10**6} MB, the limit for a list.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError('It is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from error
