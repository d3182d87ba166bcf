"""Through a lesion, and through time."""

import numpy as np
import pytest
import slicer

from slicer_host.scenes import A, B, D, add_cine, add_volume, dice, lesion, moved, paint, reopen_scene, section
from tsshapeseg import InputError


def slice_in_view(user):
    return round(user.view.mrmlSliceNode().GetSliceOffset())


def test_whole_lesion_mode_is_one_click_and_one_undo_step(user):
    user.effect.panel.options["whole"].click()
    user.click(B)
    assert dice(user.voxels(), lesion(B)) > 0.85
    user.editor.undo()
    assert not user.voxels().any()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_slice_of_another_effect_on_any_axis_is_propagated_and_stays_as_drawn(user, axis):
    paint(user, section(B, axis))
    user.effect.panel.buttons["propagate"].click()
    voxels = user.voxels()
    assert dice(voxels, lesion(B)) > 0.85
    assert (voxels.take(B[axis], 2 - axis) == section(B, axis).take(B[axis], 2 - axis)).all()


def test_p_takes_the_drawn_slices_of_one_lesion_and_leaves_the_others(user):
    drawn = lesion(B)
    drawn[np.setdiff1d(np.arange(48), (21, 27))] = False
    paint(user, drawn | section(A))
    user.hover(moved(B, k=-3))
    user.press("p")
    voxels = user.voxels()
    assert (voxels[[21, 27]] == drawn[[21, 27]]).all() and dice(voxels & ~section(A), lesion(B)) > 0.88
    assert (voxels[:, :, :60] == section(A)[:, :, :60]).all()


def test_propagate_all_leaves_finished_lesions_alone(user):
    finished = lesion(B)
    finished[27:] = False
    paint(user, finished | section(A) | section(D))
    user.press("P", shift=True)
    voxels = user.voxels()
    assert (voxels[:, :, 64:] == finished[:, :, 64:]).all() and dice(voxels & ~finished, lesion(A) | lesion(D)) > 0.8
    assert "2 lesions" in user.told


def test_a_correction_propagates_again_and_keeps_every_earlier_one(user):
    user.click(B)
    user.press("p")
    user.click(moved(B, k=-4), control=True)
    by_hand = np.zeros_like(lesion(B))
    by_hand[22, 90:94, 90:104] = True
    paint(user, by_hand)
    user.click(moved(B, -12, 0, 2), shift=True)
    before = user.voxels()
    user.click(moved(B, 1, 0, 4), shift=True)
    after = user.voxels()
    assert (after[[20, 22, 24, 26]] == before[[20, 22, 24, 26]]).all() and not after[20].any()
    assert (after[[27, 29]] != before[[27, 29]]).any()
    user.editor.undo()
    assert (user.voxels() == before).all()


def test_u_visits_the_slices_from_the_least_sure(user):
    user.click(B)
    user.press("p")
    doubt, visited = user.effect.session.tool.editor.memory.spreads[-1].doubt, []
    for _ in range(len(doubt) + 1):
        user.press("u")
        visited.append(slice_in_view(user))
    assert visited[:-1] == sorted(doubt, key=lambda index: -doubt[index]) and visited[-1] == visited[0]


def test_c_ends_the_lesion_and_a_later_repair_respects_it(user):
    user.click(B)
    user.press("p")
    before = user.voxels()
    user.hover(moved(B, k=2))
    user.press("c")
    assert not user.voxels()[27:].any() and (user.voxels()[:27] == before[:27]).all()
    user.click(moved(B, 10, 0, 1), shift=True)
    assert not user.voxels()[27:].any()
    user.logic.replay(user.volume, user.segmentation)


@pytest.mark.parametrize(("key", "words"), [("p", "nothing new"), ("u", "No lesion"), ("c", "No lesion")])
def test_the_keys_say_what_is_missing(user, key, words):
    user.hover(B)
    user.press(key)
    assert words in user.told


def test_cancelling_changes_nothing(user, impatient):
    user.effect.panel.options["whole"].click()
    user.click(B)
    assert "Cancelled" in user.told and not user.voxels().any() and not user.editor._logic.CanUndo()


def test_a_blank_slice_stops_it_with_a_warning(user):
    slicer.util.arrayFromVolume(user.volume)[27] = 0
    slicer.util.arrayFromVolumeModified(user.volume)
    user.click(B)
    user.press("p")
    assert "blank" in user.told and not user.voxels()[27:].any()


def test_a_cine_gives_a_synchronised_sequence_a_table_and_a_plot(user, tmp_path):
    volume, browser, truth = add_cine()
    browser.SetSelectedItemNumber(1)
    user.open(volume)
    assert not user.effect.panel.buttons["track"]._native.isHidden()
    user.click((32, 30, 6))
    start, drawn = user.segmentation, user.voxels()
    user.effect.panel.buttons["track"].click()
    assert (user.voxels() == drawn).all()
    user.segmentation = user.editor.segmentationNode()
    assert user.segmentation is not start and user.editor.sourceVolumeNode() is volume
    volumes = []
    for t, expected in enumerate(truth):
        browser.SetSelectedItemNumber(t)
        user.wait(0)
        assert dice(user.voxels(), expected) > 0.8
        volumes.append(user.voxels().sum() * 3 / 1000)
        assert f"{volumes[-1]:.3f} mL" in user.effect.panel.count.text
    table = slicer.util.getNodesByClass("vtkMRMLTableNode")[0]
    assert np.allclose(slicer.util.arrayFromTableColumn(table, "Lesions (mL)"), volumes)
    assert slicer.util.getNodesByClass("vtkMRMLPlotChartNode")[0].GetNumberOfPlotSeriesNodes() == 1

    user.click((32, 30, 6), control=True)
    erased = user.voxels()
    browser.SetSelectedItemNumber(0)
    user.editor.undo()
    assert user.voxels().sum() * 3 / 1000 == volumes[0]
    user.effect.panel.buttons["plot"].click()
    assert np.allclose(slicer.util.arrayFromTableColumn(table, "Lesions (mL)"), [*volumes[:-1], erased.sum() * 0.003])
    assert slicer.util.getNodesByClass("vtkMRMLPlotChartNode")[0].GetNumberOfPlotSeriesNodes() == 1

    reopen_scene(tmp_path / "cine.mrb")
    slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")[0].SetSelectedItemNumber(3)
    assert user.logic.measure(user.editor.segmentationNode()).load_ml == pytest.approx(volumes[3])


def test_tracking_twice_makes_two_sequences_and_cancelling_makes_none(user, request):
    volume, _, _ = add_cine(3)
    user.open(volume)
    user.click((32, 30, 6))
    assert (
        user.logic.track(volume, user.segmentation).sequence is not user.logic.track(volume, user.segmentation).sequence
    )
    nodes = slicer.mrmlScene.GetNumberOfNodes()
    request.getfixturevalue("impatient")
    user.effect.panel.buttons["track"].click()
    assert "Cancelled" in user.told and slicer.mrmlScene.GetNumberOfNodes() == nodes


def test_tracking_refuses_a_plain_volume_and_frames_that_differ(user):
    with pytest.raises(InputError, match="not a frame of a volume sequence"):
        user.logic.track(user.volume, user.segmentation)
    volume, browser, _ = add_cine(3)
    browser.GetMasterSequenceNode().SetDataNodeAtValue(add_volume(np.zeros((12, 64, 60), np.float32)), "0.2")
    user.open(volume)
    user.click((32, 30, 6))
    with pytest.raises(InputError, match="Frame 3 is on another grid"):
        user.logic.track(volume, user.segmentation)
