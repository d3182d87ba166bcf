import numpy as np
import pytest
from hypothesis import given, strategies
from hypothesis import settings as examples
from scipy.spatial.distance import cdist

from library.scenes import CENTRE, SIZE, TRUTH, KnownEvidence, depth, known_priors, lobes, on_boundary, slice_of
from tsshapeseg.errors import InputError
from tsshapeseg.evidence.gradient import GradientEvidence
from tsshapeseg.outline.radial import outlines
from tsshapeseg.settings import DEFAULTS

ENGINES = pytest.mark.parametrize("engine", ["gp", "langevin", "racm", "racm gp"])
EVIDENCE = pytest.mark.parametrize("evidence", [KnownEvidence(), GradientEvidence()], ids=["region", "gradient"])
CLICK = np.array([52.0, 45.0])
SOFT = KnownEvidence(lambda xy: 0.7 * depth(xy))


def draw(engine, evidence, view=None, click=CLICK, through=(), count=1, **changes):
    view, (engine, *prior), through = view or slice_of(lobes()), engine.split(), np.reshape(through, (-1, 2))
    settings = DEFAULTS.changed(racm_prior=prior[0] if prior else "langevin", **changes)
    found = outlines(
        engine, view, evidence.around(view, click, through), known_priors(), click, through, settings, 0, count
    )
    return found if count > 1 else found[0]


@ENGINES
@EVIDENCE
@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.7, 3)])
def test_a_clear_lesion_is_outlined_from_an_off_centre_click(engine, evidence, spacing):
    assert draw(engine, evidence, slice_of(lobes(), spacing=spacing)).section.dice(TRUTH) > 0.96


@ENGINES
def test_flipping_transposing_and_rescaling_change_nothing(engine):
    image = lobes(0.3)
    moved = draw(
        engine, GradientEvidence(), slice_of(5 - 80 * image[::-1].T), np.array([SIZE - 1 - CLICK[1], CLICK[0]])
    )
    assert (moved.mask().T[::-1] != draw(engine, GradientEvidence(), slice_of(image)).mask()).sum() <= 2


@ENGINES
@given(
    strategies.lists(
        strategies.tuples(strategies.sampled_from([0, 2, 90, 200]), strategies.floats(-12, 15)), max_size=4
    )
)
@examples(max_examples=10, derandomize=True, deadline=None)
def test_the_outline_passes_through_every_correction_even_on_one_ray(engine, corrections):
    through = np.reshape([on_boundary(*each)[:2] for each in corrections], (-1, 2))
    contour = draw(engine, KnownEvidence(), through=through)
    assert (cdist(through, contour.loop).min(axis=1) < 1e-9).all()
    assert contour.section.dice(TRUTH) > 0.7


@ENGINES
@EVIDENCE
def test_two_close_unlike_corrections_leave_the_rest_alone(engine, evidence):
    contour = draw(engine, evidence, through=[on_boundary(0, 8)[:2], on_boundary(10, -3)[:2]])
    assert np.abs(depth(contour.loop[contour.loop[:, 0] < CENTRE[0] + 10])).max() < 3
    assert depth(contour.loop).min() > -9.5


@ENGINES
def test_the_prior_bridges_a_leak_that_the_image_alone_follows(engine):
    def leaky(xy):
        x, y = np.moveaxis(xy - CENTRE, -1, 0)
        return np.where((np.abs(y) < 2) & (x > 0) & (x < 40), np.maximum(2 * depth(xy), 0.3), 2 * depth(xy))

    alone, bridged = (draw(engine, KnownEvidence(leaky), image_weight=weight) for weight in (1.0, 0.3))
    assert -depth(alone.loop).min() > 12 and -depth(bridged.loop).min() < 6


@ENGINES
def test_generosity_grows_the_outline(engine):
    mean, plain, generous = (draw(engine, SOFT, generosity=each).section.count for each in (-2.0, 0.0, 2.0))
    assert 1.15 * mean < plain < generous / 1.15


@ENGINES
@EVIDENCE
def test_the_editable_area_bounds_the_search(engine, evidence):
    allowed = np.ones((SIZE, SIZE), bool)
    allowed[60:] = False
    contour = draw(engine, evidence, slice_of(lobes(), allowed=allowed))
    assert contour.loop[:, 1].max() < 61.5
    assert (contour.mask() != TRUTH.full(allowed.shape) & allowed).sum() < 0.1 * TRUTH.count


@ENGINES
def test_doubt_lies_where_the_evidence_is_weak(engine):
    contour = draw(engine, KnownEvidence(lambda xy: depth(xy) * np.where(xy[..., 0] < 38, 0.05, 3)))
    weak, strong = contour.doubt[contour.loop[:, 0] < 34], contour.doubt[contour.loop[:, 0] > 45]
    assert weak.mean() > 0.5 and strong.mean() < 0.1


@ENGINES
def test_alternatives_are_distinct_and_start_with_the_best(engine):
    first, *others = draw(engine, SOFT, count=4)
    assert np.array_equal(first.loop, draw(engine, SOFT).loop)
    assert len(others) == 3 and all(0.6 < other.section.dice(first.section) < 0.93 for other in others)


@ENGINES
def test_doubt_lies_where_an_edge_is_missing_and_not_at_a_correction(engine):
    image = lobes(0.15)
    image[:, :40] = np.linspace(0, 1, 40) ** 3 * image[:, 40:41] + lobes(0.15, 1)[:, :40] - lobes(0)[:, :40]
    contour = draw(engine, GradientEvidence(), slice_of(image), through=on_boundary(0)[:2])
    weak, strong = contour.doubt[contour.loop[:, 0] < 41], contour.doubt[contour.loop[:, 0] > 50]
    assert weak.mean() > 2 * strong.mean() and strong.min() < 1e-9


@ENGINES
def test_the_gradient_finds_a_faint_lesion_and_not_the_strong_edge_beyond(engine):
    image = lobes(0.1)
    image[:, 80:] = 10
    assert draw(engine, GradientEvidence(), slice_of(image)).section.dice(TRUTH) > 0.9


def test_boundary_resolution():
    assert len(draw("langevin", KnownEvidence(), boundary_points=12).loop) == 12


@ENGINES
def test_no_evidence_gives_a_speck_or_a_refusal(engine):
    assert 1 <= draw(engine, KnownEvidence(lambda xy: np.full(xy.shape[:-1], -9.0))).section.count < 6
    with pytest.raises(InputError, match="no edge"):
        draw(engine, GradientEvidence(), slice_of(np.full((SIZE, SIZE), 3.0)))
    with pytest.raises(InputError, match="editable area"):
        draw(engine, KnownEvidence(), slice_of(lobes(), allowed=np.zeros((SIZE, SIZE), bool)))
