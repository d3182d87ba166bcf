"""Outline mode, by mouse and keys."""

import numpy as np
import pytest
import slicer

from slicer_host.scenes import A, B, C, D, dice, lesion, moved, paint, phantom, section


def colour(kind):
    from TSShapeSegLib.overlay import COLOURS

    return COLOURS[kind][:3]


def test_hovering_previews_and_writes_nothing(user):
    user.hover(A)
    assert colour("preview") in user.drawn()
    assert not user.voxels().any() and not user.editor._logic.CanUndo()
    user.send("Leave")
    assert not user.drawn()


@pytest.mark.parametrize(("view", "axis"), [("Red", 2), ("Green", 1), ("Yellow", 0)])
def test_a_click_draws_the_section_in_each_view(user, view, axis):
    user.view = slicer.app.layoutManager().sliceWidget(view)
    user.hover(B)
    user.send("LeftButtonPress")
    drawn = user.voxels()
    assert dice(drawn, section(B, axis)) > 0.85
    assert user.effect.panel.count.text == f"Lesions: 1 lesion, {drawn.sum() / 1000:.3f} mL"
    user.send("LeftButtonRelease")
    assert (user.voxels() == drawn).all()


def test_each_action_is_one_undo_step_and_the_count_follows(user):
    states = [(user.voxels(), user.effect.panel.count.text)]
    for action in (
        lambda: user.click(A),
        lambda: user.click(moved(A, -10), shift=True),
        lambda: user.press("p"),
        lambda: user.click(B),
        lambda: user.click(B, control=True),
    ):
        action()
        states.append((user.voxels(), user.effect.panel.count.text))
        assert (states[-1][0] != states[-2][0]).any()
    for step, order in ((user.editor.undo, states[-2::-1]), (user.editor.redo, states[1:])):
        for voxels, count in order:
            step()
            user.wait(0)
            assert (user.voxels() == voxels).all() and user.effect.panel.count.text == count


def test_a_correction_replaces_the_outline_and_can_be_taken_back(user):
    user.click(B)
    first = user.voxels()
    user.click(moved(B, 3), shift=True)
    assert first[24, 92, 95] and not user.voxels()[24, 92, 95]
    user.press("BackSpace")
    assert (user.voxels() == first).all()
    user.press("BackSpace")
    assert "no correction" in user.told


def test_dragging_the_boundary_corrects_and_dragging_the_point_moves_it(user):
    user.click(B)
    edge = max(user.effect.session.tool.editor.last.contour.points.tolist())
    user.drag([edge, moved(edge, 2), moved(edge, 5)])
    assert user.voxels()[24, round(edge[1]), round(edge[0] + 4)]
    user.drag([moved(edge, 5), moved(edge, 3), moved(edge, -2)])
    assert len(user.effect.session.tool.editor.last.through) == 1
    assert not user.voxels()[24, round(edge[1]), round(edge[0])]


def test_the_outline_is_still_open_after_undoing_its_correction(user):
    user.click(B)
    user.click(moved(B, 11), shift=True)
    user.click(moved(B, 0, 11), shift=True)
    user.editor.undo()
    assert len(user.effect.session.tool.editor.last.through) == 1


def test_a_double_click_counts_once_and_does_not_maximise_the_view(user):
    user.click(A)
    user.send("LeftButtonDoubleClick")
    user.send("LeftButtonRelease")
    assert not slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode").GetNumberOfMaximizedViewNodes()
    user.editor.undo()
    assert not user.voxels().any()


def test_a_quick_click_elsewhere_is_a_click(user):
    user.click(A)
    user.send("LeftButtonDoubleClick", B)
    assert "2 lesions" in user.effect.panel.count.text


def test_a_click_inside_the_last_outline_seeds_it_again(user):
    user.click(B)
    user.click(moved(B, 13), shift=True)
    assert user.voxels()[24, 92, 101]
    user.click(moved(B, 1, 1))
    assert dice(user.voxels(), section(B)) > 0.85 and not user.voxels()[24, 92, 101]


def test_a_section_of_another_effect_is_reopened_and_corrected(user):
    paint(user, section(B))
    user.click(B)
    assert "reopened" in user.told and (user.voxels() == section(B)).all() and colour("open") in user.drawn()
    user.click(moved(B, 12), shift=True)
    assert user.voxels()[24, 92, 101] and user.voxels()[24, :, :88].sum() == section(B)[24, :, :88].sum()


def test_a_correction_spares_what_was_there_before(user):
    before = np.zeros_like(section(B))
    before[24, 90:95, 94:99] = True
    paint(user, before)
    user.click(moved(B, -3))
    user.click(moved(B, 1), shift=True)
    assert user.voxels()[before].all()


def test_alternatives_cycle_and_come_round(user):
    user.logic.settings = user.logic.settings.changed(evidence="gradient", engine="gp")
    user.click((64, 40, 24))
    seen = [user.voxels()]
    for _ in range(6):
        user.press("a")
        if (user.voxels() == seen[0]).all():
            break
        seen.append(user.voxels())
    assert 2 <= len(seen) <= 5 and (user.voxels() == seen[0]).all()


def test_doubtful_stretches_are_drawn_differently(user):
    user.hover(B)
    sure = user.drawn()
    user.logic.settings = user.logic.settings.changed(evidence="gradient", engine="gp")
    user.hover((40, 78, 24))
    assert colour("doubt") in user.drawn() - sure


@pytest.mark.parametrize("engine", ["gp", "langevin", "racm"])
def test_each_engine_is_chosen_in_the_panel_and_takes_a_drag(user, engine):
    control = user.effect.panel.settings.controls["engine"]
    control.currentIndex = ["auto", "gp", "langevin", "racm"].index(engine)
    assert user.panel.settings.controls["engine"].currentText == engine
    user.click(B)
    assert dice(user.voxels(), section(B)) > 0.8
    edge = max(user.effect.session.tool.editor.last.contour.points.tolist())
    user.drag([edge, moved(edge, 4)])
    assert user.voxels()[24, round(edge[1]), round(edge[0] + 2.5)]


def test_a_slidebar_acts_on_the_open_outline_and_is_reversible(user):
    user.logic.settings = user.logic.settings.changed(engine="langevin")
    user.click(B)
    first, slider = user.voxels(), user.effect.panel.settings.controls["boundary_points"]
    slider.value = 8
    user.wait(0.15)
    assert (user.voxels() != first).any()
    slider.value = 64
    user.wait(0.15)
    assert (user.voxels() == first).all()


@pytest.mark.parametrize("leave", [lambda user: user.press("Return"), lambda user: user.scroll_to(moved(B, k=3))])
def test_a_slidebar_spares_an_outline_that_was_let_go_or_is_out_of_sight(user, leave):
    user.click(B)
    first = user.voxels()
    leave(user)
    user.effect.panel.settings.controls["generosity"].value = 3
    user.wait(0.15)
    assert (user.voxels() == first).all()


def test_control_click_erases_one_section_of_one_slice(user):
    paint(user, lesion(A) | lesion(B))
    user.click(A, control=True)
    assert (user.voxels() == (lesion(A) & ~section(A)) | lesion(B)).all()


def test_deleting_a_lesion_shows_it_and_its_volume_first(user):
    paint(user, lesion(A) | lesion(B))
    user.hover(A)
    user.press("Delete")
    assert f"{lesion(A).sum() / 1000:.3f} mL" in user.told and colour("doomed") in user.drawn()
    assert user.voxels()[lesion(A)].all()
    user.press("Delete")
    assert (user.voxels() == lesion(B)).all()


def test_delete_over_another_lesion_does_not_confirm_the_first(user):
    paint(user, lesion(A) | lesion(B))
    for point in (A, B):
        user.hover(point)
        user.press("Delete")
    assert (user.voxels() == lesion(A) | lesion(B)).all() and f"{lesion(B).sum() / 1000:.3f} mL" in user.told


def test_any_other_action_calls_off_a_deletion(user):
    paint(user, lesion(A))
    user.hover(A)
    user.press("Delete")
    user.press("Return")
    user.press("Delete")
    assert (user.voxels() == lesion(A)).all()


def test_an_outline_can_be_subtracted_and_its_correction_gives_back(user):
    sheet = np.zeros_like(section(B))
    sheet[24, 75:110, 75:110] = True
    paint(user, sheet)
    user.effect.panel.options["subtract"].click()
    user.click(B)
    assert dice(sheet & ~user.voxels(), section(B)) > 0.85
    user.click(moved(B, 3), shift=True)
    assert user.voxels()[24, 92, 95] and not user.voxels()[~sheet].any()


def test_holding_h_hides_everything_until_it_is_released(user):
    user.click(A)
    user.send("KeyPress", key="h")
    assert not user.drawn() and not user.segmentation.GetDisplayNode().GetVisibility2D()
    user.send("KeyRelease", key="h")
    assert user.drawn() and user.segmentation.GetDisplayNode().GetVisibility2D()
    user.send("KeyPress", key="h")
    user.press("Escape")
    assert user.segmentation.GetDisplayNode().GetVisibility2D()


def test_the_evidence_can_be_shown(user):
    user.effect.panel.options["show_evidence"].click()
    user.hover(A)
    assert colour("evidence") in user.drawn()


def test_suggestions_enter_only_when_accepted(user):
    user.effect.panel.options["whole"].click()
    user.click(A)
    user.click(B)
    before = user.voxels()
    user.press("s")
    assert colour("suggestion") in user.drawn() and (user.voxels() == before).all()
    first = user.told
    user.press("n")
    assert user.told != first and (user.voxels() == before).all()
    promised = float(user.told.split()[1])
    user.press("Return")
    added = user.voxels() & ~before
    assert added.sum() / 1000 == promised and dice(added, added & phantom().truth) > 0.8
    user.press("Delete")
    assert not user.effect.panel.buttons["skip"].enabled


def test_suggest_needs_something_drawn(user):
    user.effect.panel.buttons["suggest"].click()
    assert "Outline a few lesions first" in user.told


def test_hovering_changes_no_result(user):
    user.click(C)
    plain = user.voxels()
    user.editor.undo()
    for point in (D, moved(C, 2), moved(C, -1, 1)):
        user.hover(point)
    user.click(C)
    assert (user.voxels() == plain).all()
