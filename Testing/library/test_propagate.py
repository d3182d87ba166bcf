import tracemalloc

import numpy as np
import pytest
import SimpleITK as sitk

from library.solids import MIDDLE, SHAPE, ball, dice, scan_of, slices_of
from tsshapeseg import Cancelled, Grid, InputError, Plane, Region, Segmenter, Settings, Volume
from tsshapeseg.errors import no_progress
from tsshapeseg.evidence.mixtures import fit_mixture
from tsshapeseg.geometry.region import pieces
from tsshapeseg.propagate.motion import flow_between
from tsshapeseg.propagate.shape_memory import ShapeMemory
from tsshapeseg.propagate.sweep import sweep

BALL = ball()
SCAN = scan_of(BALL)
METHODS = ["auto", "level-set", "stack"]


def labels_of(region, volume=SCAN):
    return Volume(region.full(volume.grid.shape).astype(np.uint8), volume.grid).to_sitk()


def swept(depth, *drawn, limits=None):
    """With a step that sees the truth, to test the rules round it."""

    def step(view, direction, behind):
        return Region.union([p for p in pieces(view.plane.cut(Region.of(depth > 0))) if p & behind], 2), 0.1

    view = Segmenter(scan_of(depth)).view(Plane(2, 0))
    return sweep(view, Region.union(drawn, 3), lambda *_: step, limits, no_progress)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("axis", "spacing"), [(2, (1, 1, 1)), (0, (1, 1, 1)), (2, (1, 1, 3))])
def test_one_slice_gives_the_ball(method, axis, spacing):
    depth = ball(spacing=spacing)
    drawn = slices_of(depth, MIDDLE[axis], axis=axis)
    result = Segmenter(scan_of(depth, spacing), settings=Settings(propagation=method)).propagate_region(drawn, axis)
    assert dice(result.region, depth) > (0.88 if method == "auto" else 0.8)
    assert not result.warnings


def test_a_contour_and_a_label_image_give_the_same_on_the_sources_grid():
    image = SCAN.to_sitk()
    image.SetOrigin((5, -3, 8))
    image.SetDirection((0, 1, 0, -1, 0, 0, 0, 0, 1))
    segmenter = Segmenter(image)
    contour = segmenter.outline(MIDDLE)
    from_contour, from_labels = (segmenter.propagate(s) for s in (contour, labels_of(contour.region, segmenter.volume)))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(from_contour), sitk.GetArrayFromImage(from_labels))
    assert (from_labels.GetOrigin(), from_labels.GetDirection()) == (image.GetOrigin(), image.GetDirection())


@pytest.mark.parametrize("method", METHODS)
def test_drawn_slices_stay_as_drawn(method):
    drawn = slices_of(ball(radius=8), 17) | slices_of(ball(radius=12), 24)
    result = Segmenter(SCAN, settings=Settings(propagation=method)).propagate_region(drawn)
    for index in (17, 24):
        assert Plane(2, index).cut(result.region).dice(Plane(2, index).cut(drawn)) == 1
    assert result.drawn == (17, 24)
    assert result.least_sure not in (17, 24, None)
    assert all(Plane(2, index).cut(result.region) for index in range(17, 24))


def test_slices_between_two_drawn_ones_use_both_where_the_image_says_nothing():
    drawn = slices_of(ball((40, 36, 14), 4), 14) | slices_of(ball((40, 36, 24), 10), 24)
    halfway = Plane(2, 19).cut(swept(BALL - 99, drawn).region)
    assert halfway.dice(Plane(2, 20).cut(Region.of(ball(radius=7) > 0))) > 0.9


def test_two_lesions_far_apart_in_one_segment_are_not_bridged():
    depth = np.maximum(ball((40, 36, 6), 4), ball((40, 36, 32), 4))
    assert dice(Segmenter(scan_of(depth)).propagate_region(slices_of(depth, 6, 32)).region, depth) > 0.8
    assert dice(swept(depth, slices_of(depth, 6, 32)).region, depth) == 1


def test_a_branch_that_merges_is_followed_back():
    z, y, x = np.ogrid[tuple(map(slice, SHAPE))]
    arch = np.minimum(5 - np.hypot(np.hypot(x - 40, z - 12) - 11, y - 36), z - 9.5)
    one_leg = slices_of(np.minimum(arch, 40 - x), 12)
    assert dice(swept(arch, one_leg).region, np.where((z > 12) | (x < 40), arch, -1)) > 0.95
    assert dice(Segmenter(scan_of(arch)).propagate_region(one_leg).region, arch) > 0.75


def test_a_leak_into_something_larger_stops_at_the_neck_and_is_flagged():
    lesion = ball((40, 36, 8), 6)
    result = swept(np.maximum(lesion, ball((40, 36, 43), 30)), slices_of(lesion, 8))
    assert dice(result.region, lesion) > 0.95
    assert "leak" in result.warnings[0]
    assert result.doubt[result.least_sure] == 1


def test_a_vessel_is_not_followed_through_the_scan():
    tube = ball((40, 36, 0), 2.2, (1, *SHAPE[1:])) + np.zeros((200, 1, 1))
    result = swept(tube, slices_of(tube, 100))
    assert result.region.mask.shape[0] < 80
    assert "vessel" in result.warnings[0]


def test_limits_and_the_allowed_area_bound_the_result():
    allowed = np.ones(SHAPE, bool)
    allowed[21:, :, 44:] = False
    result = Segmenter(SCAN, allowed=allowed).propagate_region(slices_of(BALL, 20), limits=(18, 23))
    assert (result.region.origin[0], result.region.end[0]) == (18, 24)
    assert not (result.region.full(SHAPE) & ~allowed).any()


@pytest.mark.parametrize("method", METHODS)
def test_a_lesion_in_the_corner_of_the_scan(method):
    depth = ball((3, 3, 2))
    segmenter = Segmenter(scan_of(depth), settings=Settings(propagation=method))
    assert dice(segmenter.propagate_region(slices_of(depth, 2)).region, depth) > 0.8


@pytest.mark.parametrize("blank", [0, np.nan])
def test_a_blank_slice_stops_the_run_with_a_warning(blank):
    scan = scan_of(BALL)
    scan.voxels[24] = blank
    with pytest.warns(UserWarning, match="slice 24, which is blank"):
        labels = sitk.GetArrayFromImage(Segmenter(scan).propagate(labels_of(slices_of(BALL, 20))))
    assert labels[23].any()
    assert not labels[24:].any()


def test_a_second_contrast_finds_what_the_first_cannot_show():
    segmenter = Segmenter(
        scan_of(BALL, contrast=0, seed=1), settings=Settings(propagation="level-set"), contrasts=[SCAN]
    )
    assert dice(segmenter.propagate_region(slices_of(BALL, 20)).region, BALL) > 0.8


def test_several_labels_keep_apart():
    left, right = ball((25, 36, 20), 7), ball((55, 36, 20), 7)
    start = labels_of(slices_of(left, 20)) + 2 * labels_of(slices_of(right, 20))
    labels = sitk.GetArrayFromImage(Segmenter(scan_of(np.maximum(left, right))).propagate(start))
    assert min(dice(Region.of(labels == 1), left), dice(Region.of(labels == 2), right)) > 0.85


def test_memory_follows_the_lesion_and_not_the_scan():
    peaks = []
    for margin in (0, 150):
        voxels = np.pad(SCAN.voxels, ((0, 0), (0, margin), (0, 3 * margin)), mode="edge")
        segmenter = Segmenter(Volume(voxels, Grid.of_spacing(voxels.shape)))
        tracemalloc.start()
        segmenter.propagate_region(slices_of(BALL, 20))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_progress_rises_to_one_and_can_cancel():
    seen = []
    Segmenter(SCAN).propagate(labels_of(slices_of(BALL, 20)), progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1

    def cancel(done):
        raise Cancelled

    with pytest.raises(Cancelled):
        Segmenter(SCAN).propagate_region(slices_of(BALL, 20), progress=cancel)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda s: s.propagate(labels_of(Region.empty(3))), "empty"),
        (lambda s: s.propagate_region(Region.empty(3)), "nothing drawn"),
        (lambda s: s.propagate(labels_of(slices_of(BALL, 20), scan_of(BALL, (1, 1, 2)))), "grid"),
        (lambda s: s.propagate(Segmenter(scan_of(BALL[:, :60])).outline(MIDDLE)), "another grid"),
        (lambda s: s.propagate_region(Region(np.ones((1, 4, 4), bool), (20, 70, 0))), "outside the scan"),
        (lambda s: s.track(slices_of(BALL, 20), frame=1), "no frame 1"),
    ],
)
def test_bad_starts_are_refused(ask, cause):
    with pytest.raises(InputError, match=cause):
        ask(Segmenter(SCAN))


@pytest.mark.parametrize("method", ["auto", "level-set"])
@pytest.mark.parametrize("cycles", [1, 0.5])
def test_a_beating_ball_is_followed_from_one_slice_of_one_frame(method, cycles):
    spacing, phases = (1, 1, 5), 2 * np.pi * cycles * np.arange(12) / 12
    depths = np.array([ball((30 + np.sin(a), 28, 3), 11 + 2 * np.cos(a), (7, 56, 60), spacing) for a in phases])
    segmenter = Segmenter(scan_of(depths, spacing), settings=Settings(propagation=method))
    labels = sitk.GetArrayFromImage(segmenter.propagate(segmenter.outline((31, 28, 3, 2))))
    assert labels.shape == depths.shape
    assert min(dice(Region.of(frame), depth) for frame, depth in zip(labels, depths, strict=True)) > 0.8


def test_optical_flow_recovers_a_known_shift():
    fixed, moving = (np.clip(ball((24 + dx, 24 + dy, 0), 9, (1, 48, 48)) / 3, -1, 1) for dx, dy in ((0, 0), (2, -1)))
    flow = flow_between(fixed.astype(np.float32), moving.astype(np.float32))[:, 0]
    np.testing.assert_allclose([flow[0, 15, 24], flow[1, 24, 33]], (-1, 2), atol=0.3)


def test_the_learned_shape_is_free_of_position_size_and_rotation():
    def ellipse(centre, size, angle):
        z = (np.arange(80) - centre[0] + 1j * (np.arange(80)[:, None] - centre[1])) * np.exp(-1j * angle)
        return (z.real / 2) ** 2 + z.imag**2 < size**2

    memory, target = ShapeMemory(np.ones(2)), ellipse((45, 35), 12, 0.6)
    memory.remember(ellipse((30, 40), 6, 0))
    assert Region.of(memory.aligned_to(target) > 0).dice(Region.of(target)) > 0.92


def test_a_mixture_recovers_a_known_density():
    rng = np.random.default_rng(0)
    mixture = fit_mixture(np.concatenate([rng.normal(0, 1, 500), rng.normal(8, 1, 500)])[:, None], 0.02, 30)
    at = np.array([[0.0], [4], [8]])
    np.testing.assert_allclose(np.exp(mixture.log_density(at)), (0.2, 0, 0.2), atol=0.05)
