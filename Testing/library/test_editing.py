"""The editing verbs on a plain array, and the replay of their log."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tsshapeseg import Grid, InputError, Plane, Region, Volume
from tsshapeseg.editing import LOG_TAG, Editor, Limits, MemoryCanvas, Setup, log, replay
from tsshapeseg.editing.canvas import Draft, dot
from tsshapeseg.editing.pointer import Options, Pointer
from tsshapeseg.editing.tool import Tool
from tsshapeseg.files import Segment, Segmentation
from tsshapeseg.geometry.region import pieces
from tsshapeseg.presets import load_preset
from tsshapeseg.training.phantom import phantom as render

phantom = cache(render)


def new_editor(volume=None, preset="ms-lesion"):
    volume = volume or phantom().volume
    return Editor(MemoryCanvas(volume.grid.shape), Setup(volume, load_preset(preset)))


def saved(editor, text=None):
    segment = Segment("Lesions", editor.canvas.whole(), tags={LOG_TAG: text or editor.canvas.log})
    return Segmentation(editor.setup.volume.grid, (segment,))


@pytest.fixture(scope="module")
def drawn():
    editor = new_editor()
    editor.outline(phantom().clicks[2], 2)
    editor.correct((91, 44, 23), 2)
    return editor


@pytest.mark.parametrize("seed", range(3))
def test_any_reading_replays_whatever_was_hovered_undone_or_forgotten(seed):
    rng, editor = np.random.default_rng(seed), new_editor()
    canvas, tool, states = editor.canvas, Tool(editor), []
    commands = ["accept", "back", "delete", "alternative", "run", "propagate", "propagate_all", "cut_off"]
    for step in range(50):
        point, axis = phantom().clicks[rng.integers(2, 4)] + rng.normal(0, 3, 3), rng.choice([2, 2, 2, 2, 1, 0])
        point[axis] = round(point[axis])
        held = rng.random(2) < (0.3, 0.1)
        pointer = Pointer(tuple(point), Plane(int(axis), int(point[axis])), 0.2, *held.tolist())
        if step % 10 == 0:
            tool.options = Options(*(rng.random(3) < 0.25).tolist())
            wall = Region(np.ones((48, 150, 4), bool), (0, 0, int(rng.choice([0, 42, 86]))))
            canvas.masking = Limits(step, wall.within) if rng.random() < 0.5 else Limits()
        states.append((canvas.voxels.copy(), canvas.log))
        tool.hover(pointer)
        if (chance := rng.random()) < 0.55:
            tool.press(pointer)
            tool.release(pointer)
        elif chance < 0.88:
            tool.command(rng.choice(commands))
        elif chance < 0.97:
            voxels, canvas.log = states[rng.integers(max(len(states) - 4, 0), len(states))]
            canvas.voxels = voxels.copy()
        else:
            editor.memories.clear()
    assert len(log.entries(canvas.log)) > 3
    assert replay(editor.setup.volume, saved(editor)).union.dice(canvas.whole()) == 1


def test_a_scan_stored_the_other_way_round_replays(drawn):
    volume, flip = drawn.setup.volume, np.diag([1.0, 1, -1, 1])
    flip[2, 3] = volume.grid.shape[0] - 1
    flipped = Volume(volume.voxels[::-1].astype(np.float32), Grid(volume.grid.shape, flip))
    assert (replay(flipped, saved(drawn)).union.full(volume.grid.shape) == drawn.canvas.voxels[::-1]).all()


def test_replay_names_another_scan_and_another_preset(drawn):
    with pytest.raises(InputError, match="another scan"):
        replay(render(1).volume, saved(drawn))
    own = new_editor(preset=replace(load_preset("general"), name="ours"))
    own.outline(phantom().clicks[2], 2)
    with pytest.raises(InputError, match="another preset: 'ours'"):
        replay(phantom().volume, saved(own), preset="general")
    assert replay(phantom().volume, saved(own), preset=own.setup.preset).union


def test_replay_computes_and_does_not_merely_copy(drawn):
    entries = json.loads(drawn.canvas.log)
    entries[-1]["with"]["point"][0] -= 5
    with pytest.raises(InputError, match=r"Step 3 \(correct\)"):
        replay(phantom().volume, saved(drawn, json.dumps(entries)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"do":"correct"', '"do":"lesion"'), "damaged"),
        (lambda text: text.replace('"version":1', '"version":2'), "format 2"),
    ],
)
def test_a_log_that_cannot_be_read_says_so(drawn, change, words):
    with pytest.raises(InputError, match=words):
        replay(phantom().volume, saved(drawn, change(drawn.canvas.log)))


def test_a_newer_log_is_never_written_over():
    editor = new_editor()
    editor.canvas.log = '[{"version":2}]'
    with pytest.raises(InputError, match="newer"):
        editor.outline(phantom().clicks[0], 2)
    assert not editor.canvas.voxels.any()


def test_a_mask_with_no_log_says_so(drawn):
    with pytest.raises(InputError, match="No segment has a click log"):
        replay(phantom().volume, Segmentation.of_labels(drawn.canvas.voxels, phantom().volume.grid))


@pytest.mark.parametrize(("between", "sections"), [(1.0, 1), (0.0, 2)])
def test_a_hairline_beside_a_section_is_closed_only_if_it_looks_like_lesion(between, sections):
    from tsshapeseg.editing.outline import Outline
    from tsshapeseg.geometry import Contour, Slice

    image = np.zeros((1, 30, 40))
    image[0, 10:20, 5:35], image[0, 10:20, 20] = 1, between
    volume, canvas = Volume(image, Grid.of_spacing(image.shape)), MemoryCanvas(image.shape)
    canvas.voxels[0, 10:20, 5:20] = True
    right = Contour.of_section(Slice((volume,), Plane(2, 0)), Region(np.ones((10, 14), bool), (10, 21)))
    Outline.of_contour(right).laid_on(draft := Draft(canvas, image.shape), volume)
    assert len(pieces(canvas.whole() | draft.changes()[0])) == sections


def test_a_lesion_is_found_whole_however_far_it_winds():
    canvas = MemoryCanvas((60, 90, 90))
    canvas.voxels[5, 5, 5:85] = canvas.voxels[5, 5:85, 84] = canvas.voxels[5:55, 84, 84] = True
    snake = canvas.whole()
    canvas.voxels[30, 40, 40] = True
    view, start = Draft(canvas, (60, 90, 90)), dot((5, 5, 5), (60, 90, 90))
    assert view.lesions(start).dice(snake) == 1
    assert view.sections(start, 2).count == canvas.voxels[5].sum()
