"""Masking, other segments, geometry and bad input."""

import numpy as np
import pytest
import slicer
from scipy.spatial.transform import Rotation

from slicer_host.scenes import A, B, add_volume, dice, lesion, moved, paint, phantom, section

VOXELS = phantom().volume.voxels


def add_other(user, mask):
    other = user.segmentation.GetSegmentation().AddEmptySegment("", "Other")
    paint(user, mask, other)
    return other


def block(columns):
    mask = np.zeros(VOXELS.shape, bool)
    mask[10:40, 75:110, columns] = True
    return mask


def tilted(degrees=(20, -15, 25)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), (30.123456, -7, 12)
    return matrix


def add_transform(matrix, *nodes):
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def test_another_segment_is_kept_out_of_the_way(user):
    other = add_other(user, block(slice(93, 110)))
    user.effect.panel.options["whole"].click()
    user.click(moved(B, -2))
    assert (user.voxels(other) == block(slice(93, 110))).all()
    assert dice(user.voxels(), lesion(B) & ~user.voxels(other)) > 0.8
    user.logic.replay(user.volume, user.segmentation)


def test_a_lesion_inside_another_segment_overwrites_it_and_gives_back(user):
    organ = block(slice(70, 110))
    other = add_other(user, organ)
    user.click(B)
    assert dice(user.voxels(), section(B)) > 0.85 and (user.voxels(other) == organ & ~user.voxels()).all()
    user.click(moved(B, 2), shift=True)
    user.press("p")
    assert dice(user.voxels(), lesion(B)) > 0.7 and (user.voxels(other) == organ & ~user.voxels()).all()
    assert user.panel.lesions.totals.text.startswith(f"2 lesions, {organ.sum() / 1000:.3f} mL")


@pytest.mark.parametrize("mode", ["OverwriteNone", "OverwriteVisibleSegments"])
def test_a_segment_that_is_not_overwritten_is_overlapped(user, mode):
    other = add_other(user, block(slice(93, 110)))
    user.segmentation.GetDisplayNode().SetSegmentVisibility(other, False)
    node = user.editor.mrmlSegmentEditorNode()
    node.SetOverwriteMode(getattr(node, mode))
    user.click(moved(B, -2))
    assert dice(user.voxels(), section(B)) > 0.85 and (user.voxels(other) == block(slice(93, 110))).all()


@pytest.mark.parametrize(
    ("mode", "columns"),
    [
        ("InsideSingleSegment", slice(70, 93)),
        ("InsideAllSegments", slice(70, 93)),
        ("OutsideAllSegments", slice(93, 110)),
    ],
)
def test_the_editable_area_bounds_the_outline_and_replays(user, mode, columns):
    node = user.editor.mrmlSegmentEditorNode()
    node.SetMaskSegmentID(add_other(user, block(columns)))
    node.SetMaskMode(getattr(slicer.vtkMRMLSegmentationNode, "EditAllowed" + mode))
    user.click(moved(B, 5))
    assert "masking" in user.told and not user.voxels().any()
    user.click(moved(B, -2))
    assert user.effect.session.tool.editor.last.contour.points[:, 0].max() < 93.1
    user.press("p")
    assert dice(user.voxels(), lesion(B) & block(slice(70, 93))) > 0.8 and not user.voxels()[:, :, 93:].any()
    user.logic.replay(user.volume, user.segmentation)


def test_the_intensity_range_bounds_the_outline_and_replays(user):
    node, least = user.editor.mrmlSegmentEditorNode(), int(VOXELS[B[::-1]]) - 10
    node.SetSourceVolumeIntensityMaskRange(least, 2000)
    node.SetSourceVolumeIntensityMask(True)
    user.click(B)
    assert VOXELS[user.voxels()].min() >= least
    user.logic.replay(user.volume, user.segmentation)


def test_the_scan_is_not_copied(user):
    user.hover(A)
    held = user.effect.session.tool.editor.setup.volume.voxels
    assert np.shares_memory(held, slicer.util.arrayFromVolume(user.volume))


@pytest.mark.parametrize("how", ["directions", "parent transform"])
def test_an_oblique_view_is_turned_to_the_scan_and_the_next_click_draws(user, how):
    volume = add_volume(VOXELS, tilted() @ np.diag([0.9, 0.9, 1.5, 1]) if how == "directions" else None)
    if how == "parent transform":
        add_transform(tilted(), volume)
    user.open(volume)
    user.click(B)
    assert "oblique" in user.told and not user.voxels().any()
    user.click(B)
    assert dice(user.voxels(), section(B)) > 0.85
    assert np.shares_memory(user.effect.session.tool.editor.setup.volume.voxels, slicer.util.arrayFromVolume(volume))


def test_a_scan_shifted_by_whole_voxels_is_drawn_where_it_is_shown(user):
    user.click(A)
    shift = np.eye(4)
    shift[:3, 3] = 7, -3, 2
    add_transform(shift, user.volume)
    user.click(B)
    found = user.logic.measure(user.segmentation).lesions[-1]
    assert np.allclose(np.multiply(found.centre_lps, (-1, -1, 1)), user.to_world(B), atol=1.5)


def test_a_segmentation_on_a_finer_grid_gets_a_resampled_scan(user):
    fine = add_volume(np.zeros((48, 300, 256), np.uint8), np.diag([-0.5, -0.5, 1, 1]))
    user.open(user.volume, user.logic.new_segmentation(fine))
    user.click(B)
    assert dice(user.voxels(), section(B)) > 0.85
    assert user.logic.measure(user.segmentation).lesions[0].voxels > 3 * section(B).sum()


def test_a_non_linear_transform_on_the_segmentation_is_refused(user):
    import vtk

    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    transform.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    user.segmentation.SetAndObserveTransformNodeID(transform.GetID())
    user.click(B)
    assert "Harden" in user.told


@pytest.mark.parametrize(
    ("voxels", "point", "words"),
    [
        (VOXELS, (-6, 70, 24), "outside the scan"),
        (VOXELS, (60, 70, 52), "outside the scan"),
        (np.zeros((9, 40, 40), np.int16), (20, 20, 4), "flat"),
        (np.full((9, 40, 40), np.nan, np.float32), (20, 20, 4), "NaN"),
    ],
)
def test_a_click_with_nothing_to_outline_says_why(user, voxels, point, words):
    user.open(add_volume(voxels))
    user.click(point)
    assert words in user.told and not user.voxels().any() and not user.editor._logic.CanUndo()


def test_a_lesion_cut_by_the_edge(user):
    user.open(add_volume(VOXELS[:26, :, :93].copy()))
    user.click(moved(B, -2))
    user.press("p")
    assert dice(user.voxels(), lesion(B)[:26, :, :93]) > 0.8


def test_a_one_slice_image(user):
    user.open(add_volume(VOXELS[24:25]))
    user.click((*B[:2], 0))
    user.press("p")
    assert dice(user.voxels(), section(B)[24:25]) > 0.85


def test_a_vector_image(user):
    colour = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLVectorVolumeNode", "Photo")
    slicer.util.updateVolumeFromArray(colour, np.zeros((48, 150, 128, 3), np.uint8))
    user.editor.setSourceVolumeNode(colour)
    user.click(B)
    assert "Vector to Scalar" in user.told


@pytest.mark.parametrize(
    ("take_away", "words"),
    [
        (lambda user: user.editor.setCurrentSegmentID(""), "No segment is selected"),
        (lambda user: user.segmentation.GetSegmentation().RemoveAllSegments(), "No segment is selected"),
        (lambda user: user.editor.setSourceVolumeNode(None), "No source volume"),
        (lambda user: slicer.mrmlScene.RemoveNode(user.volume), "No source volume"),
        (lambda user: slicer.mrmlScene.RemoveNode(user.segmentation), "No segmentation"),
    ],
)
def test_a_missing_selection_is_named(user, take_away, words):
    user.click(A)
    take_away(user)
    for event in ("MouseMove", "LeftButtonPress", "LeftButtonRelease"):
        user.send(event)
    assert words in user.told and words in user.effect.panel.count.text and not user.drawn()


@pytest.mark.parametrize("show", [True, False])
def test_a_hidden_segment_is_asked_about_and_the_click_is_dropped(user, answers, show):
    user.segmentation.GetDisplayNode().SetSegmentVisibility(user.editor.currentSegmentID(), False)
    answers.append(show)
    user.click(B)
    assert not user.voxels().any()
    if show:
        user.click(B)
        assert user.voxels().any()


def test_a_missing_or_broken_preset_file(user, answers, tmp_path):
    from tsshapeseg.presets import load_preset

    box = user.effect.panel.settings.preset._native
    (tmp_path / "broken.npz").write_bytes(b"not a preset")
    answers.append(tmp_path / "broken.npz")
    box.activated.emit(box.count() - 1)
    assert "damaged" in user.told and box.currentText() == user.logic.preset == "ms-lesion"
    load_preset("general").save(tmp_path / "own.npz")
    answers.append(tmp_path / "own.npz")
    box.activated.emit(box.count() - 1)
    assert box.currentText().startswith("own.npz")
    (tmp_path / "own.npz").unlink()
    user.click(B)
    assert "no preset" in user.told


def test_settings_from_a_newer_release_are_refused_until_reset(user):
    from TSShapeSegLib.choices import choices

    choices().node.SetParameter("Settings", '{"version": 99}')
    user.click(B)
    assert "newer" in user.told
    user.effect.panel.settings._reset()
    user.click(B)
    assert user.voxels().any()


def test_the_preset_and_settings_outlast_the_scene(user):
    user.logic.settings = user.logic.settings.changed(generosity=1.0)
    slicer.mrmlScene.Clear()
    assert user.logic.preset == "ms-lesion" and user.logic.settings.generosity == 1
