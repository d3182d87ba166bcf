from dataclasses import astuple, replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scipy import stats

from library.scenes import KNOWN_GP, drawn_sections, known_priors, radius
from tsshapeseg.errors import Cancelled, InputError
from tsshapeseg.evidence.texture_fit import auc
from tsshapeseg.geometry import Region
from tsshapeseg.priors import ShapePriors, fit_priors
from tsshapeseg.priors.gaussian_process import GaussianProcess, draw, fit_gaussian_process
from tsshapeseg.priors.langevin import Curve, fit_langevin
from tsshapeseg.priors.reference import DescriptorModel, fourier, noisy_circle, noisy_sinusoid, random_walk, smoothness
from tsshapeseg.priors.series import (
    ANGLES,
    POINTS,
    STEP,
    by_angle,
    by_arc_length,
    deepest_centre,
    kernel_centre,
    to_loop,
)
from tsshapeseg.training.report import training_report

ORIGIN = np.zeros(2)
TURN = np.linspace(0.3, 2 * np.pi - 0.3, 60)
HORSESHOE = np.vstack(
    [size * np.column_stack([np.cos(TURN), np.sin(TURN)])[::way] for size, way in ((20, 1), (12, -1))]
)


def rng():
    return np.random.default_rng(0)


def known_langevin(drift, diffusion):
    return replace(random_walk(1), drift_curve=drift, diffusion_curve=diffusion)


def test_series_of_known_shapes():
    lobed = to_loop(radius(np.linspace(0, 2 * np.pi, 500, endpoint=False)))
    assert np.allclose(by_angle(lobed[::-1] + 5, ORIGIN + 5), radius(ANGLES), atol=0.01)
    assert np.allclose(by_arc_length(to_loop(np.full(500, 7.0)), ORIGIN), 7, atol=0.01)
    assert np.allclose(kernel_centre(lobed + 5, 1.0), 5, atol=0.3)
    assert kernel_centre(HORSESHOE, 1.0) is None
    assert np.linalg.norm(deepest_centre(HORSESHOE)) == pytest.approx(16, abs=1)


@pytest.mark.parametrize(
    ("drift", "diffusion"),
    [
        (Curve(0, 0.15, 0, (3.0, 0.5)), Curve(0, 0, 0, (0.25,))),
        (Curve(1, 0, 0, (1.0, -20.0, 40.0)), Curve(1, 0.1, 0, (0.2, 0.5))),
        (Curve(2, 4.0, 0, (0.4, 0.4)), Curve(2, -0.1, 0, (0.25, 1.0))),
    ],
)
def test_a_known_langevin_process_is_recovered(drift, diffusion):
    truth = known_langevin(drift, diffusion)
    series = truth.simulate(60, 4000, rng())
    fitted, u = fit_langevin(series), np.linspace(*np.quantile(series, [0.03, 0.97]), 20)
    assert (fitted.delay, fitted.drift_curve.candidate) == (1, drift.candidate)
    assert np.allclose(fitted.drift(u), truth.drift(u), atol=0.03)
    assert np.allclose(fitted.diffusion(u), truth.diffusion(u), rtol=0.03)


def test_langevin_shapes_close_straddle_zero_and_outscore_their_shuffles():
    model = known_langevin(Curve(0, 0.15, 0, (0.0, 1.5)), Curve(0, 0, 0, (0.25,)))
    series = model.sample(50, rng())
    assert np.abs(series[:, 0] - series[:, -1]).max() <= 0.25 * np.sqrt(STEP)
    assert np.abs(np.sign(series).mean(axis=1)).max() <= 0.2
    assert model.score(series).min() > model.score(rng().permuted(series, axis=1)).max()


def test_a_known_gaussian_process_is_recovered():
    fitted = fit_gaussian_process(KNOWN_GP.sample(300, rng()), rng())
    assert astuple(fitted) == pytest.approx(astuple(KNOWN_GP), rel=0.05)


@given(strategies.floats(0.05, 1), strategies.floats(0.5, 200), strategies.floats(0.01, 0.3))
@settings(max_examples=20, derandomize=True, deadline=None)
def test_the_fft_score_equals_the_dense_one(amplitude, roughness, noise):
    gp, series = GaussianProcess(amplitude, roughness, noise), rng().normal(0, 0.1, (3, POINTS))
    covariance = gp.kernel(ANGLES[:, None] - ANGLES) + noise**2 * np.eye(POINTS)
    assert np.allclose(POINTS * gp.score(series), stats.multivariate_normal(cov=covariance).logpdf(series))


def test_posterior_draws_pass_through_a_noise_free_observation():
    draws = draw(*KNOWN_GP.posterior(ANGLES[[5]], np.array([0.3]), np.zeros(1)), 500, rng())
    assert np.allclose(draws[:, 5], 0.3, atol=1e-3)
    assert draws[:, 37].std() == pytest.approx(KNOWN_GP.amplitude, rel=0.1)


def test_calibration_finds_the_gaussian_process_behind_the_pixels():
    priors = fit_priors(drawn_sections(KNOWN_GP, 200, 6), rng())
    assert astuple(priors.calibrated.gp)[:2] == pytest.approx(astuple(KNOWN_GP)[:2], rel=0.15)
    assert priors.by_angle.gp.roughness > 3 * KNOWN_GP.roughness
    assert np.exp(priors.by_angle.log_scale[0]) == pytest.approx(3, rel=0.1)


def test_calibration_finds_the_diffusion_behind_the_pixels():
    truth = known_langevin(Curve(0, 0.15, 0, (0.0, 1.5)), Curve(0, 0, 0, (0.25,)))
    priors = fit_priors(drawn_sections(truth, 200, 6), rng())
    raw, calibrated = (each.langevin.diffusion(np.zeros(1))[0] for each in (priors.by_angle, priors.calibrated))
    assert raw < 0.21 and calibrated == pytest.approx(0.25, rel=0.1)


def test_models_and_descriptors_tell_shapes_from_both_negative_classes():
    real, draws = 15 * (1 + KNOWN_GP.sample(80, rng())), rng()
    smooth = DescriptorModel.fit(np.array([smoothness(loop) for loop in to_loop(real[40:])]))
    harmonic = DescriptorModel.fit(fourier(real[40:], 10))
    for negative in (noisy_circle, noisy_sinusoid):
        loops = [*to_loop(real[:40]), *(negative(radii, POINTS, draws) for radii in real[:40])]
        radii = np.linalg.norm(loops, axis=-1)
        for scores in (
            known_priors().by_angle.score(radii / 2, "gp"),
            known_priors().by_angle.score(radii / 2, "langevin"),
            smooth.score(np.array([smoothness(loop) for loop in loops])),
            harmonic.score(fourier(radii, 10)),
        ):
            assert auc(scores, np.arange(80) < 40) > 0.9


def test_typicality_is_low_for_a_leak():
    assert known_priors().typicality(HORSESHOE / 2) < 0.05 < 0.5 < known_priors().typicality(to_loop(np.full(40, 7.0)))


def test_priors_survive_saving():
    priors = known_priors()
    loaded = ShapePriors.from_arrays(priors.to_arrays())
    for model in ("gp", "langevin"):
        assert np.array_equal(loaded.sample(3, rng(), model), priors.sample(3, rng(), model))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"header": np.array([2])}, "newer"),
        ({"calibrated_gp": np.array([0.1, np.nan, 0.1])}, "damaged"),
        ({"calibrated_gp": np.zeros(3)}, "damaged"),
        ({"by_angle_drift": np.array([7, 0, 0, 1])}, "damaged"),
    ],
)
def test_bad_saved_priors_are_refused(change, words):
    with pytest.raises(InputError, match=words):
        ShapePriors.from_arrays(known_priors().to_arrays() | change)


def test_too_few_contours_are_refused_and_the_fewest_are_enough():
    sections = drawn_sections(KNOWN_GP, 8, 10)
    with pytest.raises(InputError, match="Too few contours"):
        fit_priors([*sections[:7], (Region.of(np.ones((3, 3))), (1, 1))], rng())
    for enough in (sections, sections[:1] * 8, [(Region.of(np.ones((4, 4))), (1, 1))] * 8):
        assert np.isfinite(fit_priors(enough, rng()).sample(2, rng(), "langevin")).all()


def test_fitting_can_be_cancelled():
    def cancel(done):
        raise Cancelled

    with pytest.raises(Cancelled):
        fit_priors(drawn_sections(KNOWN_GP, 8, 10), rng(), cancel)


def test_the_report_has_its_plots_and_keeps_text_as_text():
    page = training_report("<b>&", known_priors(), [{"Patient": "<script>", "Dice": 0.81234}])
    body = ElementTree.fromstring(page[page.index("<body>") : page.index("</html>")])
    assert body.find("h1").text == "Preset <b>&"
    assert [cell.text for cell in body.iter("td")] == ["<script>", "0.812"]
    assert (len(list(body.iter("svg"))), len(list(body.iter("polygon")))) == (5, 16)
