"""The phantom's lesions, and the scenes and files that tests and benchmarks make."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import slicer
from vtk.util.numpy_support import vtk_to_numpy

from tsshapeseg.geometry import Plane, Region
from tsshapeseg.geometry.polygon import region_loops, resample
from tsshapeseg.geometry.region import pieces
from tsshapeseg.training.phantom import phantom as render

phantom = cache(render)
A, B, C, D, E = phantom().clicks
BACKGROUND = (64, 110, 24)


def lesion(point):
    """The true lesion at a voxel, as an array."""
    truth = phantom().truth
    return next(each for each in pieces(Region.of(truth)) if each.holds(point[::-1])).full(truth.shape)


def section(point, axis=2):
    key, whole = Plane(axis, point[axis]).key, lesion(point)
    result = np.zeros_like(whole)
    result[key] = whole[key]
    return result


def boundary(point, count):
    """Evenly spaced points round the true axial section at a voxel."""
    loop = region_loops(Region.of(lesion(point)[point[2]]))[0]
    return [(*xy, point[2]) for xy in resample(loop, count, closed=True).tolist()]


def dice(first, second):
    return Region.of(first).dice(Region.of(second))


def moved(point, i=0, j=0, k=0):
    return point[0] + i, point[1] + j, point[2] + k


def add_volume(voxels, ijk_to_ras=None, name="Scan"):
    return slicer.util.addVolumeFromArray(voxels, np.diag([-1.0, -1, 1, 1]) if ijk_to_ras is None else ijk_to_ras, name)


def paint(user, mask, segment=None, mode="Add"):
    """As another effect would: one undo step, through Slicer's own logic."""
    logic = user.editor._logic
    logic.SaveStateForUndo()
    logic.ResetModifierLabelmapToDefault()
    image = logic.GetModifierLabelmap()
    vtk_to_numpy(image.GetPointData().GetScalars())[:] = mask.ravel()
    segment, mode = segment or user.editor.currentSegmentID(), getattr(logic, "ModificationMode" + mode)
    logic.ModifySegmentByLabelmap(user.segmentation, segment, image, mode, True, False)
    slicer.app.processEvents()


def save_volume(node, path):
    storage = slicer.vtkMRMLVolumeArchetypeStorageNode()
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    return path


def reopen_scene(path):
    """Saves the scene as a bundle, closes it and reads it again."""
    assert slicer.mrmlScene.WriteToMRB(str(path))
    slicer.mrmlScene.Clear()
    assert slicer.mrmlScene.ReadFromMRB(str(path))
    slicer.app.processEvents()


def add_cine(frames=6):
    """A bright ball that shrinks and swells. Returns the proxy volume, the browser and each frame's truth."""
    k, j, i = np.ogrid[:12, :64, :64]
    radii = 11 + 3 * np.cos(2 * np.pi * np.arange(frames) / frames)
    depths = [radius - np.sqrt((i - 32) ** 2 + (j - 30) ** 2 + (3 * (k - 6)) ** 2) for radius in radii]
    sequence, rng = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", "Cine"), np.random.default_rng(0)
    for t, depth in enumerate(depths):
        voxels = 100 + 200 * np.clip(depth + 0.5, 0, 1) + rng.normal(0, 6, depth.shape)
        node = add_volume(voxels.astype(np.float32), np.diag([-1.0, -1, 3, 1]))
        sequence.SetDataNodeAtValue(node, str(t / 10))
        slicer.mrmlScene.RemoveNode(node)
    browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    browser.SetSelectedItemNumber(0)
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
    return browser.GetProxyNode(sequence), browser, [depth > 0 for depth in depths]


def resident_mb():
    """On Linux; elsewhere 0."""
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6 if status.exists() else 0.0
