from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from study.samples import GRID, ball, rows_of, tilted
from tsshapeseg import Grid, InputError, Region, Settings, Volume, compare, evaluate, measure_lesions
from tsshapeseg.measure.registration import register
from tsshapeseg.measure.visits import seed_points
from tsshapeseg.training.phantom import phantom

SCAN = phantom()


def balls(*each):
    return Volume(np.any([ball((i, j, 10), radius) for i, j, radius in each], axis=0), GRID)


def moved(volume, motion, grid, interpolator):
    """What another scanner sees on `grid` once the patient has moved."""
    placed = Volume(volume.voxels.astype(np.float32), Grid(volume.grid.shape, motion @ volume.grid.ijk_to_lps))
    target = Volume(np.zeros(grid.shape, np.float32), grid).to_sitk()
    return Volume(sitk.GetArrayFromImage(sitk.Resample(placed.to_sitk(), target, interpolator=interpolator)), grid)


@pytest.fixture(scope="module")
def second_visit():
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("xyz", (4, -3, 9), degrees=True).as_matrix()
    motion[:3, 3] = (75, -40, 30)
    grid = Grid(shape := (26, 140, 130), np.diag([-1.1, 1.1, 2, 1]))
    grid.ijk_to_lps[:3, 3] = (motion @ (64, 75, 24, 1))[:3] - grid.to_lps(np.divide(shape[::-1], 2))
    image = moved(SCAN.volume, motion, grid, sitk.sitkLinear)
    mask = moved(replace(SCAN.volume, voxels=SCAN.truth), motion, grid, sitk.sitkNearestNeighbor)
    return replace(image, voxels=np.sqrt(image.voxels)), mask, motion


def test_each_kind_of_change_is_named():
    earlier = balls((6, 6, 3), (18, 6, 3), (30, 6, 4), (44, 6, 3), (8, 22, 2), (15, 22, 2), (40, 24, 7))
    later = balls((6, 6, 3), (18, 6, 4), (30, 6, 3), (25, 40, 3), (11, 22, 6), (36, 24, 2), (44, 24, 2))
    result = compare(earlier, later)
    where = {
        change.status: [tuple(lesion.inside[:2] for lesion in side) for side in (change.earlier, change.later)]
        for change in result.changes
    }
    assert where == {
        "stable": [((6, 6),), ((6, 6),)],
        "grown": [((18, 6),), ((18, 6),)],
        "shrunk": [((30, 6),), ((30, 6),)],
        "resolved": [((44, 6),), ()],
        "new": [(), ((25, 40),)],
        "merged": [((8, 22), (15, 22)), ((11, 22),)],
        "split": [((40, 24),), ((36, 24), (44, 24))],
    }
    assert result.load_change_ml == pytest.approx((later.voxels.sum() - earlier.voxels.sum()) * GRID.voxel_mm3 / 1000)
    assert [row["change_percent"] for row in rows_of(result.to_csv())] == ["20"] * 7
    assert compare(earlier, later, settings=Settings(change_percent=200)).counts["stable"] == 3


def test_a_tiny_lesion_one_voxel_away_is_the_same_lesion():
    assert compare(balls((6, 6, 0)), balls((7, 6, 0))).counts["stable"] == 1
    assert compare(balls((6, 6, 0)), balls((12, 6, 0))).counts["new"] == 1


def test_visits_with_no_lesions_compare():
    none, one = Volume(np.zeros(GRID.shape, bool), GRID), balls((6, 6, 2))
    for pair, expected in ((none, none), []), ((none, one), ["new"]), ((one, none), ["resolved"]):
        assert [change.status for change in compare(*pair).changes] == expected


def test_registration_finds_a_known_motion_and_every_lesion_again(second_visit):
    image, mask, motion = second_visit
    result = compare(replace(SCAN.volume, voxels=SCAN.truth), mask, SCAN.volume, image)
    centres = np.array([(*click, 1) for click in SCAN.clicks]).T
    assert np.linalg.norm((result.transform - motion) @ centres, axis=0).max() < 0.7
    assert result.registered
    assert not result.warnings
    assert [(len(change.earlier), len(change.later)) for change in result.changes] == [(1, 1)] * 5


def test_another_patients_scan_is_doubted():
    other = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SCAN.truth.shape), 1)
    head = ndimage.gaussian_filter(SCAN.volume.voxels * 1.0, 3)
    assert "same patient" in register(SCAN.volume, replace(SCAN.volume, voxels=head * (1 + other))).warnings[0]


def test_the_earlier_lesions_seed_the_later_visit(second_visit):
    image, mask, _ = second_visit
    seeds = seed_points(measure_lesions(Region.of(SCAN.truth), SCAN.volume), SCAN.volume, image)
    assert [mask.voxels[tuple(np.rint(point[::-1]).astype(int))] for _, point in seeds] == [1] * 5


def test_a_lesion_outside_the_later_scan_has_not_resolved():
    earlier = balls((6, 6, 2), (6, 40, 2))
    later = Volume(earlier.voxels[:, :20], replace(GRID, shape=(20, 20, 56)))
    assert compare(earlier, later, earlier, later, transform=np.eye(4)).counts["unscanned"] == 1


def test_visits_that_cannot_be_aligned_are_refused():
    with pytest.raises(InputError, match="different grids"):
        compare(balls((6, 6, 2)), replace(balls((6, 6, 2)), grid=tilted(degrees=(0, 0, 0))))
    noise = Volume(np.random.default_rng(0).normal(size=GRID.shape), GRID)
    with pytest.raises(InputError, match="could not be aligned"):
        register(balls((25, 25, 9)), noise)
    with pytest.raises(InputError, match="blank"):
        register(noise, replace(noise, voxels=np.ones(GRID.shape)))


def test_concentric_spheres_agree_as_their_radii_say():
    grid = tilted((30, 70, 70), (0.5, 0.5, 1.2))
    radius = np.linalg.norm(grid.to_lps(np.indices(grid.shape)[::-1].T) - grid.to_lps((35, 35, 15)), axis=-1).T
    result = evaluate(Volume(radius < 10, grid), Volume(radius < 14, grid))
    assert result.dice == pytest.approx(2 * 10**3 / (10**3 + 14**3), abs=0.01)
    assert result.mean_distance_mm == pytest.approx(4, abs=0.4)
    assert 4 <= result.hausdorff95_mm + 0.2 <= result.hausdorff_mm + 0.2 < 5.4
    assert result.load_difference_ml == pytest.approx(4 / 3 * np.pi * (10**3 - 14**3) / 1000, rel=0.02)


def test_found_missed_and_extra_lesions_and_simpleitks_distance():
    ours, theirs = balls((6, 6, 3), (30, 6, 2)), balls((7, 6, 3), (20, 30, 2), (45, 40, 1))
    result, peer = evaluate(ours, theirs), sitk.HausdorffDistanceImageFilter()
    peer.Execute(*(replace(each, voxels=each.voxels.astype(np.uint8)).to_sitk() for each in (ours, theirs)))
    assert result.hausdorff_mm == pytest.approx(peer.GetHausdorffDistance(), rel=1e-4)
    assert [row["status"] for row in rows_of(result.lesions_csv())] == ["missed", "missed", "extra", "found"]
    assert evaluate(theirs, ours).mean_distance_mm == pytest.approx(result.mean_distance_mm)


def test_an_empty_side_has_no_distance_and_another_grid_is_refused():
    none, one = Volume(np.zeros(GRID.shape, bool), GRID), balls((6, 6, 2))
    assert (evaluate(none, none).dice, evaluate(none, one).dice, evaluate(one, none).hausdorff_mm) == (1, 0, None)
    with pytest.raises(InputError, match="another grid"):
        evaluate(one, replace(one, grid=tilted(spacing=(1, 1, 1))))


def test_a_leak_is_less_typical_than_the_shapes_that_the_prior_learned():
    from library.scenes import KNOWN_GP, drawn_sections, known_priors

    def typicality(mask):
        volume = Volume(mask[None], Grid.of_spacing((1, *mask.shape), (0.5, 0.5, 1)))
        return max(measure_lesions(volume, priors=known_priors()).lesions, key=lambda each: each.voxels).typicality

    masks = [section.mask for section, _ in drawn_sections(KNOWN_GP, 15, 15, seed=1)]
    leaking = np.pad(masks[0], ((0, 0), (0, 70)))
    leaking[14:16, 15:] = leaking[5:25, -12:] = True
    assert typicality(leaking) < 0.05 < 0.25 < np.median([typicality(mask) for mask in masks]) < 0.75
