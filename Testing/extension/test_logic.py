"""Scripts: the logic's verbs, the self-test, and Slicer with no main window."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from slicer_host.scenes import A, B, boundary, dice, lesion, moved, paint, phantom, save_volume, section
from tsshapeseg import InputError, Segmenter

ROOT = Path(__file__).parents[2]


def test_the_logic_the_effect_and_the_library_give_the_same_voxels(user):
    user.click(B)
    clicked, by_effect = user.effect.session.tool.editor.last.centre, user.voxels()
    user.open(user.volume, user.logic.new_segmentation(user.volume))
    user.logic.outline(user.volume, user.segmentation, user.to_world(clicked))
    by_library = Segmenter(phantom().volume, "ms-lesion").outline(clicked).region.full(by_effect.shape)
    assert (user.voxels() == by_effect).all() and (by_library == by_effect).all()


def test_a_slice_node_gives_the_slice(user):
    user.scroll_to(moved(B, k=3))
    user.logic.outline(user.volume, user.segmentation, user.to_world(B), plane=user.view.mrmlSliceNode())
    assert dice(user.voxels(), section(moved(B, k=3))) > 0.85


def test_each_drawing_verb_spares_other_segments_and_replays(user):
    logic, nodes, ras = user.logic, (user.volume, user.segmentation), user.to_world
    other = user.segmentation.GetSegmentation().AddEmptySegment("", "Other")
    corner = np.zeros_like(lesion(B))
    corner[24, 84:86, 82:84] = True
    paint(user, corner, other)
    logic.outline(*nodes, ras(A), [ras(moved(A, 0, 0, 9))], plane="coronal")
    assert user.voxels()[32, 56, 38]
    logic.erase(*nodes, ras(A), plane="coronal")
    logic.trace(*nodes, [ras(point) for point in boundary(B, 5)], segment="Lesions")
    logic.correct(*nodes, ras(moved(B, 11)))
    assert user.voxels()[24, 92, 100]
    logic.repair(*nodes, ras(moved(B, 5, -6)), ras(moved(B, 5, 6)))
    assert not user.voxels()[24, 92, 100]
    assert logic.propagate(*nodes) == []
    assert dice(user.voxels(), lesion(B)) > 0.85
    logic.cut_off(*nodes, ras(moved(B, k=-2)))
    assert not user.voxels()[:22].any()
    assert phantom().truth[tuple(np.abs(np.rint(logic.suggest(*nodes)[0])).astype(int)[::-1])]
    logic.delete(*nodes, ras(B))
    assert not user.voxels().any() and (user.voxels(other) == corner).all()
    logic.replay(*nodes)


@pytest.mark.parametrize(
    ("arguments", "keywords", "words"),
    [
        ([(900, 0, 0)], {}, "outside the scan"),
        ([(1, 2)], {}, r"\(R, A, S\)"),
        ([(-90, -92, 24), [(-95, -92, 30)]], {}, "on slice"),
        ([(-90, -92, 24)], {"plane": "oblique"}, "axial, coronal or sagittal"),
        ([(-90, -92, 24)], {"segment": "Liver"}, "no segment 'Liver'"),
    ],
)
def test_bad_input_changes_nothing(user, arguments, keywords, words):
    with pytest.raises(InputError, match=words):
        user.logic.outline(user.volume, user.segmentation, *arguments, **keywords)
    assert not user.voxels().any()


def test_the_self_test_passes(user):
    user.module.exit()
    sys.modules["TSShapeSeg"].TSShapeSegTest().runTest()
    user.module.enter()


def run_without_a_window(code, folder, *arguments):
    prelude = "import slicer_host; slicer_host.start(main_window=False)\n"
    if "sklearn" in sys.modules and sys.modules["sklearn"] is None:
        prelude = "import sys; sys.modules.update(numba=None, sklearn=None)\n" + prelude
    environment = os.environ | {"PYTHONPATH": str(ROOT / "Testing")}
    command = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def test_the_example_batch_goes_on_past_a_bad_case(user, tmp_path):
    save_volume(user.volume, tmp_path / "scan.nrrd")
    (tmp_path / "points.csv").write_text("i,j,k\n90,92,24\n")
    (tmp_path / "cases.csv").write_text("case,image,points\nlost,missing.nrrd,points.csv\ngood,scan.nrrd,points.csv\n")
    script = (ROOT / "TSShapeSeg" / "Examples" / "batch.py").read_text()
    run = run_without_a_window(script, tmp_path, "cases.csv", "out", "ms-lesion")
    assert run.returncode == 1 and "missing.nrrd" in run.stdout and "Traceback" not in run.stderr, run.stderr
    load = float(re.search(r"good\t\w+\t([\d.]+) mL", run.stdout)[1])
    assert load == pytest.approx(lesion(B).sum() / 1000, rel=0.25)


def test_start_up_is_light_and_the_manual_s_script_runs_with_no_main_window(tmp_path):
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "slicer-scripting.md").read_text(), re.DOTALL)[1]
    light = "import sys; assert not {'scipy', 'SimpleITK', 'tsshapeseg.segmenter'} & set(sys.modules)\n"
    run = run_without_a_window(light + script, tmp_path)
    assert run.returncode == 0 and "5 lesions" in run.stdout, run.stderr
    assert (tmp_path / "lesions.seg.nrrd").exists() and (tmp_path / "report.html").exists()
