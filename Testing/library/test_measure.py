import csv
import io

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tsshapeseg import Grid, InputError, Region, Settings, Volume, measure_lesions
from tsshapeseg.files import Segment, Segmentation
from tsshapeseg.measure import STATE_TAG, LesionIndex, measure_lesion
from tsshapeseg.measure.components import components

quick = settings(max_examples=40, derandomize=True, deadline=None)
UNIT = Grid.of_spacing((24, 24, 48))


def oblique_grid(spacing, degrees=(0, 0, 0), shape=(50, 90, 110)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    matrix[:3, 3] = (5, -7, 11) - matrix[:3, :3] @ (np.array(shape[::-1]) // 2)
    return Grid(shape, matrix)


def ellipsoid(grid, radii, turn_degrees):
    """Centred on (5, -7, 11), and turned within the grid's own slices."""
    lps = grid.to_lps(np.moveaxis(np.indices(grid.shape)[::-1], 0, -1)) - (5, -7, 11)
    frame = grid.ijk_to_lps[:3, :3] / grid.spacing @ Rotation.from_euler("z", turn_degrees, degrees=True).as_matrix()
    return (((lps @ frame) / radii) ** 2).sum(axis=-1) <= 1


def ball(centre, radius):
    return sum((axis - at) ** 2 for axis, at in zip(np.indices(UNIT.shape), centre, strict=True)) <= radius**2


@pytest.mark.parametrize("spacing", [(0.5, 0.5, 0.5), (0.4, 0.7, 1.5)])
@pytest.mark.parametrize(("degrees", "turn"), [((0, 0, 0), 0), ((20, -15, 40), 33)])
def test_an_ellipsoid_has_its_analytic_measures(spacing, degrees, turn):
    grid = oblique_grid(spacing, degrees)
    (lesion,) = measure_lesions(Volume(ellipsoid(grid, (18, 9, 10), turn), grid)).lesions
    assert lesion.volume_mm3 == pytest.approx(4 / 3 * np.pi * 18 * 9 * 10, rel=0.015)
    assert lesion.centre_lps == pytest.approx((5, -7, 11), abs=0.05)
    assert lesion.longest.length_mm == pytest.approx(36, abs=max(spacing[:2]))
    assert lesion.perpendicular.length_mm == pytest.approx(18, abs=max(spacing[:2]))
    assert max(lesion.areas_mm2.values()) == pytest.approx(np.pi * 18 * 9, rel=0.015)
    assert sum(lesion.areas_mm2.values()) * spacing[2] == pytest.approx(lesion.volume_mm3)
    long, short = (np.subtract(*line.ends) for line in (lesion.longest, lesion.perpendicular))
    assert long @ short == pytest.approx(0, abs=1e-4)
    assert grid.to_index([*lesion.longest.ends, *lesion.perpendicular.ends])[:, 2] == pytest.approx(
        lesion.diameter_slice
    )


def test_the_plane_is_named_whatever_the_storage_order():
    grid = oblique_grid((0.5, 0.5, 0.5))
    mask = ellipsoid(grid, (18, 6, 10), 0)
    stored = Volume(mask.transpose(2, 0, 1), Grid((110, 50, 90), grid.ijk_to_lps[:, [1, 2, 0, 3]]))
    for plane, expected in {"axial": (36, 12), "coronal": (36, 20), "sagittal": (20, 12)}.items():
        (lesion,) = measure_lesions(stored, settings=Settings(diameter_plane=plane)).lesions
        assert (lesion.longest.length_mm, lesion.perpendicular.length_mm) == pytest.approx(expected, abs=0.6)


def test_a_diameter_does_not_span_two_islands_of_one_lesion():
    arch = np.zeros((30, 3, 30), bool)
    for k in range(14):
        arch[k, :, k : k + 3] = arch[k, :, 27 - k : 30 - k] = True
    assert measure_lesion(Region.of(arch), UNIT).longest.length_mm < 7


def test_one_voxel_is_as_wide_as_its_pixel():
    lesion = measure_lesion(Region(np.ones((1, 1, 1), bool), (2, 2, 2)), Grid.of_spacing((5, 5, 5), (0.5, 2, 3)))
    assert (lesion.longest.length_mm, lesion.perpendicular.length_mm) == pytest.approx((2, 0.5), abs=1e-4)


@quick
@given(st.integers(0, 10**6), st.sampled_from([6, 18, 26]), st.floats(0.02, 0.5))
def test_components_agree_with_scipy(seed, connectivity, density):
    mask = np.random.default_rng(seed).random((5, 6, 7)) < density
    labels, count = ndimage.label(mask, ndimage.generate_binary_structure(3, {6: 1, 18: 2, 26: 3}[connectivity]))
    parts = components(Region.of(mask), connectivity)
    assert len(parts) == count
    assert all(np.array_equal(part.full(mask.shape), labels == at + 1) for at, part in enumerate(parts))


def test_loads_and_intensities_agree_with_simpleitk():
    rng = np.random.default_rng(0)
    grid = oblique_grid((0.4, 0.7, 1.5), (10, 20, 30), (20, 40, 40))
    mask = Volume((ndimage.gaussian_filter(rng.normal(size=grid.shape), 1.5) > 0.15).astype(np.uint8), grid).to_sitk()
    image = Volume(rng.normal(100, 9, grid.shape), grid).to_sitk()
    peer = sitk.LabelIntensityStatisticsImageFilter()
    peer.Execute(sitk.ConnectedComponent(mask, True), image)
    table = measure_lesions(mask, image)
    assert table.count == peer.GetNumberOfLabels() > 5
    for lesion in table.lesions:
        assert lesion.volume_mm3 == pytest.approx(peer.GetPhysicalSize(lesion.id))
        assert lesion.centre_lps == pytest.approx(peer.GetCentroid(lesion.id))
        assert lesion.intensity.mean == pytest.approx(peer.GetMean(lesion.id))
        assert lesion.intensity.sd == pytest.approx(peer.GetStandardDeviation(lesion.id))


def test_overlapping_segments_count_once_and_names_stay_text():
    first, second = ball((12, 12, 12), 6), ball((12, 12, 18), 6)
    segments = Segment("=1+1", Region.of(first)), Segment("b", Region.of(second)), Segment("b", Region.of(first))
    table = measure_lesions(Segmentation(UNIT, (*segments, Segment("none", Region.empty(3)))))
    assert table.load_ml == pytest.approx((first | second).sum() / 1000)
    assert table.by_segment == dict.fromkeys(["=1+1", "b", "b (2)"], (1, first.sum() / 1000)) | {"none": (0, 0)}
    assert next(csv.DictReader(io.StringIO(table.to_csv())))["segment"] == "'=1+1"


def test_small_lesions_are_left_out_and_the_settings_are_stated():
    mask = ball((12, 12, 12), 4) | ball((12, 12, 30), 1)
    table = measure_lesions(Region.of(mask), grid=UNIT, settings=Settings(min_volume_mm3=8, connectivity=6))
    assert (table.count, table.load_ml) == (1, ball((12, 12, 12), 4).sum() / 1000)
    for text in (table.to_csv(), table.totals_csv(), table.areas_csv()):
        row = next(csv.DictReader(io.StringIO(text)))
        assert (row["connectivity"], row["min_volume_mm3"]) == ("6", "8")


def test_typicality_is_asked_of_the_widest_outline_in_millimetres():
    class Width:
        def typicality(self, loop_mm):
            return np.ptp(loop_mm[:, 0]) / 100

    grid = Grid.of_spacing(UNIT.shape, (2, 2, 2))
    assert measure_lesion(Region.of(ball((12, 12, 12), 5)), grid, priors=Width()).typicality == pytest.approx(0.22)


def shapes(index):
    return {id: (region.origin, region.mask.shape, region.mask.tobytes()) for id, region in index.regions.items()}


@quick
@given(st.integers(0, 10**6), st.sampled_from([6, 26]))
def test_an_edited_index_equals_one_restored_from_its_state(seed, connectivity):
    rng, chosen = np.random.default_rng(seed), Settings(connectivity=connectivity)
    grid = oblique_grid((0.4, 0.7, 1.5), (10, 20, 30), (8, 14, 14))
    mask, index = np.zeros(grid.shape, bool), LesionIndex(grid, settings=chosen)
    for _ in range(14):
        corner = rng.integers(0, grid.shape)
        box = tuple(map(slice, corner, corner + rng.integers(1, 6, 3)))
        mask[box] = rng.random(mask[box].shape) < rng.choice([0, 0.6, 1, 1])
        index.update(Region(mask[box], tuple(corner.tolist())))
        if rng.random() < 0.3 and (large := [region for region in index.regions.values() if region.count > 1]):
            index.split((rng.choice(np.argwhere(large[0].mask), 2, replace=False) + large[0].origin)[:, ::-1])
        restored = LesionIndex(grid, settings=chosen)
        restored.reset(Region.of(mask), index.state())
        assert shapes(restored) == shapes(index)
        assert index.load_ml == pytest.approx(mask.sum() * grid.voxel_mm3 / 1000)


def test_ids_and_locations_survive_edits_and_undo():
    small, large, index = ball((12, 12, 8), 3), ball((12, 12, 30), 6), LesionIndex(UNIT)
    index.update(Region.of(large))
    index.update(Region.of(small))
    index.locate(2, "deep | white")
    before, untouched = index.state(), index.lesions()[0]
    index.update(Region.of(ball((12, 12, 8), 4)))
    assert [(lesion.id, lesion.location) for lesion in index.lesions()] == [(1, ""), (2, "deep | white")]
    assert index.lesions()[0] is untouched
    index.update(Region(np.ones((1, 1, 20), bool), (12, 12, 8)))
    assert [(lesion.id, lesion.location) for lesion in index.lesions()] == [(1, "deep | white")]
    index.reset(Region.of(small | large), before)
    assert (index.id_at((8, 12, 12)), index.id_at((30, 12, 12)), index.id_at((0, 0, 0))) == (2, 1, None)
    assert "|" not in before
    small[12, 12, 8] = False  # the remembered voxel, erased where no index was watching
    table = measure_lesions(Segmentation(UNIT, (Segment("a", Region.of(small | large), tags={STATE_TAG: before}),)))
    assert table.by_location["deep | white"] == (1, small.sum() / 1000)


def test_touching_lesions_split_at_their_neck_and_join_again():
    large, small, index = ball((12, 12, 14), 8), ball((12, 12, 26), 5), LesionIndex(UNIT)
    index.reset(Region.of(large | small))
    assert index.split([(27, 13, 12), (10, 10, 12)]) == (2, 1)
    assert index.regions[1].dice(Region.of(large)) > 0.98
    assert index.regions[2].dice(Region.of(small)) > 0.95
    index.update(Region(np.zeros((3, 3, 3), bool), (11, 12, 26)))
    assert index.count == 2
    index.join(2)
    assert list(index.regions) == [1]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda index: index.split([(12, 12, 12), (12.2, 12, 12)]), "two or more different points"),
        (lambda index: index.split([(12, 12, 12), (40, 12, 12)]), "inside it"),
        (lambda index: index.join(1), "not been split"),
        (lambda index: index.locate(7, "x"), "no lesion 7"),
        (lambda index: index.reset(Region.empty(3), '{"version": 2}'), "format 2"),
        (lambda index: index.reset(Region.empty(3), "{"), "damaged"),
    ],
)
def test_a_refused_action_changes_nothing(action, message):
    index = LesionIndex(UNIT)
    index.reset(Region.of(ball((12, 12, 12), 4)))
    before = index.state()
    with pytest.raises(InputError, match=message):
        action(index)
    assert index.state() == before
