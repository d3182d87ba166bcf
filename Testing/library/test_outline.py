import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from library.solids import MIDDLE, SHAPE, ball, scan_of, slices_of
from tsshapeseg import Contour, Grid, InputError, Plane, Region, Segmenter, Settings, Volume
from tsshapeseg.evidence.learned import find
from tsshapeseg.evidence.prompts import RADIUS
from tsshapeseg.geometry.polygon import nearest_edge
from tsshapeseg.geometry.region import pieces
from tsshapeseg.training.phantom import phantom

BALL = ball()
SCAN = scan_of(BALL)
PHANTOM = phantom()


def truth(depth=BALL, axis=2):
    return Plane(axis, MIDDLE[axis]).cut(Region.of(depth > 0))


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("contrast", [60, -60])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.6, 1, 1.5)])
def test_a_click_outlines_a_ball_on_any_axis(axis, contrast, spacing):
    depth = ball(spacing=spacing)
    contour = Segmenter(scan_of(depth, spacing, contrast)).outline(MIDDLE, axis=axis)
    assert contour.section.dice(truth(depth, axis)) > 0.92
    assert (contour.points[:, axis] == MIDDLE[axis]).all()
    assert contour.mask().shape == tuple(np.delete(SHAPE, 2 - axis))


@pytest.mark.parametrize("radius", [2.5, 6, 30])
def test_the_size_need_not_be_known(radius):
    depth = ball(radius=radius)
    assert Segmenter(scan_of(depth)).outline(MIDDLE).section.dice(truth(depth)) > 0.8


@pytest.mark.parametrize(("log_odds", "least", "most"), [(5.0, 100, 400), (1.0, 10, 60)])
def test_only_a_sure_first_look_is_believed_far_from_the_click(log_odds, least, most):
    dialogue = find(Segmenter(SCAN).view(Plane(2, MIDDLE[2])), np.array(MIDDLE[:2], float))
    next(dialogue)
    second_look = dialogue.send(np.where(RADIUS < 0.8, log_odds, -8).astype(np.float32))
    assert least < np.ptp(second_look.window.xs) < most


def test_an_outline_need_not_be_star_shaped():
    _, y, x = np.ogrid[tuple(map(slice, SHAPE))]
    horseshoe = np.minimum(4.5 - np.abs(np.hypot(x - 40, y - 36) - 14), 46 - y) + np.zeros(SHAPE)
    segmenter, click, ends = Segmenter(scan_of(horseshoe)), (40, 22, 20), [(30, 45.5, 20), (50, 45.5, 20)]
    assert segmenter.outline(click, ends).section.dice(truth(horseshoe)) > 0.88


def test_fluid_in_an_ms_lesion_is_a_hole_and_a_tumours_core_is_not():
    outer, core = ball(radius=13), ball(radius=6)
    scan = scan_of(outer)
    scan.voxels[:] -= 135 * np.clip(core + 0.5, 0, 1)
    plaque = Segmenter(scan, "ms-lesion").outline((49, 36, 20), [(27, 36, 20), (40, 49, 20), (40, 23, 20)])
    assert not plaque.section.holds((36, 40))
    assert plaque.section.dice(truth(np.minimum(outer, -core))) > 0.85
    ring = scan_of(outer)
    ring.voxels[:] -= 85 * np.clip(ball(radius=10) + 0.5, 0, 1)
    tumour = Segmenter(ring, "brain-tumour").outline(MIDDLE)
    assert not tumour.holes
    assert tumour.section.dice(truth(outer)) > 0.88


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 23), st.floats(6, 16)), min_size=1, max_size=5, unique_by=lambda p: p[0]))
def test_the_contour_passes_through_every_correction(polar):
    through = [(40 + r * np.cos(turn * np.pi / 12), 36 + r * np.sin(turn * np.pi / 12), 20) for turn, r in polar]
    contour = Segmenter(SCAN).outline(MIDDLE, through)
    assert max(nearest_edge(contour.loop, np.array(point[:2]))[1] for point in through) < 1e-6


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(15, 110), st.integers(20, 130))
def test_the_outline_holds_the_click_wherever_it_is(i, j):
    assert Segmenter(PHANTOM.volume, "ms-lesion").outline((i, j, 24)).section.holds((j, i))


@pytest.mark.parametrize("click", PHANTOM.clicks)
def test_flips_transposes_and_rescaling_change_nothing(click):
    voxels, (i, j, k) = PHANTOM.volume.voxels, click
    depth, rows, columns = voxels.shape

    def mask(array, point):
        return Segmenter(Volume(array, Grid.of_spacing(array.shape)), "ms-lesion").outline(point).mask()

    plain = mask(voxels, click)
    for other in (
        mask(voxels[::-1, ::-1, ::-1], (columns - 1 - i, rows - 1 - j, depth - 1 - k))[::-1, ::-1],
        mask(voxels.transpose(0, 2, 1), (j, i, k)).T,
        mask(voxels * 0.003 - 7, click),
    ):
        assert Region.of(other).dice(Region.of(plain)) > 0.98


def test_hovering_does_not_change_what_a_click_gives():
    hovered, fresh = Segmenter(SCAN), Segmenter(SCAN)
    for i in range(30, 50, 3):
        hovered.outline((i, 30, 20))
    np.testing.assert_array_equal(*(each.outline(MIDDLE, [(52, 36, 20)]).points for each in (hovered, fresh)))


def test_generosity_grows_the_outline():
    blurred = scan_of(BALL / 5)
    sizes = [Segmenter(blurred, settings=Settings(generosity=g)).outline(MIDDLE).section.count for g in (-3, 0, 3)]
    assert sizes[0] < sizes[1] < sizes[2]


def test_alternatives_start_with_the_outline_and_differ():
    segmenter = Segmenter(scan_of(BALL / 5))
    first, *others = segmenter.alternatives(MIDDLE)
    np.testing.assert_array_equal(first.points, segmenter.outline(MIDDLE).points)
    assert others
    assert all(other.section.dice(first.section) < 0.92 for other in others)


def test_a_faint_edge_is_doubted_more_than_a_sharp_one():
    sharp, faint = (Segmenter(scan).outline(MIDDLE).doubt.mean() for scan in (SCAN, scan_of(BALL / 4, contrast=12)))
    assert sharp + 0.05 < faint


def test_a_correction_of_any_section_changes_it_only_nearby():
    segmenter, bitten = Segmenter(SCAN), np.minimum(BALL, -ball((50, 36, 20), 5))
    drawn = Contour.of_section(segmenter.view(Plane(2, 20)), truth(bitten))
    corrected = segmenter.correct(drawn, [(50, 36, 20)])
    assert corrected.section.dice(truth()) > max(0.96, drawn.section.dice(truth()))
    np.testing.assert_array_equal(corrected.mask()[:, :38], drawn.mask()[:, :38])


def test_the_allowed_area_bounds_the_outline():
    allowed = np.ones(SHAPE, bool)
    allowed[:, :, 44:] = False
    mask = Segmenter(SCAN, allowed=allowed).outline(MIDDLE).mask()
    assert Region.of(mask).dice(Region.of((BALL > 0)[20] & allowed[20])) > 0.9
    assert not mask[:, 44:].any()


def test_a_lesion_cut_by_the_edge_of_the_image():
    depth = ball((2, 36, 20))
    assert Segmenter(scan_of(depth)).outline((3, 36, 20)).section.dice(truth(depth)) > 0.88


def test_a_2d_image_and_a_file(tmp_path):
    image = sitk.GetImageFromArray(SCAN.voxels[20])
    contour = Segmenter(image).outline(MIDDLE[:2])
    assert contour.section.dice(truth()) > 0.92
    assert Segmenter(image).propagate(contour).GetSize() == image.GetSize()
    sitk.WriteImage(SCAN.to_sitk(), tmp_path / "scan.nrrd")
    np.testing.assert_array_equal(*(Segmenter(each).outline(MIDDLE).mask() for each in (SCAN, tmp_path / "scan.nrrd")))


def test_nan_beside_a_lesion_is_left_out():
    scan = scan_of(BALL)
    scan.voxels[:, :, 47:] = np.nan
    mask = Segmenter(scan).outline(MIDDLE).mask()
    assert not mask[:, 47:].any()
    assert Region.of(mask).dice(Region.of((BALL > 0)[20, :, :47])) > 0.88


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: Segmenter(SCAN).outline((80, 36, 20)), "outside the scan"),
        (lambda: Segmenter(SCAN).outline((np.nan, 36, 20)), "outside the scan"),
        (lambda: Segmenter(SCAN).outline(MIDDLE, [(50, 36, 21)]), "on slice 21"),
        (lambda: Segmenter(SCAN).outline(MIDDLE, [(i / 3, 30, 20) for i in range(201)]), "at most 200"),
        (lambda: Segmenter(SCAN).outline(MIDDLE, axis=3), "axis"),
        (lambda: Segmenter(SCAN).outline(MIDDLE, engine="snake"), "engine"),
        (lambda: Segmenter(scan_of(BALL, contrast=0, noise=0)).outline(MIDDLE), "flat"),
        (lambda: Segmenter(scan_of(BALL * np.nan)).outline(MIDDLE), "NaN"),
        (lambda: Segmenter(SCAN, allowed=np.zeros(SHAPE, bool)).outline(MIDDLE), "masking"),
        (lambda: Segmenter(SCAN, allowed=np.ones((2, 2, 2), bool)), "allowed area"),
        (lambda: Segmenter(SCAN, contrasts=[scan_of(BALL, (1, 1, 2))]), "another grid"),
        (lambda: Segmenter(sitk.Image((8, 8, 8), sitk.sitkVectorUInt8, 3)), "vector"),
        (lambda: Segmenter(SCAN).suggest(Region.empty(3)), "Outline a few"),
        (lambda: Segmenter(scan_of(BALL, contrast=0, noise=0)).suggest(slices_of(BALL, 20)), "no brighter"),
        (lambda: Segmenter(SCAN).suggest(Region(np.ones((2, 2, 2), bool), (39, 0, 0))), "outside the scan"),
    ],
)
def test_bad_input_is_refused_in_words(ask, cause):
    with pytest.raises(InputError, match=cause):
        ask()


@pytest.mark.parametrize("sign", [1, -1])
def test_suggestions_lead_with_the_lesions_not_yet_accepted(sign):
    lesions = pieces(Region.of(PHANTOM.truth))
    volume = Volume(sign * PHANTOM.volume.voxels, PHANTOM.volume.grid)
    suggestions = Segmenter(volume, "ms-lesion" if sign > 0 else "general").suggest(lesions[0] | lesions[1])
    hits = [next((n for n, each in enumerate(lesions) if each.holds(s.point[::-1])), -1) for s in suggestions]
    assert sorted(hits[:3]) == [2, 3, 4]
    assert set(hits[3:]) <= {-1}
