from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies
from hypothesis import settings as examples
from scipy.spatial.distance import cdist

from library.scenes import CENTRE, DEPTHS, SIZE, TRUTH, KnownEvidence, depth, lobes, on_boundary, slice_of
from tsshapeseg.errors import InputError
from tsshapeseg.evidence.gradient import GradientEvidence
from tsshapeseg.geometry import Contour, Region
from tsshapeseg.geometry.polygon import arc_lengths
from tsshapeseg.settings import DEFAULTS
from tsshapeseg.trace import Trace, repair

EVIDENCE = pytest.mark.parametrize("evidence", [KnownEvidence(), GradientEvidence()], ids=["region", "gradient"])
UNSURE = KnownEvidence(lambda xy: np.zeros(xy.shape[:-1]))


def begin(evidence=None, *, towards=None, view=None, **changes):
    towards = None if towards is None else on_boundary(towards)[:2]
    view = view or slice_of(lobes())
    return Trace.begin(view, evidence or KnownEvidence(), DEFAULTS.changed(**changes), 0, on_boundary(0)[:2], towards)


def anchored(trace, *degrees):
    for each in degrees:
        trace = trace.anchor(on_boundary(each))
    return trace


def ring(centre, inner, outer):
    distance = np.hypot(*(np.indices((SIZE, SIZE)) - centre[1::-1, None, None]))
    return Region.of((distance >= inner) & (distance < outer))


@EVIDENCE
@pytest.mark.parametrize("degrees", [10, 150, -150])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.8, 3)])
def test_preview_follows_the_boundary_and_meets_both_ends(evidence, degrees, spacing):
    path = begin(evidence, view=slice_of(lobes(), spacing=spacing)).preview(on_boundary(degrees))
    assert np.allclose(path[[0, -1]], [on_boundary(0), on_boundary(degrees)])
    assert np.abs(depth(path)).max() < (0.3 if isinstance(evidence, KnownEvidence) else 0.6)


def test_preview_bends_smoothly_to_a_cursor_beside_the_boundary():
    path = begin().preview(on_boundary(90, out=1.5))[:, :2]
    steps = np.diff(path, axis=0) @ [1, 1j]
    assert np.abs(np.angle(steps[1:] / steps[:-1])).max() < np.radians(25)
    assert np.abs(depth(path[: len(path) // 2])).max() < 0.2


def test_preview_is_straight_where_the_evidence_is_unsure():
    path = begin(UNSURE).preview(on_boundary(70))
    assert arc_lengths(path)[-1] == pytest.approx(np.linalg.norm(path[-1] - path[0]))


def test_preview_keeps_the_lesion_on_one_side_though_going_back_is_shorter():
    path = anchored(begin(), 60).preview(on_boundary(-20))
    assert arc_lengths(path)[-1] > 90
    assert np.abs(depth(path)).max() < 0.3


def test_preview_follows_the_border_of_the_editable_area():
    allowed = np.ones((SIZE, SIZE), bool)
    allowed[60:] = False
    path = anchored(begin(view=slice_of(lobes(), allowed=allowed)), 10).preview(on_boundary(170))
    assert path[:, 1].max() == pytest.approx(59.5, abs=0.5)


@EVIDENCE
def test_anchors_keep_the_preview_and_complete_the_loop(evidence):
    first = anchored(begin(evidence), 120)
    preview, second = first.preview(on_boundary(240)), anchored(first, 240)
    assert np.array_equal(second.points, np.vstack([first.points, preview[1:]]))
    assert np.array_equal(second.drop_anchor().points, first.points)
    assert np.allclose(second.anchors, [on_boundary(each) for each in (0, 120, 240)])
    done = second.anchor(on_boundary(0, out=0.3))
    assert done.complete and not second.complete
    assert done.close().section.dice(TRUTH) > 0.98
    with pytest.raises(InputError, match="come round"):
        anchored(done, 50)


@EVIDENCE
@pytest.mark.parametrize("towards", [None, 6, -6])
def test_a_free_run_follows_the_boundary(evidence, towards):
    trace = begin(evidence, towards=towards, run_length=50).run()
    assert np.abs(depth(trace.points)).max() < 1.2
    assert arc_lengths(trace.points)[-1] >= 74.9
    assert towards is None or np.sign(trace.points[8, 1] - CENTRE[1]) == np.sign(towards)


def test_a_run_that_comes_round_ends_on_the_start():
    trace = begin(towards=6, run_length=200).run()
    assert trace.complete
    assert trace.close().section.dice(TRUTH) > 0.97


def test_a_run_turns_a_sharp_corner():
    square = KnownEvidence(lambda xy: 2 * (20 - np.abs(xy - 48).max(axis=-1)))
    path = Trace.begin(slice_of(lobes()), square, DEFAULTS.changed(smoothness=20.0), 0, (68, 55), (68, 57)).run().points
    assert np.abs(square.log_odds(path[:, :2]) / 2).max() < 1.2
    assert path[-1, 0] < 55


@given(strategies.integers(0, 1000))
@examples(max_examples=8, derandomize=True, deadline=None)
def test_runs_never_cross_themselves(seed):
    loose = DEFAULTS.changed(smoothness=0.5)
    path = Trace.begin(slice_of(lobes()), UNSURE, loose, seed, (48, 48), (54, 48)).run()
    points = (path if path.complete else path.run()).points[:-1, :2]
    starts, steps = points[:-1] @ [1, 1j], np.diff(points, axis=0) @ [1, 1j]
    sides = [((ends[None] - starts[:, None]) / steps[:, None]).imag for ends in (starts, starts + steps)]
    straddles = sides[0] * sides[1] < -1e-9
    assert not (straddles & straddles.T).any()


def test_steering_at_beyond_on_and_beside_the_run():
    trace = begin(towards=6).run()
    run = trace.points
    at_tip, beyond = trace.steer(run[-1]), run[-1] + 3 * (run[-1] - run[-2])
    assert np.array_equal(at_tip.points[: len(run)], run) and len(at_tip.points) == len(run) + 20
    assert np.allclose(trace.steer(beyond).points[: len(run) + 1], np.vstack([run, beyond]))
    middle = (run[10] + run[11]) / 2
    assert np.allclose(trace.steer(middle).points[:12], np.vstack([run[:11], middle]))
    beside = middle + np.append(3 * (middle[:2] - CENTRE) / 20, 0)
    steered = trace.steer(beside)
    assert np.allclose(steered.anchors[-1], beside)
    assert cdist(run[13:14], steered.points[:13]).min() > 0.5
    assert np.array_equal(steered.drop_anchor().points, run)


def test_settings_act_on_the_last_run_at_once_and_runs_repeat():
    trace = anchored(begin(), 40).run()
    assert np.array_equal(trace.points, anchored(begin(), 40).run().points)
    shorter = trace.with_settings(DEFAULTS.changed(run_length=5))
    assert len(shorter.points) == len(trace.points) - 15
    assert np.array_equal(shorter.anchors, trace.anchors)


def test_alternatives_offer_the_other_way_round():
    traces = begin().run().alternatives()
    assert {np.sign(trace.points[-1, 1] - CENTRE[1]) for trace in traces} == {-1, 1}


def test_no_go_areas_are_avoided_until_erased():
    spot = on_boundary(45)
    trace = begin(towards=6).run().painted(spot, 4)
    for path in (trace.points, trace.drop_anchor().preview(on_boundary(90))):
        assert cdist([spot], path).min() > 3.2
    with pytest.raises(InputError, match="inside a no-go"):
        trace.anchor(spot)
    erased = trace.painted(spot, 5, erase=True).drop_anchor()
    assert cdist([spot], erased.preview(on_boundary(90))).min() < 0.5


@pytest.mark.parametrize("closing", ["path", "attraction", "molecular", "straight"])
def test_a_walled_in_tip_is_refused(closing):
    trace = anchored(begin(closing=closing), 120, 240).with_no_go(ring(np.rint(on_boundary(240)), 0.9, 4))
    for action in (
        trace.run,
        trace.close,
        lambda: trace.preview(on_boundary(300)),
        lambda: trace.steer(on_boundary(300)),
    ):
        with pytest.raises(InputError, match=r"no-go|did not reach"):
            action()


@EVIDENCE
@pytest.mark.parametrize("closing", ["path", "attraction", "molecular"])
def test_closings_follow_the_boundary_and_can_be_retried(evidence, closing):
    trace = anchored(begin(evidence, closing=closing), 130, 260)
    first, second = trace.close(), trace.close(attempt=1)
    straight = trace.with_settings(DEFAULTS.changed(closing="straight")).close()
    assert min(first.section.dice(TRUTH), second.section.dice(TRUTH)) > 0.97 > straight.section.dice(TRUTH)
    assert not np.array_equal(first.loop, second.loop)


def test_a_molecular_closing_with_no_slack_is_nearly_straight():
    trace = anchored(begin(closing="molecular", slackness=1.0), 130, 260)
    added = arc_lengths(trace.closed().points)[-1] - arc_lengths(trace.points)[-1]
    assert added < np.linalg.norm(on_boundary(260) - on_boundary(0)) + DEFAULTS.step


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda trace: trace.close(), "one point"),
        (lambda trace: trace.drop_anchor(), "Only the start"),
        (lambda trace: trace.anchor((200, 5, 0)), "outside the scan"),
        (lambda trace: trace.steer((np.nan, 5, 0)), "outside the scan"),
        (lambda trace: anchored(trace, 20).close(), "encloses no pixel"),
    ],
)
def test_bad_actions_are_refused(action, words):
    with pytest.raises(InputError, match=words):
        action(begin(UNSURE, closing="straight"))


@pytest.mark.parametrize("value", [7.0, np.nan])
def test_a_blank_slice_gives_straight_lines(value):
    path = begin(GradientEvidence(), view=slice_of(np.full((SIZE, SIZE), value))).preview(on_boundary(70))
    assert arc_lengths(path)[-1] == pytest.approx(np.linalg.norm(path[-1] - path[0]))


@EVIDENCE
@pytest.mark.parametrize("degrees", [(60, 120), (120, 60)])
def test_repair_fills_a_bite_and_leaves_the_rest(evidence, degrees):
    view, hole = slice_of(lobes()), ring(CENTRE, 0, 4)
    bitten = TRUTH - ring(on_boundary(90), 0, 7) - hole
    ends = [on_boundary(each)[:2] for each in degrees]
    contour = Contour.of_section(view, bitten)
    repaired = repair(view, evidence, DEFAULTS, contour, *ends)
    assert repaired.section.dice(TRUTH - hole) > 0.995 > bitten.dice(TRUTH - hole)
    assert np.array_equal(repaired.mask()[:60], contour.mask()[:60])
    for second, words in ((CENTRE + 40, "within 6 pixels"), (ends[0], "the same")):
        with pytest.raises(InputError, match=words):
            repair(view, evidence, DEFAULTS, contour, ends[0], second)


@EVIDENCE
def test_flipping_transposing_and_rescaling_leave_a_trace_the_same(evidence):
    def moved(xy):
        return np.stack([SIZE - 1 - xy[..., 1], xy[..., 0]], axis=-1)

    def traced(view, evidence, points):
        trace = Trace.begin(view, evidence, DEFAULTS, 0, points[0])
        return trace.anchor(np.append(points[1], 0)).anchor(np.append(points[2], 0)).close().mask()

    points, image = np.array([on_boundary(each)[:2] for each in (0, 130, 250)]), lobes(0.3)
    turned = evidence
    if isinstance(evidence, KnownEvidence):
        turned = KnownEvidence(lambda xy: evidence.log_odds(moved(moved(moved(xy)))))
    other = traced(slice_of(5 + 80 * image[::-1].T), turned, moved(points))
    assert (other.T[::-1] != traced(slice_of(image), evidence, points)).sum() <= 2


def test_where_the_evidence_is_unsure_a_path_carries_on_its_heading():
    trace = Trace.begin(slice_of(lobes()), UNSURE, DEFAULTS, 0, (30, 20), (40, 30))
    path = trace.preview((70, 30, 0))
    assert 1 < path[:, 1].max() - 30 < 8 and path[:, 1].min() >= 30 - 1e-6


def test_a_run_does_not_double_back_along_the_kept_path():
    wall = KnownEvidence(lambda xy: 0.7 * (48 - xy[..., 0]))
    trace = Trace.begin(slice_of(lobes()), wall, DEFAULTS.changed(smoothness=0.0), 0, (49, 30), (49, 50))
    assert all(replace(trace, seed=seed).run().points[-1, 1] > 65 for seed in range(5))


@pytest.mark.parametrize("out", [-1.5, 1.5])
def test_a_path_follows_the_grey_level_at_its_ends_on_a_soft_edge(out):
    soft, view = KnownEvidence(lambda xy: 0.3 * depth(xy)), slice_of(np.tanh(DEPTHS / 3))
    path = Trace.begin(view, soft, DEFAULTS, 0, on_boundary(0, out)[:2]).preview(on_boundary(130, out))
    assert -depth(path[len(path) // 2]) == pytest.approx(out, abs=0.7)
