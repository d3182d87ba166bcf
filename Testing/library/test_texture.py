import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

from library.scenes import CENTRE, DEPTHS, SIZE, TRUTH, depth, lobes, on_boundary, slice_of
from tsshapeseg.errors import InputError
from tsshapeseg.evidence.texture import TextureEvidence, TextureSvm
from tsshapeseg.evidence.texture_fit import auc, fit_svm, fit_texture, labelled_patches
from tsshapeseg.geometry import Region
from tsshapeseg.settings import DEFAULTS
from tsshapeseg.trace import Trace

SVC = pytest.importorskip("sklearn.svm").SVC
NO_POINTS = np.empty((0, 2))


def textured(seed):
    """Smooth inside and rough outside, with one mean and one variance."""
    rough, smooth = np.random.default_rng(seed).normal(size=(2, SIZE, SIZE))
    smooth = ndimage.gaussian_filter(smooth, 1.5)
    return np.where(DEPTHS > 0, smooth / smooth.std(), rough)


def decisions(svm, view):
    field = TextureEvidence(svm).around(view, np.array([47.5, 47.5]), NO_POINTS)
    return field.window.to_pixels(field.inside, (slice(0, SIZE),) * 2)


@pytest.fixture(scope="module")
def svm():
    return fit_texture([(slice_of(textured(0)), TRUTH)])


def test_prediction_agrees_with_scikit_learn():
    features, labels = labelled_patches([(slice_of(textured(0)), TRUTH)], "region", np.random.default_rng(0))
    ours = fit_svm(features, labels, "region", 1.0, 10.0)
    theirs = SVC(C=10, gamma=ours.gamma).fit(features, labels)
    assert labels.mean() == 0.5
    assert np.allclose(ours.decide(features + 0.1), theirs.decision_function(features + 0.1), atol=1e-3)


def test_a_texture_with_no_contrast_is_found_on_another_image(svm):
    image, truth = textured(1), (DEPTHS > 0).ravel()
    assert auc(decisions(svm, slice_of(image)).ravel(), truth) > 0.97
    assert auc(image.ravel(), truth) < 0.6


def test_rescaling_flipping_and_transposing_change_nothing(svm):
    image = textured(1)
    moved = decisions(svm, slice_of((300 * image + 1000)[::-1].T))
    assert np.allclose(moved.T[::-1], decisions(svm, slice_of(image)), atol=0.02)


def test_the_cache_changes_no_answer(svm):
    view, used = slice_of(textured(1)), TextureEvidence(svm)
    used.around(slice_of(textured(2)), CENTRE, NO_POINTS)
    used.along(view, np.array([[20.0, 20.0]]), np.array([25.0, 20.0]))
    fields = [each.along(view, np.array([[30.0, 30.0]]), CENTRE) for each in (used, TextureEvidence(svm))]
    assert np.allclose(fields[0].inside, fields[1].inside, atol=1e-4)


@pytest.mark.parametrize("kind", ["region", "boundary"])
def test_either_kind_drives_a_trace_from_a_second_contrast(kind):
    training, test = (slice_of(np.ones((SIZE, SIZE)), lobes(0.3, seed)) for seed in (0, 1))
    evidence = TextureEvidence(fit_texture([(training, TRUTH)], kind, search=kind == "boundary"))
    trace = Trace.begin(test, evidence, DEFAULTS, 0, on_boundary(0)[:2], on_boundary(6)[:2])
    assert np.abs(depth(trace.preview(on_boundary(120)))).max() < 1.5
    assert np.abs(depth(trace.run().points)).max() < 2
    with pytest.raises(InputError, match="2 contrasts"):
        evidence.around(slice_of(lobes()), CENTRE, NO_POINTS)


def test_a_saved_svm_predicts_without_scikit_learn(svm, tmp_path):
    np.savez(tmp_path / "svm.npz", **svm.to_arrays())
    script = (
        f"import sys; sys.path[:] = {sys.path!r}; sys.modules['sklearn'] = None; import numpy as np\n"
        "from tsshapeseg.evidence.texture import TextureSvm\n"
        "print(TextureSvm.from_arrays(np.load(sys.argv[1])).decide(np.zeros((1, 25)))[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "svm.npz"], text=True)
    assert float(printed) == pytest.approx(svm.decide(np.zeros((1, 25)))[0])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"weights": np.ones(2)}, "damaged"),
        ({"header": np.array([1, 0, np.nan, 1])}, "damaged"),
        ({"header": np.array([1, 5, 0, 1])}, "damaged"),
        ({"header": np.array([2, 0, 0, 1, 7])}, "newer"),
    ],
)
def test_a_bad_saved_svm_is_refused(svm, change, words):
    with pytest.raises(InputError, match=words):
        TextureSvm.from_arrays(svm.to_arrays() | change)


@pytest.mark.parametrize(
    ("examples", "words"),
    [
        ([], "at least 12"),
        ([(slice_of(lobes()), Region.of(np.ones((2, 2))))], "at least 12"),
        ([(slice_of(lobes()), Region.of(np.ones((SIZE, SIZE))))], "not outlined"),
        ([(slice_of(np.zeros((SIZE, SIZE))), TRUTH)], "flat"),
        ([(slice_of(lobes()), TRUTH), (slice_of(lobes(), lobes()), TRUTH)], "same number of contrasts"),
    ],
)
def test_bad_training_data_is_refused(examples, words):
    with pytest.raises(InputError, match=words):
        fit_texture(examples)


def test_the_zero_level_of_a_large_lesion_is_not_pushed_inwards():
    inside = np.hypot(*(np.indices((200, 200)) - 99.5)) < 85
    view = slice_of(inside + np.random.default_rng(0).normal(0, 0.4, inside.shape))
    evidence = TextureEvidence(fit_texture([(view, Region.of(inside))]))
    path = Trace.begin(view, evidence, DEFAULTS, 0, (184.5, 99.5)).preview((159.6, 159.6, 0))
    assert np.linalg.norm(path[:, :2] - 99.5, axis=1).mean() == pytest.approx(85, abs=0.3)
