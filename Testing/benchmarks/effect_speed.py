"""Times every feature through the effect and the logic, in the test host, on a small scan and a large one.

    python Testing/benchmarks/effect_speed.py [--cpu]

The large scan is the phantom, tiled to 512 x 512 x 300, with 300 lesions drawn. Each size runs in a new process, so
the first outline pays for every import. Memory is the peak above what the process held before (Linux only). The host
renders in software, at 600 x 600. The live wire is OpenCV's, and is left out if that is not installed.
"""

import argparse
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "Testing"), str(ROOT / "TSShapeSeg")]
SHAPES = {"128 x 150 x 48": (48, 150, 128), "512 x 512 x 300": (300, 512, 512)}
DRAWN = 300
REPEATS = 7


def memory_mb(field):
    status = Path("/proc/self/status")
    return int(re.search(rf"{field}:\s+(\d+)", status.read_text())[1]) / 1024 if status.exists() else np.nan


class Stopwatch:
    def __init__(self, clock):
        self.clock, self.rows = clock, {}

    def __call__(self, name, action, *arguments, **keywords):
        if (peak := Path("/proc/self/clear_refs")).exists():
            peak.write_text("5")
        held, start = memory_mb("VmRSS"), self.clock()
        result = action(*arguments, **keywords)
        self.rows.setdefault(name, []).append((1000 * (self.clock() - start), max(memory_mb("VmHWM") - held, 0)))
        return result


def first_outline(timed, voxels):
    """In a plain Segment Editor, with nothing of the engines imported yet."""
    import slicer

    import slicer_host

    slicer_host.start()
    volume = slicer.util.addVolumeFromArray(voxels, np.diag([-1.0, -1, 1, 1]))
    editor, view = slicer.qMRMLSegmentEditorWidget(), slicer.app.layoutManager().sliceWidget("Red")
    editor.setMRMLScene(slicer.mrmlScene)
    editor.setMRMLSegmentEditorNode(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode"))
    editor.setSegmentationNode(segmentation := slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
    editor.setSourceVolumeNode(volume)
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    editor._logic.AddEmptySegment()
    view.mrmlSliceNode().JumpSliceByCentering(-90, -92, 24)

    def choose_and_click():
        editor.setActiveEffectByName("Lesion contour")
        view._send("LeftButtonPress", (300, 300))
        assert "1 lesion" in editor.activeEffect().self().panel.count.text

    timed("Choosing the effect, and the first outline", choose_and_click)
    editor.setActiveEffect(None)
    timed("Peer: the aligned copy of the scan that Level tracing starts with", editor._logic.UpdateAlignedSourceVolume)
    editor._logic.GetAlignedSourceVolume().Initialize()
    slicer.mrmlScene.RemoveNode(segmentation)
    return volume


def reading(timed, user):
    import slicer

    from slicer_host.scenes import A, B, C, moved
    from TSShapeSegLib.desk import desk

    def aimed(name, point, event, **held):
        user.send("Leave", point)
        timed(name, user.view._send, event, user.xy, **held)

    def key(name, point, pressed):
        user.hover(point)
        timed(name, user.view._send, "KeyPress", user.xy, key=pressed)
        assert not user.effect.panel.status.failed or name == "Next alternative", user.told
        user.wait(0)

    for offset in np.random.default_rng(0).uniform(-4, 4, (30, 2)):
        user.send("Leave", moved(B, *offset))
        timed("Hover, with rendering", lambda: (user.view._send("MouseMove", user.xy), user.view._render()))
        timed("Rendering alone", user.view._render)

    logic, segments = user.editor._logic, desk().ledger(user.segmentation).segments
    for step in range(2 * REPEATS):
        point = moved(B, step % 2, 0, step // 2 - 3)
        user.send("MouseMove" if step % 2 else "Leave", point)
        name = "Click, after hovering there" if step % 2 else "Click, with no hover before it"
        timed(name, user.view._send, "LeftButtonPress", user.xy)
        timed("The lesion table, after a click", slicer.app.processEvents)
        user.send("LeftButtonRelease")
        section = user.effect.session.tool.editor.last.contour.region
        user.send("LeftButtonPress", moved(point, 10), shift=True)
        timed("Correction", user.view._send, "LeftButtonRelease", user.xy, shift=True)
        key("Next alternative", point, "a")
        aimed("Erase a section", point, "LeftButtonPress", control=True)
        user.send("LeftButtonRelease")

        def write(image, mode=logic.ModificationModeAdd):
            logic.SaveStateForUndo()
            logic.ModifySegmentByLabelmap(user.segmentation, logic.GetCurrentSegmentID(), image, mode, True, False)

        timed("Slicer's own write of that section (undo state and modify)", write, segments.image(section))
        timed("Count and table after another effect's edit", slicer.app.processEvents)
        timed("Slicer's own undo", user.editor.undo)
        timed("Count and table after an undo", slicer.app.processEvents)
        write(segments.image(section))
        # Ending on a write makes the next click pay for a whole undo state, as the write above did.
        timed("Slicer's own removal of that section", write, segments.image(section), logic.ModificationModeRemove)
        slicer.app.processEvents()
    logic.ResetModifierLabelmapToDefault()
    timed("Peer: Slicer's own effects' write (full-size modifier)", write, logic.GetModifierLabelmap())
    logic.GetModifierLabelmap().Initialize()

    for point in (A, B, C):
        user.click(point)
        key("Propagate", point, "p")
        user.send("LeftButtonPress", moved(point, 7, 0, 1), shift=True)
        timed("Correction, propagated again", user.view._send, "LeftButtonRelease", user.xy, shift=True)
        key("Least sure slice", point, "u")
        key("Cut off", moved(point, k=-1), "c")
    key("Suggest", B, "s")
    key("Next suggestion", B, "n")
    user.press("Delete")
    key("Show a lesion before deleting it", B, "Delete")
    timed("Delete it", user.press, "Delete")
    user.effect.panel.options["whole"].click()
    aimed("One click, whole lesion", B, "LeftButtonPress")
    user.send("LeftButtonRelease")
    user.effect.panel.options["whole"].click()


def tracing(timed, user, voxels):
    from slicer_host.scenes import D, boundary

    user.press("m")
    points = boundary(D, 20)
    for evidence in ("learned", "region-svm", "boundary-svm"):
        user.logic.settings = user.logic.settings.changed(evidence=evidence)
        user.click(points[0])
        for at, point in enumerate(points[1:16], 1):
            user.send("Leave", point)
            timed(f"Trace preview, {evidence}", user.view._send, "MouseMove", user.xy)
            if at % 3 == 0:
                timed(f"Trace anchor, {evidence}", user.view._send, "LeftButtonPress", user.xy)
                user.send("LeftButtonRelease")
        timed("Jetstream run", user.press, "j")
        user.press("BackSpace")
        timed("Close a trace, and write it", user.press, "Return")
        user.click(D, control=True)
    user.press("m")
    if importlib.util.find_spec("sklearn"):
        timed("Learn texture, importing scikit-learn", user.effect.panel.buttons["learn"].click)
        timed("Learn texture", user.effect.panel.buttons["learn"].click)
    user.logic.settings = user.logic.settings.changed(evidence="learned")
    if importlib.util.find_spec("cv2"):
        import cv2

        scissors = cv2.segmentation.IntelligentScissorsMB()
        scissors.applyImage((voxels[D[2]] // 4).astype(np.uint8))
        for point in np.rint(points[:5]).astype(int).tolist():
            timed("Peer: live wire anchor, without the effect", scissors.buildMap, point[:2])
            timed("Peer: live wire preview, without the effect", scissors.getContour, (D[0], D[1]))


def scripting(timed, user, folder):
    from slicer_host.scenes import add_cine, boundary, moved, phantom

    logic, volume, drawn = user.logic, user.volume, user.segmentation
    timed("Logic: measure", logic.measure, drawn, volume)
    timed("Logic: report", logic.report, drawn, volume, folder / "report.html", overwrite=True)
    timed("Logic: save", logic.save, drawn, folder / "drawn.seg.nrrd", overwrite=True)
    fresh = logic.new_segmentation(volume)
    for point in phantom().clicks:
        timed("Logic: outline", logic.outline, volume, fresh, user.to_world(point))
        timed("Logic: propagate", logic.propagate, volume, fresh, user.to_world(point))
        timed(
            "Logic: trace", logic.trace, volume, fresh, [user.to_world(each) for each in boundary(moved(point, k=1), 4)]
        )
    timed("Logic: replay those 15 steps", logic.replay, volume, fresh)
    timed("Logic: evaluate", logic.evaluate, fresh, drawn)
    timed("Logic: compare, with registration", logic.compare, fresh, drawn, volume, volume)
    cine = add_cine(20)[0]
    logic.outline(cine, heart := logic.new_segmentation(cine), (-32, -30, 18))
    timed("Logic: track 20 frames of 64 x 64 x 12", logic.track, cine, heart)


def measure(file, clock):
    timed, voxels = Stopwatch(clock), np.load(file)
    volume = first_outline(timed, voxels)

    from slicer_host import User, faults
    from slicer_host.scenes import B, paint, phantom
    from tsshapeseg import Region
    from tsshapeseg.measure.components import components

    user = User()
    user.logic.preset = "ms-lesion"
    user.open(volume)
    user.zoom(B, 150)
    truth = tiled(phantom().truth, voxels.shape)
    truth[:48, :150, :128] = False  # these are for the reader
    if lesions := components(Region.of(truth), 26):
        chosen = np.random.default_rng(0).permutation(len(lesions))[:DRAWN]
        paint(user, Region.union([lesions[at] for at in chosen], 3).full(voxels.shape))
    reading(timed, user)
    tracing(timed, user, voxels)
    scripting(timed, user, file.parent)
    assert not faults
    return timed.rows


def tiled(array, shape):
    return np.pad(array, [(0, size - have) for size, have in zip(shape, array.shape, strict=True)], mode="wrap")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a machine that is busy")
    parser.add_argument("--scan", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.scan:
        rows = measure(arguments.scan, time.process_time if arguments.cpu else time.perf_counter)
        arguments.scan.with_suffix(".json").write_text(json.dumps(rows))
        return

    from tsshapeseg.training.phantom import phantom

    results = []
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES.values():
            np.save(file := Path(folder, "scan.npy"), tiled(phantom().volume.voxels, shape))
            subprocess.run([sys.executable, *sys.argv, "--scan", file], check=True)
            results.append(json.loads(file.with_suffix(".json").read_text()))
    print("| Median of each action |", " | ".join(f"{name}: ms | peak MB" for name in SHAPES), "|")
    print("|---" + "|--:" * 2 * len(SHAPES) + "|")
    for name in results[0]:
        medians = (np.median(rows[name], axis=0) for rows in results)
        print(f"| {name} |", " | ".join(f"{ms:,.1f} | {mb:.0f}" for ms, mb in medians), "|")


if __name__ == "__main__":
    main()
