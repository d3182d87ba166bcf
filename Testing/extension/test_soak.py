"""A day's reading: seeded random actions. `--actions 5000` makes it a whole day."""

import gc
import re

import numpy as np
import slicer

from slicer_host import faults
from slicer_host.scenes import add_volume, boundary, paint, phantom, reopen_scene, resident_mb, section
from tsshapeseg import Grid, InputError, Region, measure_lesions

MOST_GROWTH_MB = 30


class Reader:
    def __init__(self, user, folder):
        self.user, self.folder, self.rng = user, folder, np.random.default_rng(7)
        self.is_mixed, self.replays = False, 0
        self.weights = {
            **{"click": 20, "correct": 8, "drag": 4, "hover": 6, "trace": 4, "key": 16, "erase": 5, "undo": 8},
            **{"redo": 4, "scroll": 4, "view": 2, "option": 4, "setting": 2, "segment": 2, "volume": 1, "effect": 2},
            **{"paint": 1, "row": 2, "save": 1, "reload": 0.7, "close": 0.7},
        }

    def act(self):
        name = self.rng.choice(list(self.weights), p=np.divide(list(self.weights.values()), sum(self.weights.values())))
        getattr(self, name)()
        self.user.wait(0)
        return name

    def one_of(self, items):
        return items[self.rng.integers(len(items))]

    def point(self, spread=3):
        if self.rng.random() < 0.05:
            return tuple(self.rng.uniform(-10, 140, 3))
        return tuple(self.one_of(phantom().clicks) + self.rng.normal(0, (spread, spread, 2)))

    def click(self):
        self.user.click(self.point())

    def correct(self):
        self.user.click(self.point(6), shift=True)

    def drag(self):
        start = self.one_of(boundary(self.one_of(phantom().clicks), 8))
        self.user.drag([start, np.add(start, (*self.rng.normal(0, 3, 2), 0))], control=self.rng.random() < 0.2)

    def hover(self):
        self.user.hover(self.point(8), shift=self.rng.random() < 0.2)

    def trace(self):
        self.user.effect.panel.options["trace"].click()
        for point in boundary(self.one_of(phantom().clicks), 4):
            self.user.click(point)
        if self.rng.random() < 0.8:
            self.user.press("Return")
        self.user.effect.panel.outline.click()

    def key(self):
        key = self.one_of([*"ppppaauucjnmh", "Return", "Return", "BackSpace", "Delete", "Delete", "Delete"])
        self.user.press("s" if self.rng.random() < 0.02 else key, shift=self.rng.random() < 0.1)

    def erase(self):
        self.user.click(self.point(), control=True)

    def undo(self):
        self.user.press("z")

    def redo(self):
        self.user.press("y")

    def scroll(self):
        self.user.send(self.one_of(["MouseWheelForward", "MouseWheelBackward", "Leave", "Enter"]))

    def view(self):
        self.user.view = slicer.app._views[self.one_of(["Red", "Red", "Red", "Green", "Yellow"])]

    def option(self):
        name = self.one_of(["whole", "subtract", "show_evidence", "trace"])
        self.user.effect.panel.set_option(name, self.rng.random() < 0.3)

    def setting(self):
        controls = self.user.effect.panel.settings.controls
        controls["generosity"].value = self.rng.uniform(-1, 1)
        controls["engine"].currentIndex = self.one_of([0, 0, 0, 1, 2, 3])
        controls["connectivity"].currentIndex = self.one_of([0, 1, 2])
        self.user.wait(0.13)

    def segment(self):
        self.is_mixed = True
        segments = self.user.segmentation.GetSegmentation()
        if segments.GetNumberOfSegments() < 3:
            self.user.editor._logic.AddEmptySegment()
        self.user.editor.setCurrentSegmentID(self.one_of(segments.GetSegmentIDs()))

    def volume(self):
        volumes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        self.user.volume = self.one_of(volumes) if len(volumes) > 1 else add_volume(900 - phantom().volume.voxels)
        self.user.editor.setSourceVolumeNode(self.user.volume)

    def effect(self):
        self.user.press("Escape")
        assert not self.user.drawn()
        self.user.editor.setActiveEffectByName("Lesion contour")

    def paint(self):
        self.is_mixed = True
        paint(self.user, section(self.one_of(phantom().clicks)), mode=self.one_of(["Add", "Remove"]))

    def row(self):
        self.user.panel.lesions.choose(int(self.rng.integers(3)))
        self.user.panel.lesions.buttons[self.one_of(["locate", "join", "split"])].click()

    def save(self):
        self.user.logic.save(self.user.segmentation, self.folder / "saved.seg.nrrd", overwrite=True)

    def reload(self):
        before = self.user.voxels()
        reopen_scene(self.folder / "scene.mrb")
        self.user.open(self.user.editor.sourceVolumeNode(), self.user.editor.segmentationNode())
        assert any(
            (self.user.voxels(id) == before).all() for id in self.user.segmentation.GetSegmentation().GetSegmentIDs()
        )

    def replay(self):
        """Only what the log cannot know of may stop it."""
        logic, was = self.user.logic, self.user.logic.contrasts
        logic.contrasts = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        try:
            logic.replay(self.user.volume, self.user.segmentation)
            self.replays += 1
        except InputError as error:
            assert re.search("No segment has a click log" + "|another effect" * self.is_mixed, str(error))
        logic.contrasts = was

    def close(self):
        if slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
            self.replay()
        self.is_mixed = False
        slicer.mrmlScene.Clear()
        self.user.open(add_volume(phantom().volume.voxels))


def leftovers(user):
    """With the effect put away: each view's actors, and the observers of all that outlives a scene."""
    slicer.mrmlScene.Clear()
    user.wait(0)
    lasting = [
        slicer.mrmlScene,
        user.editor.mrmlSegmentEditorNode(),
        slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")[0],
    ]
    lasting += [each for view in slicer.app._views.values() for each in (view._interactor, view.mrmlSliceNode())]
    actors = [view._renderer.GetViewProps().GetNumberOfItems() for view in slicer.app._views.values()]
    return actors, [len(re.findall(r"vtkObserver \(", str(each))) for each in lasting]


def test_a_day_s_reading(user, tmp_path, request):
    actions, reader = request.config.getoption("--actions"), Reader(user, tmp_path)
    before, memory, loads = leftovers(user), [], set()
    reader.close()
    for at in range(actions):
        name = reader.act()
        assert not faults, (at, name)
        if not user.segmentation.GetSegmentation().GetSegment(user.editor.currentSegmentID()):
            reader.segment()  # undo took it away
            user.wait(0)
        voxels = user.voxels()
        fresh = measure_lesions(Region.of(voxels), grid=Grid.of_spacing(voxels.shape), settings=user.logic.settings)
        count, load = re.search(r": (\d+) lesions?, ([\d.]+) mL", user.effect.panel.count.text).groups()
        splits = sum(entry.mark.apart for entry in _index(user)._entries.values())
        assert float(load) == round(fresh.load_ml, 3) and 0 <= int(count) - fresh.count <= splits, (at, name)
        loads.add(load)
        if at % max(actions // 20, 1) == 0:
            gc.collect()
            memory.append(resident_mb())
    growth = np.median(memory[-5:]) - np.median(memory[5:10])
    print(f"{actions} actions, {len(loads)} loads, {reader.replays} replays, memory {np.round(memory).tolist()} MB")
    assert len(loads) > actions / 10
    assert leftovers(user) == before
    assert actions < 2000 or growth < MOST_GROWTH_MB  # a short run is still warming up


def _index(user):
    from TSShapeSegLib.desk import desk

    return desk().ledger(user.segmentation).index(user.editor.currentSegmentID())
