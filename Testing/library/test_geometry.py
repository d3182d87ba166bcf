import gc

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Contour, Grid, Plane, Region, Slice, Volume, Window
from tsshapeseg.geometry.polygon import level_loops, rasterise, signed_area

seeded = settings(derandomize=True, max_examples=40, deadline=None)
seeds = st.integers(0, 10**6)
VOLUME = Volume(np.zeros((4, 5, 6)), Grid.of_spacing((4, 5, 6), (1, 2, 3)))


@seeded
@given(seeds)
def test_level_loops_rasterise_to_the_positive_pixels(seed):
    values = np.random.default_rng(seed).normal(size=(9, 11))
    assert np.array_equal(rasterise(level_loops(values, (2, 3)), (20, 20)).full((20, 20))[2:11, 3:14], values > 0)


def test_a_ring_has_the_areas_of_its_two_circles():
    radius = np.hypot(*np.mgrid[-20:21, -20:21])
    areas = [signed_area(loop) for loop in level_loops(np.minimum(15.3 - radius, radius - 6.2))]
    assert areas == pytest.approx([np.pi * 15.3**2, -np.pi * 6.2**2], rel=0.01)


@seeded
@given(seeds)
def test_regions_follow_the_algebra_of_whole_arrays(seed):
    a, b = np.random.default_rng(seed).random((2, 4, 5, 6)) < 0.04
    first, second = Region.of(a), Region.of(b)
    for region, truth in ((first | second, a | b), (first & second, a & b), (first - second, a & ~b)):
        assert np.array_equal(region.full(a.shape), truth)


@pytest.mark.parametrize("axis", range(3))
def test_a_plane_cuts_and_lifts_the_slice_of_a_point(axis):
    mask = np.zeros((4, 5, 6), bool)
    mask[1, 3, 2] = True
    plane = Plane.through((2.2, 2.8, 1), axis, VOLUME)
    section = plane.cut(Region.of(mask))
    assert np.array_equal(plane.lift(section).full(mask.shape), mask)
    contour = Contour.of_section(Slice((VOLUME,), plane), section)
    assert np.array_equal(contour.mask(), mask[plane.key])
    assert contour.points.mean(axis=0) == pytest.approx([2, 3, 1])


@pytest.mark.parametrize("point", [(6, 0, 0), (0, -0.6, 0), (0, 0, np.nan), (0, 0, 0, 1), (1, 1)])
def test_a_bad_point_is_refused(point):
    with pytest.raises(InputError, match="point"):
        Plane.through(point, 2, VOLUME)


def test_a_window_reproduces_a_ramp_and_continues_past_the_edge():
    ramp = np.add.outer(np.arange(40.0), 2 * np.arange(50.0))
    window = Window.square((20.3, 15.6), 5, 24, np.array([1, 0.5]))
    cells = window.sample(ramp)
    assert cells == pytest.approx(np.add.outer(window.ys, 2 * window.xs), abs=1e-3)
    box = window.box(ramp.shape)
    assert window.to_pixels(cells, box) == pytest.approx(ramp[box], abs=1e-3)
    assert window.lookup(cells, [(21.5, 14)]) == pytest.approx([57], abs=1e-3)
    assert Window.square((-30, -30), 5, 8, np.ones(2)).sample(ramp + 7) == pytest.approx(7)


def test_a_volume_outlives_its_image_and_keeps_its_geometry():
    image = sitk.GetImageFromArray(np.arange(60_000, dtype=np.int32).reshape(30, 40, 50))
    image.SetSpacing((0.5, 1, 3))
    image.SetDirection((0, 0, 1, 1, 0, 0, 0, 1, 0))
    corner = image.TransformIndexToPhysicalPoint((3, 4, 5))
    volume = Volume.from_sitk(image)
    del image
    gc.collect()
    assert volume.voxels.sum() == 60_000 * 59_999 // 2
    assert volume.grid.to_lps((3, 4, 5)) == pytest.approx(corner)
    assert volume.grid.axis_of("axial") == 1
    assert Volume.from_sitk(volume.to_sitk()).grid.matches(volume.grid)
    with pytest.raises(InputError, match="another grid"):
        volume.grid.require_match(Grid.of_spacing(volume.grid.shape), "The mask")


def test_a_vector_image_is_refused():
    with pytest.raises(InputError, match="3 values a voxel"):
        Volume.from_sitk(sitk.Image((4, 4), sitk.sitkVectorUInt8, 3))
