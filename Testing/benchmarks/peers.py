"""What Slicer and SimpleITK offer for the same jobs. Each is given help that only the true outline could give."""

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from scipy import ndimage
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from tsshapeseg import Region
from tsshapeseg.geometry.region import corner_of, deepest, pieces
from tsshapeseg.training.reader import true_boundary

LESION, BACKGROUND = 1, 2
LEVELS_A_CLICK = 5


def _image(array):
    image = vtk.vtkImageData()
    image.SetDimensions(*array.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(array.astype(np.int16).ravel(), deep=True))
    return image


def _grow_cut(voxels, seeds):
    """The filter behind Slicer's Grow from seeds. It leaves a rim of one voxel alone, hence the padding."""
    voxels, seeds = (np.pad(array, 1, mode="edge") for array in (voxels, seeds))
    grow = slicer.vtkImageGrowCutSegment()
    grow.SetIntensityVolume(_image(np.interp(voxels, np.percentile(voxels, (0.5, 99.9)), (0, 2000))))
    grow.SetSeedLabelVolume(_image(seeds))
    grow.Update()
    return vtk_to_numpy(grow.GetOutput().GetPointData().GetScalars()).reshape(seeds.shape)[1:-1, 1:-1, 1:-1] == LESION


def _framed(shape):
    return np.pad(np.zeros(np.subtract(shape, 2), int), 1, constant_values=BACKGROUND)


def grow_from_seeds(view, truth, click, rng):
    """Yields an outline a click. A background frame round the lesion is free; a click dabs the thickest error."""
    box = truth.padded_box(max(5, int(0.3 * np.sqrt(truth.count))), view.shape)
    true, (rows, columns) = truth.within(box), np.ogrid[box]
    seeds, label = np.where(true, 0, _framed(true.shape)), LESION
    while True:
        seeds[(np.hypot(columns - click[0], rows - click[1]) < 2) & (true == (label == LESION))] = label
        drawn = Region.of(_grow_cut(view.pixels()[box][None], seeds[None])[0], corner_of(box))
        yield drawn
        if errors := pieces(truth - drawn) + pieces(drawn - truth):
            worst = max(errors, key=lambda error: error.count)
            click, label = deepest(worst), LESION if worst & truth else BACKGROUND


def level_tracing(view, truth, click, rng):
    """Yields an outline a click: the best so far of the level lines through points of the true boundary."""
    box = truth.padded_box(max(20, *truth.mask.shape), view.shape)
    pixels, corner = ndimage.gaussian_filter(view.pixels()[box].astype(float), 0.5), corner_of(box)
    levels = ndimage.map_coordinates(pixels, (true_boundary(truth, view.shape)[:, ::-1] - corner).T, order=1)
    at, best = tuple((click[::-1] - corner).astype(int)), Region.empty(2)
    while True:
        for level in rng.choice(levels, LEVELS_A_CLICK):
            labels, _ = ndimage.label((pixels > level) == (pixels[at] > level), np.ones((3, 3)))
            best = max(best, Region.of(ndimage.binary_fill_holes(labels == labels[at]), corner), key=truth.dice)
        yield best


def grow_from_slice(view, section):
    """In 3D. The drawn slice gives both labels, and a box of about four radii is the background."""
    volume, drawn = view.volumes[0], view.plane.lift(section)
    radius_mm = np.sqrt(section.count * view.spacing.prod() / np.pi)
    margin = np.ceil((radius_mm * np.array([2, 1, 1]) + 4) / volume.grid.spacing[::-1]).astype(int)
    box = drawn.padded_box(margin, volume.grid.shape)
    seeds = _framed(volume.voxels[box].shape)
    seeds[view.plane.index - box[0].start] = np.where(section.within(box[1:]), LESION, BACKGROUND)
    return Region.of(_grow_cut(volume.voxels[box], seeds), corner_of(box))


def demons(frames, mask):
    """Carries a 2D mask from the first of some frames to each of the others."""
    registration = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    registration.SetNumberOfIterations(30)
    registration.SetStandardDeviations(1.5)
    images = [sitk.GetImageFromArray(frame.astype(np.float32)) for frame in frames]
    covers = [sitk.GetImageFromArray(mask.astype(np.float32))]
    for at in range(1, len(images)):
        motion = sitk.DisplacementFieldTransform(registration.Execute(images[at], images[at - 1]))
        covers.append(sitk.Resample(covers[-1], motion))
    return np.array([sitk.GetArrayFromImage(cover) > 0.5 for cover in covers])
