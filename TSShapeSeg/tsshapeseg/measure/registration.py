"""Rigid alignment of two visits' scans."""

from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import ndimage

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.geometry import Grid, Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

LEVEL_VOXELS = (20_000, 100_000, 700_000)
SAMPLES = 12_000
LEAST_EXPLAINED = 0.5  # of one scan's variance by the other's intensities, once aligned
LEAST_SHARED = 0.25  # of the smaller field of view
LEAST_DETAIL = 0.2  # correlation of fine detail: about 0.7 between visits of one brain, and 0.1 between two brains
_THREAD_COUNT = Lock()  # SimpleITK's is global


class Registration(NamedTuple):
    """`transform` is 4 x 4: it takes a point of the earlier scan to the same anatomy in the later, in LPS mm."""

    transform: np.ndarray
    warnings: tuple[str, ...]


def register(earlier: Volume, later: Volume, progress: Progress = no_progress) -> Registration:
    """Mutual information, coarse to fine, on one thread so that the result does not depend on the machine."""
    import SimpleITK as sitk

    if earlier.frames > 1 or later.frames > 1 or min(*earlier.grid.shape, *later.grid.shape) < 4:
        raise InputError("Only 3D scans of at least 4 slices can be registered. If they are aligned already, say so.")
    levels = [(_reduced(earlier, voxels), _reduced(later, voxels)) for voxels in LEVEL_VOXELS]
    by_mass = sitk.Euler3DTransform(_centre_of_mass(levels[0][0]).tolist())
    by_headers = sitk.Euler3DTransform(by_mass)
    by_mass.SetTranslation((_centre_of_mass(levels[0][1]) - by_mass.GetCenter()).tolist())
    transform = max((by_headers, by_mass), key=lambda start: _refine(*levels[0], start))
    for at, level in enumerate(levels[1:], 1):
        progress(at / len(levels))
        explained = _refine(*level, transform)
    if explained < LEAST_EXPLAINED:
        raise InputError(
            f"The two scans could not be aligned: one explains only {explained:.0%} of the other. Are they of the same "
            "patient and region? If they are aligned already, say so."
        )
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(transform.GetMatrix(), (3, 3)), transform.TransformPoint((0, 0, 0))
    doubt = "The registered scans differ in their fine detail. Check that they are of the same patient and sequence."
    return Registration(matrix, (doubt,) * (_shared_detail(*levels[-1], transform) < LEAST_DETAIL))


def _reduced(volume: Volume, voxels: int) -> "sitk.Image":
    """Block means, as near to cubes as may be, from 0 to 1."""
    grid, array = volume.grid, volume.frame(0)
    side = (array.size * grid.voxel_mm3 / voxels) ** (1 / 3)
    factors = np.clip(np.rint(side / grid.spacing[::-1]), 1, np.array(grid.shape) // 4).astype(int)
    for axis, factor in enumerate(factors):
        whole = array[(*[slice(None)] * axis, slice(array.shape[axis] // factor * factor))]
        array = whole.reshape(*whole.shape[:axis], -1, factor, *whole.shape[axis + 1 :]).mean(axis + 1, np.float32)
    finite = np.isfinite(array)
    low, high = np.percentile(array[finite], (0.5, 99.9)) if finite.any() else (0, 0)
    if low == high:
        raise InputError("A blank scan cannot be registered.")
    array = (np.clip(np.where(finite, array, low), low, high) - low) / (high - low)
    blocks = np.diag([*factors[::-1], 1.0])
    blocks[:3, 3] = (factors[::-1] - 1) / 2
    return Volume(array.astype(np.float32), Grid(array.shape, grid.ijk_to_lps @ blocks)).to_sitk()


def _centre_of_mass(image: "sitk.Image") -> np.ndarray:
    volume = Volume.from_sitk(image)
    return volume.grid.to_lps(ndimage.center_of_mass(volume.voxels)[::-1])


def _refine(fixed: "sitk.Image", moving: "sitk.Image", transform: "sitk.Euler3DTransform") -> float:
    """Improves `transform` in place, and returns the share of variance then explained."""
    import SimpleITK as sitk

    method, voxel_mm = sitk.ImageRegistrationMethod(), float(np.prod(fixed.GetSpacing()) ** (1 / 3))
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1.0, SAMPLES / fixed.GetNumberOfPixels()), seed=1)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(voxel_mm / 2, voxel_mm / 200, 100, 0.6, 1e-8)
    radius = np.linalg.norm(np.multiply(fixed.GetSize(), fixed.GetSpacing())) / 4
    # The optimiser scales a step's direction, not its length: the first turn is about a voxel at this radius.
    method.SetOptimizerScales([radius**2] * 3 + [1.0] * 3)
    method.SetInitialTransform(transform, inPlace=True)
    with _THREAD_COUNT:
        threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
        try:
            sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
            method.Execute(fixed, moving)
        except RuntimeError:  # the scans do not overlap from this start
            return 0.0
        finally:
            sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    return _explained(fixed, moving, transform)


def _paired(fixed: "sitk.Image", moving: "sitk.Image", transform: "sitk.Transform") -> list[np.ndarray]:
    """Both on the fixed grid. The moved one is -1 where it has no voxels."""
    import SimpleITK as sitk

    return [
        sitk.GetArrayFromImage(each) for each in (fixed, sitk.Resample(moving, fixed, transform, sitk.sitkLinear, -1))
    ]


def _shared_detail(fixed: "sitk.Image", moving: "sitk.Image", transform: "sitk.Transform") -> float:
    """Within the body, and clear of its outline, which any two heads share."""
    pair = _paired(fixed, moving, transform)
    if not (inside := ndimage.minimum_filter(np.minimum(*pair) > 0.1, 5)).any():
        return 1.0
    first, second = ((each - ndimage.uniform_filter(each, 3))[inside].astype(float) for each in pair)
    return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-12))


def _explained(fixed: "sitk.Image", moving: "sitk.Image", transform: "sitk.Transform") -> float:
    """The correlation ratio where both scans have voxels."""
    still, moved = _paired(fixed, moving, transform)
    shared = moved >= 0
    extents = [np.prod(image.GetSize()) * np.prod(image.GetSpacing()) for image in (fixed, moving)]
    if shared.mean() * extents[0] < LEAST_SHARED * min(extents):
        return 0.0
    bins, values = (still[shared] * 31).astype(int), moved[shared].astype(float)
    means = np.bincount(bins, values) / np.maximum(np.bincount(bins), 1)
    return float(means[bins].var() / max(values.var(), 1e-12))
