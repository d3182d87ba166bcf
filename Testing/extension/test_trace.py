"""Trace mode, and the texture that can drive it."""

import numpy as np
import pytest
import slicer

from slicer_host.scenes import A, B, add_volume, boundary, dice, moved, paint, phantom, reopen_scene, section

ROUND_B = boundary(B, 5)


@pytest.fixture
def tracer(user):
    user.hover(B)
    user.press("m")
    user.zoom(B, 50)
    return user


def open_trace(user):
    return user.effect.session.tool.traces.tracing.trace


def anchor(user, points):
    for point in points:
        user.click(point)


@pytest.mark.parametrize(
    "close",
    [
        lambda user: user.press("Return"),
        lambda user: user.click(ROUND_B[0]),
        lambda user: user.send("RightButtonPress"),
    ],
)
def test_anchors_and_a_closing_draw_the_section_as_one_step(tracer, close):
    anchor(tracer, ROUND_B)
    assert not tracer.voxels().any()
    close(tracer)
    assert dice(tracer.voxels(), section(B)) > 0.88
    tracer.logic.replay(tracer.volume, tracer.segmentation)
    tracer.editor.undo()
    assert not tracer.voxels().any() and not tracer.editor._logic.CanUndo()


def test_a_click_keeps_the_path_that_was_shown(tracer):
    tracer.click(ROUND_B[0])
    tracer.hover(ROUND_B[1])
    shown = tracer.effect.session.tool.traces.preview
    tracer.click(ROUND_B[1])
    assert np.allclose(open_trace(tracer).points, shown)


def test_runs_steering_no_go_areas_and_slidebars_all_replay(tracer):
    start, towards = boundary(B, 20)[:2]
    tracer.drag([start, towards])
    assert len(open_trace(tracer).points) == 2
    tracer.effect.panel.settings.controls["run_length"].value = 8
    tracer.wait(0.15)
    tracer.press("j")
    run = open_trace(tracer).points
    tracer.effect.panel.settings.controls["run_length"].value = 6
    tracer.wait(0.15)
    assert len(open_trace(tracer).points) == len(run) - 2
    tracer.press("a")
    tracer.click(ROUND_B[2], shift=True)
    tracer.drag([moved(B, -2), B, moved(B, 2)], control=True)
    painted = open_trace(tracer).no_go.count
    tracer.click(moved(B, 2), control=True, shift=True)
    assert 0 < open_trace(tracer).no_go.count < painted
    tracer.click(moved(B, -2))
    assert "no-go" in tracer.told
    tracer.click(ROUND_B[4])
    tracer.press("Return")
    assert dice(tracer.voxels(), section(B)) > 0.75
    tracer.press("a")
    assert tracer.effect.session.tool.editor.last.choice == 1
    tracer.logic.replay(tracer.volume, tracer.segmentation)


def test_backspace_drops_anchors_and_then_the_trace(tracer):
    anchor(tracer, ROUND_B[:2])
    tracer.press("BackSpace")
    assert len(open_trace(tracer).points) == 1
    tracer.press("Return")
    assert "one point" in tracer.told and len(open_trace(tracer).points) == 1
    tracer.press("BackSpace")
    assert not tracer.drawn()


def test_an_open_trace_survives_zoom_and_never_lands_on_another_slice(tracer):
    anchor(tracer, ROUND_B[:3])
    tracer.zoom(moved(B, 5, 5), 70)
    tracer.click(moved(ROUND_B[3], k=1))
    assert "another slice" in tracer.told and not tracer.drawn()
    anchor(tracer, ROUND_B[3:])
    tracer.scroll_to(moved(B, k=2))
    tracer.press("Return")
    assert dice(tracer.voxels(), section(B)) > 0.88


@pytest.mark.parametrize("what", ["segment", "volume", "voxels"])
def test_an_open_trace_never_lands_on_another_segment_or_scan(tracer, what):
    anchor(tracer, ROUND_B)
    if what == "segment":
        tracer.editor._logic.AddEmptySegment()
    elif what == "volume":
        tracer.editor.setSourceVolumeNode(add_volume(phantom().volume.voxels))
    else:
        slicer.util.updateVolumeFromArray(tracer.volume, phantom().volume.voxels[::-1])
    tracer.wait(0)
    assert "trace was dropped" in tracer.told
    tracer.press("Return")
    assert tracer.logic.measure(tracer.segmentation).count == 0


def test_an_anchor_outside_the_scan_keeps_the_trace(user):
    user.press("m")
    anchor(user, ROUND_B[:2])
    user.click((-5, 90, 24))
    assert "outside the scan" in user.told and len(open_trace(user).anchors) == 2


def test_two_shift_clicks_repair_a_section_of_any_effect(tracer):
    bitten = section(B)
    bitten[24, 89:96, 93:] = False
    paint(tracer, bitten)
    near = sorted(boundary(B, 60), key=lambda point: -point[0])[:30]
    for row in (87.5, 96.5):
        tracer.click(min(near, key=lambda point: abs(point[1] - row)), shift=True)
    assert dice(tracer.voxels(), section(B)) > max(0.95, dice(bitten, section(B)))


def test_a_learned_texture_drives_the_tools_and_is_saved_with_the_scene(user, tmp_path):
    pytest.importorskip("sklearn")
    user.logic.contrasts = [add_volume(-phantom().volume.voxels, name="Second")]
    user.click(A)
    user.effect.panel.buttons["learn"].click()
    assert user.logic.settings.evidence == "region-svm"
    assert user.effect.session._tool().editor.setup.texture.contrasts == 2
    user.click(B)
    drawn = user.voxels()
    assert dice(drawn, section(A) | section(B)) > 0.8
    user.click(B, control=True)
    reopen_scene(tmp_path / "scene.mrb")
    user.open(user.editor.sourceVolumeNode())
    user.click(B)
    assert (user.voxels() == drawn).all()
    user.logic.replay(user.volume, user.segmentation)


def test_keep_learning_retrains_after_each_outline_and_is_logged(user):
    pytest.importorskip("sklearn")
    user.effect.panel.settings.controls["keep_learning"].click()
    textures = []
    for point in (A, B):
        user.click(point)
        user.wait(0.55)
        textures.append(user.effect.session._tool().editor.setup.texture)
    assert textures[0] and len(textures[1].vectors) != len(textures[0].vectors)
    user.logic.replay(user.volume, user.segmentation)


def test_learning_offers_to_install_scikit_learn(user, answers, monkeypatch):
    import sys

    asked = []
    monkeypatch.setitem(sys.modules, "sklearn", None)
    user.click(A)
    answers.append(False)
    user.effect.panel.buttons["learn"].click()
    assert "needs scikit-learn" in user.told and user.logic.settings.evidence == "learned"
    answers.append(True)
    user.effect.panel.buttons["learn"].click()
    assert "could not be installed" in user.told
    monkeypatch.setattr(slicer.util, "pip_install", asked.append)
    answers.append(True)
    user.effect.panel.buttons["learn"].click()
    assert f"numpy=={np.__version__}" in asked[0] and "--only-binary" in asked[0]


def test_learning_from_nothing_says_so(user):
    pytest.importorskip("sklearn")
    user.effect.panel.buttons["learn"].click()
    assert "outlined pixels" in user.told


def test_a_contrast_on_another_grid_is_refused_with_the_trace_kept(tracer):
    anchor(tracer, ROUND_B[:2])
    box = tracer.effect.panel.settings.contrasts[0]
    box.setCurrentNodeID(add_volume(phantom().volume.voxels[:, ::2], name="Coarse").GetID())
    box._native.activated.emit(0)
    tracer.click(ROUND_B[2])
    assert "Coarse is on another grid" in tracer.told
    box.setCurrentNodeID("")
    box._native.activated.emit(0)
    tracer.click(ROUND_B[2])
    assert len(open_trace(tracer).anchors) == 3
