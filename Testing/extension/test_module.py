"""The module's page: the lesion table, visits, reports and training."""

import csv
import io

import numpy as np
import pytest
import slicer

from slicer_host import widgets
from slicer_host.scenes import A, B, C, D, add_volume, dice, lesion, paint, phantom, reopen_scene, save_volume, section
from tsshapeseg import InputError, measure_lesions
from tsshapeseg.editing import replay


def column(user, at):
    table = user.panel.lesions.table
    return [table.item(row, at).text() for row in range(table.rowCount)]


def click_row(user, row):
    user.panel.lesions.table._native.cellClicked.emit(row, 0)


def locate(user, row, words):
    click_row(user, row)
    user.panel.lesions.location.setEditText(words)
    user.panel.lesions.buttons["locate"].click()
    user.wait(0)


def test_ids_survive_edits_undo_and_saving(user, tmp_path):
    user.click(B)
    user.click(A)
    paint(user, lesion(C))
    user.click(B, control=True)
    assert column(user, 0) == ["2", "3"]
    user.editor.undo()
    user.wait(0)
    assert column(user, 0) == ["1", "2", "3"]
    user.editor.redo()
    paint(user, lesion(A) | lesion(D))
    locate(user, 1, "juxtacortical | left")
    rows = [column(user, at) for at in range(7)]
    assert rows[0] == ["2", "3", "4"] and rows[6][1] == "juxtacortical | left"
    reopen_scene(tmp_path / "scene.mrb")
    assert [column(user, at) for at in range(7)] == rows


def test_counting_after_an_undo_does_not_lose_the_redo(user):
    paint(user, lesion(A))
    paint(user, lesion(B))
    user.editor.undo()
    user.wait(0)
    user.editor.redo()
    user.wait(0)
    assert column(user, 1) == [f"{lesion(each).sum():,.1f}" for each in (A, B)]


def test_sorting_and_jumping(user):
    for point in (A, C, B):
        paint(user, lesion(point))
    header = user.panel.lesions.table._native.horizontalHeader()
    header.sectionClicked.emit(1)
    assert column(user, 0) == ["2", "1", "3"]
    header.sectionClicked.emit(1)
    assert column(user, 0) == ["3", "1", "2"]
    click_row(user, 2)
    offsets = [
        slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode().GetSliceOffset() for name in slicer.app._views
    ]
    assert lesion(C)[tuple(np.abs(np.rint(offsets)).astype(int))]
    header.sectionClicked.emit(0)


def test_locations_have_totals_and_follow_undo(user):
    paint(user, lesion(A) | lesion(B))
    locate(user, 0, "periventricular")
    volume = float(column(user, 1)[0].replace(",", ""))
    assert f"periventricular: 1 lesion, {volume / 1000:.3f} mL" in user.panel.lesions.totals.text
    user.editor.undo()
    user.wait(0)
    assert column(user, 6) == ["", ""]


def test_touching_lesions_are_split_by_two_clicks_and_joined_again(user):
    dumbbell = lesion(A) | lesion(D)
    dumbbell[24, 56:100, 39] = True
    paint(user, dumbbell)
    user.panel.lesions.buttons["split"].click()
    user.click(A)
    user.click(D)
    assert "2 lesions" in user.effect.panel.count.text and (user.voxels() == dumbbell).all()
    click_row(user, 0)
    user.panel.lesions.buttons["join"].click()
    user.wait(0)
    assert len(column(user, 0)) == 1
    user.panel.lesions.buttons["join"].click()
    assert "not been split" in user.panel.lesions.status.widget.text


def test_the_smallest_size_applies_to_the_count_and_is_stated(user):
    paint(user, lesion(B) | section(C))
    user.panel.settings.controls["min_volume_mm3"].value = 200
    user.wait(0)
    assert "1 lesion," in user.effect.panel.count.text and "from 200 mm³" in user.panel.lesions.totals.text


def test_the_export_and_the_saved_file_agree_with_what_is_shown(user, answers, tmp_path):
    user.effect.panel.options["whole"].click()
    user.click(B)
    user.click(A)
    answers.append(tmp_path / "таблица")
    user.panel.lesions.buttons["export"].click()
    rows = list(csv.DictReader(io.StringIO((tmp_path / "таблица.csv").read_text())))
    assert [f"{float(row['volume_mm3']):,.1f}" for row in rows] == column(user, 1)
    assert all(float(row["intensity_mean"]) > 500 for row in rows)
    user.logic.save(user.segmentation, tmp_path / "lesions.seg.nrrd")
    saved = measure_lesions(tmp_path / "lesions.seg.nrrd")
    assert f"{saved.load_ml:.3f} mL" in user.effect.panel.count.text
    assert {each.id: each.voxels for each in saved.lesions} == {int(row["id"]): int(row["voxels"]) for row in rows}
    with pytest.raises(InputError, match="exists already"):
        user.logic.save(user.segmentation, tmp_path / "lesions.seg.nrrd")
    answers.append(tmp_path / "таблица")
    user.panel.lesions.buttons["export"].click()
    assert "exists already" in user.panel.lesions.status.widget.text


def test_a_reading_of_a_left_handed_file_replays_from_the_files(user, tmp_path):
    scan = save_volume(add_volume(phantom().volume.voxels, np.diag([0.9, -0.9, 1.2, 1])), tmp_path / "scan.nii.gz")
    user.open(slicer.modules.volumes.logic().AddArchetypeVolume(str(scan), "Loaded", 0))
    for point in (A, (*B[:2], 23)):
        user.click(point)
        user.press("p")
    user.logic.save(user.segmentation, tmp_path / "lesions.seg.nrrd")
    assert replay(scan, tmp_path / "lesions.seg.nrrd").union.count == user.voxels().sum()


@pytest.mark.parametrize("file", ["lesions.seg.nrrd", "lesions.nii.gz"])
def test_the_command_line_s_result_is_corrected_in_slicer(user, tmp_path, file):
    from tsshapeseg.cli import main

    scan = save_volume(add_volume(phantom().volume.voxels, np.diag([0.9, -0.9, 1.2, 1])), tmp_path / "scan.nii.gz")
    (tmp_path / "points.csv").write_text("i,j,k\n90,92,24\n")
    main(["segment", str(scan), "--points", str(tmp_path / "points.csv"), "--out", str(tmp_path / "out")])
    volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(scan), "Loaded", 0)
    user.open(volume, slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "out" / file)))
    assert f"1 lesion, {measure_lesions(tmp_path / 'out' / file).load_ml:.3f} mL" in user.effect.panel.count.text
    user.click(A)
    user.logic.save(user.segmentation, tmp_path / "corrected.seg.nrrd")
    assert measure_lesions(tmp_path / "corrected.seg.nrrd", scan).count == 2
    if file.endswith(".seg.nrrd"):
        assert replay(scan, tmp_path / "corrected.seg.nrrd").union.count == user.voxels().sum()


def test_the_log_goes_on_after_the_scene_is_opened_again(user, tmp_path):
    user.click(B)
    user.press("p")
    reopen_scene(tmp_path / "scene.mrb")
    user.open(user.editor.sourceVolumeNode())
    user.click((B[0] + 11, *B[1:]), shift=True)
    user.panel.study.buttons["replay"].click()
    assert "same voxels" in user.panel.study.status.widget.text
    paint(user, lesion(C))
    user.panel.study.buttons["replay"].click()
    assert "another effect" in user.panel.study.status.widget.text


def second_visit(user):
    """The same head, moved. The first visit has three lesions drawn."""
    paint(user, lesion(A) | lesion(B) | lesion(D))
    earlier, matrix = user.segmentation, np.diag([-1.0, -1, 1, 1])
    matrix[:3, 3] = 6, -4, 3
    user.open(add_volume(phantom().volume.voxels, matrix, "Doe^Jane"))
    user.panel.study.earlier.setCurrentNodeID(earlier.GetID())
    return earlier


def test_the_earlier_visit_seeds_the_later_and_the_report_has_the_changes(user, answers, tmp_path):
    earlier, study = second_visit(user), user.panel.study
    assert not earlier.GetDisplayVisibility()
    user.effect.panel.options["whole"].click()
    study.buttons["seed"].click()
    assert not user.voxels().any()
    for key in ("Return", "n", "Return"):
        user.press(key)
    assert dice(user.voxels(), lesion(B) | min(lesion(A), lesion(D), key=np.sum)) > 0.8
    paint(user, lesion(C))
    study.buttons["compare"].click()
    assert "1 new: Lesions 3" in study.status.widget.text and "1 resolved" in study.status.widget.text
    answers.append(tmp_path / "report.html")
    study.buttons["report"].click()
    page = (tmp_path / "report.html").read_text()
    assert "Changes since" in page and "Doe" not in page and widgets.opened[-1] == str(tmp_path / "report.html")
    user.open(add_volume(phantom().volume.voxels))
    assert study.earlier.currentNode() is None


def test_visits_that_are_aligned_by_a_transform_are_compared_as_shown(user, answers, tmp_path):
    second_visit(user)
    paint(user, lesion(A) | lesion(B) | lesion(D))
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(
        transform, np.array([[1, 0, 0, -6], [0, 1, 0, 4], [0, 0, 1, -3], [0, 0, 0, 1.0]])
    )
    for node in (user.volume, user.segmentation):
        node.SetAndObserveTransformNodeID(transform.GetID())
    comparison = user.logic.compare(user.panel.study.earlier.currentNode(), user.segmentation, aligned=True)
    assert np.allclose(comparison.transform[:3, 3], (-6, 4, 3)) and comparison.counts["stable"] == 3
    user.panel.study.aligned.checked = True
    answers.append(tmp_path / "changes.csv")
    user.panel.study.buttons["changes"].click()
    assert (tmp_path / "changes.csv").read_text().count("stable") == 3


def test_evaluating_against_another_reader(user):
    paint(user, lesion(A) | lesion(B))
    reference, study = user.segmentation, user.panel.study
    user.open(user.volume, user.logic.new_segmentation(user.volume))
    paint(user, lesion(B))
    study.buttons["evaluate"].click()
    assert "Choose the reference" in study.status.widget.text
    study.reference.setCurrentNodeID(reference.GetID())
    study.buttons["evaluate"].click()
    assert f"Dice {dice(lesion(B), lesion(A) | lesion(B)):.3f}" in study.status.widget.text
    assert "1 found, 1 missed, 0 extra" in study.status.widget.text


def test_a_new_segment_has_a_terminology_entry_that_slicer_reads(user):
    entry, logic = slicer.vtkSlicerTerminologyEntry(), slicer.vtkSlicerTerminologiesModuleLogic()
    text = user.segmentation.GetSegmentation().GetNthSegment(0).GetTerminology()
    assert logic.DeserializeTerminologyEntry(text, entry) and entry.GetTypeObject().GetCodeMeaning()


def test_entering_the_module_starts_on_the_scan_in_view(user):
    user.module.exit()
    slicer.mrmlScene.Clear()
    volume = add_volume(phantom().volume.voxels)
    user.view.sliceLogic().GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
    user.module.enter()
    assert user.editor.sourceVolumeNode() is volume and user.editor.activeEffect().name == "Lesion contour"


def test_a_scene_opened_in_another_module_does_not_bring_the_effect_back(user, tmp_path):
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    user.module.exit()
    slicer.mrmlScene.Clear()
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    user.editor.updateWidgetFromMRML()
    active = user.editor.activeEffect()
    user.module.enter()
    assert active is None and user.editor.activeEffect()


def test_every_setting_has_a_control_that_reaches_its_limits(user):
    from tsshapeseg.settings import DEFAULTS, PARAMETERS

    for parameter in PARAMETERS:
        control = user.panel.settings.controls[parameter.name]
        for value in (*(parameter.limits or ()), parameter.default) if parameter.limits else ():
            control.value = value
            assert getattr(user.logic.settings, parameter.name) == value
    assert user.logic.settings == DEFAULTS


@pytest.fixture
def trainee(user, monkeypatch):
    """Enough sections to train on, and few steps."""
    from functools import partial

    from tsshapeseg.training import own

    pytest.importorskip("sklearn")
    monkeypatch.setattr(own, "train_preset", partial(own.train_preset, steps=3))
    paint(user, phantom().truth)
    return user


def test_training_from_the_scene_gives_a_preset_and_a_report(trainee, answers, tmp_path):
    answers.append(tmp_path / "ours.npz")
    trainee.panel.training.buttons["scene"].click()
    assert trainee.logic.preset == str(tmp_path / "ours.npz"), trainee.panel.training.status.widget.text
    assert widgets.opened[-1] == str(tmp_path / "ours.html")
    trainee.open(trainee.volume, trainee.logic.new_segmentation(trainee.volume))
    trainee.click(B)
    assert dice(trainee.voxels(), section(B)) > 0.8
    trainee.logic.replay(trainee.volume, trainee.segmentation)


def test_cancelled_training_leaves_the_old_preset(trainee, answers, impatient, tmp_path):
    (tmp_path / "ours.npz").write_bytes(b"old")
    answers.append(tmp_path / "ours.npz")
    trainee.panel.training.buttons["scene"].click()
    assert "Cancelled" in trainee.panel.training.status.widget.text
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
