import io
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk

from library.solids import MIDDLE, ball, scan_of
from tsshapeseg import Cancelled, Grid, InputError, Region, Segmenter, Volume
from tsshapeseg.evidence.network import CELLS, CHANNELS, CONDITIONS, SHAPES, ArrayOps, forward
from tsshapeseg.presets import load_preset
from tsshapeseg.settings import PRESETS
from tsshapeseg.training import train_preset
from tsshapeseg.training.curriculum import Curriculum
from tsshapeseg.training.gradients import with_numpy
from tsshapeseg.training.optimiser import initial_weights
from tsshapeseg.training.render import brain
from tsshapeseg.training.render.canvas import Canvas
from tsshapeseg.training.scans import LabelledScan, read_scans
from tsshapeseg.training.school import learn, loss_and_slope
from tsshapeseg.training.shipped import Data


def generously_labelled(seed):
    """A lab that draws 2.5 pixels outside the visible edge."""
    canvas = Canvas(np.random.default_rng(seed), (20, 64, 64), 1)
    depth = canvas.blob(np.array([10.0, 32, 32]), 8, 0.12, 0.1)
    return LabelledScan(f"case {seed}", f"patient {seed}", scan_of(depth, seed=seed), depth > -2.5)


def test_back_propagation_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    weights = {name: value.astype(float) for name, value in initial_weights(rng).items()}
    channels, conditions = rng.normal(size=(2, CELLS, CELLS, CHANNELS)), rng.normal(size=(2, 1, 1, CONDITIONS))
    truth = rng.random((2, CELLS, CELLS, 1))
    inside, backward = with_numpy(weights, channels, conditions)
    gradients = backward(loss_and_slope(inside, truth)[1])
    for name in ("style.weight", "down0.weight", "down2.bias", "encode3.weight", "overall.weight", "up1.weight"):
        nudge = 1e-7 * rng.normal(size=SHAPES[name])
        up, down = (
            loss_and_slope(forward(ArrayOps({**weights, name: weights[name] + by}), channels, conditions), truth)[0]
            for by in (nudge, -nudge)
        )
        assert np.vdot(gradients[name], nudge) == pytest.approx((up - down) / 2, rel=0.01)


def test_the_whole_curriculum_runs_and_the_loss_falls():
    rng = np.random.default_rng(0)
    real = [brain.plaques(rng, ()) for _ in range(2)]
    source = Curriculum([Region.of(real[0].mask)], real, real, real, real)

    def examined(weights):
        """Lessons differ in difficulty, so both exams ask the same opening questions."""
        return next(learn(weights, source, [0], with_numpy, np.random.default_rng(1), batch=24, pool=12))[1]

    blank = initial_weights(rng)
    before = examined(blank)
    *_, (learned, _) = learn(blank, source, [2e-3] * 24, with_numpy, rng, batch=6, pool=12)
    assert examined(learned) < 0.9 * before


def test_a_fold_holds_nothing_of_the_patients_that_it_leaves_out():
    scans = [generously_labelled(seed) for seed in range(6)]
    seen, left_out = Data(Curriculum((), (), scans, scans[:4], scans), (), ()).fold(1)
    assert left_out["ms-lesion"] == ["patient 1", "patient 4"]
    kept = seen.curriculum
    assert {scan.patient[-1] for scan in (*kept.flair, *kept.t2, *kept.lungs)} == set("0235")


def test_a_lab_teaches_its_own_convention(tmp_path):
    training = train_preset([generously_labelled(seed) for seed in range(4)], name="<wide>", steps=45)
    base, own = (row["Dice, 1 click"] for row in training.accuracy)
    assert own > base + 0.05
    assert "&lt;wide&gt;" in training.report_html
    training.preset.save(tmp_path / "wide.npz")
    scan = scan_of(ball())
    before, after = (Segmenter(scan, each).outline(MIDDLE) for each in (training.preset, tmp_path / "wide.npz"))
    np.testing.assert_array_equal(before.points, after.points)
    assert load_preset(tmp_path / "wide.npz").digest == training.preset.digest != load_preset("general").digest


def test_training_can_be_cancelled_and_refuses_too_little():
    def cancel(done):
        raise Cancelled

    scan = generously_labelled(0)
    with pytest.raises(Cancelled):
        train_preset([scan, generously_labelled(1)], progress=cancel)
    with pytest.raises(InputError, match="no labelled scans"):
        train_preset([])
    with pytest.raises(InputError, match="mask of blank is empty"):
        train_preset([scan, LabelledScan("blank", "b", scan.volume, scan.mask & False)])
    with pytest.raises(InputError, match="Too few contours"):
        train_preset([LabelledScan("one", "b", scan.volume, scan.mask & (np.arange(20) == 10)[:, None, None])])
    with pytest.raises(InputError, match="small is on another grid"):
        LabelledScan("small", "b", scan.volume, scan.mask[1:])


def test_a_fit_that_diverges_says_so():
    rng, scan = np.random.default_rng(0), generously_labelled(0)
    broken = {name: value * np.nan for name, value in initial_weights(rng).items()}
    with pytest.raises(InputError, match="diverged"), np.errstate(invalid="ignore"):
        next(learn(broken, lambda rng: (scan, 0), [1e-3], with_numpy, rng, batch=2, pool=2))


def test_a_folder_of_cases(tmp_path):
    scan = generously_labelled(0)

    def write(case, name, voxels, grid=scan.volume.grid):
        (tmp_path / case).mkdir(exist_ok=True)
        sitk.WriteImage(Volume(voxels, grid).to_sitk(), tmp_path / case / name)

    with pytest.raises(InputError, match="holds no cases"):
        read_scans(tmp_path)
    write("anna_visit2", "image.nii.gz", scan.volume.voxels)
    with pytest.raises(InputError, match="one file called mask"):
        read_scans(tmp_path)
    write("anna_visit2", "mask.nrrd", np.zeros(scan.mask.shape, np.uint8))
    with pytest.raises(InputError, match="anna_visit2"):
        read_scans(tmp_path)
    write("anna_visit2", "mask.nrrd", scan.mask.astype(np.uint8), Grid.of_spacing(scan.mask.shape, (1, 1, 2)))
    with pytest.raises(InputError, match=r"anna_visit2.*grid"):
        read_scans(tmp_path)
    write("anna_visit2", "mask.nrrd", scan.mask.astype(np.uint8))
    (read,) = read_scans(tmp_path)
    assert read.patient == "anna"
    np.testing.assert_array_equal(read.mask, scan.mask)


@pytest.mark.parametrize("name", PRESETS)
def test_each_shipped_preset_outlines_a_ball(name):
    depth = ball()
    contour = Segmenter(scan_of(depth, contrast=-60 if name == "liver-tumour" else 60), name).outline(MIDDLE)
    assert contour.section.dice(Region.of(depth[20] > 0)) > 0.85


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": np.array(99)}, "newer"),
        ({"kind": np.array(77)}, "kind"),
        ({"network/out.bias": np.array([np.nan])}, "misshapen"),
        ({"network/out.weight": np.zeros(3)}, "misshapen"),
        ({"name": np.array([{}], object)}, "damaged"),
        ({"padding": np.zeros(70 << 20, np.uint8)}, "larger than"),
    ],
)
def test_an_unusable_preset_is_refused(tmp_path, changes, cause):
    load_preset("general").save(tmp_path / "good.npz")
    with np.load(tmp_path / "good.npz") as good:
        np.savez(tmp_path / "bad.npz", **{**good, **changes})
    with pytest.raises(InputError, match=f"bad.npz.*{cause}"):
        load_preset(tmp_path / "bad.npz")


def test_a_missing_truncated_or_foreign_preset_is_refused(tmp_path):
    with pytest.raises(InputError, match="ms-lesion"):
        load_preset("ms")
    load_preset("general").save(tmp_path / "good.npz")
    whole, foreign = (tmp_path / "good.npz").read_bytes(), io.BytesIO()
    with zipfile.ZipFile(foreign, "w") as archive:
        archive.writestr("format.npy", "text")
    for number, content in enumerate((b"", whole[: len(whole) // 2], whole[:9000] + whole[9100:], foreign.getvalue())):
        (tmp_path / f"{number}.npz").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load_preset(tmp_path / f"{number}.npz")
