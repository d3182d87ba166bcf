"""Through time: a volume sequence in; a synchronised segmentation sequence, a table and a plot out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import slicer
import vtk

from tsshapeseg.errors import InputError, Progress
from tsshapeseg.files.terminology import TERMINOLOGY_TAG
from tsshapeseg.segmenter import Segmenter
from TSShapeSegLib.choices import choices
from TSShapeSegLib.desk import desk
from TSShapeSegLib.scans import volume_of
from TSShapeSegLib.segments import GEOMETRY, Segments, shifted

TABLE_ROLE, CHART_ROLE = "TSShapeSegTable", "TSShapeSegChart"


@dataclass(frozen=True)
class Tracked:
    """MRML nodes. `segmentation` shows the sequence's current frame, and edits to it are kept in the sequence."""

    sequence: Any
    segmentation: Any
    table: Any
    chart: Any


def browser_of(node: Any) -> Any:
    """The browser for which a node shows the current frame, if there is one."""
    return node and slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(node)


def track(volume: Any, segmentation: Any, id: str, axis: int, progress: Progress) -> Tracked:
    """Follows a segment, as drawn in the current frame. Nothing is added to the scene until all frames are done."""
    if not (browser := browser_of(volume)):
        raise InputError(f"{volume.GetName()} is not a frame of a volume sequence. Load the cine as a sequence.")
    frames, scan = browser.GetSequenceNode(volume), desk().scan(volume, segmentation)
    own, source = volume_of(volume), scan.segments.segment(id)
    if not np.shares_memory(own.voxels, scan.volume.voxels):
        raise InputError("The segmentation is on another grid than the sequence. Draw in a new segmentation.")
    volumes = [volume_of(frames.GetNthDataNode(t)) for t in range(frames.GetNumberOfDataNodes())]
    for t, each in enumerate(volumes):
        own.grid.require_match(each.grid, f"Frame {t + 1}")
    now = browser.GetMasterSequenceNode().GetNthIndexValue(browser.GetSelectedItemNumber())
    cine = replace(scan.volume, voxels=np.stack([each.voxels for each in volumes]))
    regions = Segmenter(cine, choices().preset, settings=choices().settings).track(
        shifted(scan.segments.whole(id), np.negative(scan.corner)),
        axis,
        frame=frames.GetItemNumberFromIndexValue(now, False),
        progress=progress,
    )

    name = slicer.mrmlScene.GenerateUniqueName(f"{source.GetName()} through time")
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", name)
    sequence.SetIndexName(frames.GetIndexName())
    sequence.SetIndexUnit(frames.GetIndexUnit())
    sequence.SetIndexType(frames.GetIndexType())
    for t, region in enumerate(regions):
        frame = slicer.vtkMRMLSegmentationNode()
        frame.GetSegmentation().SetConversionParameter(GEOMETRY, scan.segments.text)
        frame.GetSegmentation().AddEmptySegment(id, source.GetName(), source.GetColor())
        segments = Segments(frame)
        segments.set_tags(id, {TERMINOLOGY_TAG: scan.segments.tag(id, TERMINOLOGY_TAG)})
        if region:
            segments.paint(id, shifted(region, scan.corner), True)
        sequence.SetDataNodeAtValue(frame, frames.GetNthIndexValue(t))
    proxy = slicer.modules.sequences.logic().AddSynchronizedNode(sequence, None, browser) and browser.GetProxyNode(
        sequence
    )
    browser.SetSaveChanges(sequence, True)
    proxy.CreateDefaultDisplayNodes()
    proxy.SetAndObserveTransformNodeID(segmentation.GetTransformNodeID())
    proxy.SetNodeReferenceID(proxy.GetReferenceImageGeometryReferenceRole(), volume.GetID())
    return Tracked(sequence, proxy, *plot(proxy))


def plot(segmentation: Any) -> tuple[Any, Any]:
    """The table and the chart of each segment's volume against time, made once and then kept up to date by this."""
    if not (browser := browser_of(segmentation)):
        raise InputError("The segmentation is not a frame of a sequence. Follow a segment through time first.")
    sequence, scene = browser.GetSequenceNode(segmentation), slicer.mrmlScene
    frames = [Segments(sequence.GetNthDataNode(t)) for t in range(sequence.GetNumberOfDataNodes())]
    is_numeric = sequence.GetIndexType() == sequence.NumericIndex
    unit = f" ({sequence.GetIndexUnit()})" if sequence.GetIndexUnit() else ""
    time = f"{sequence.GetIndexName() or 'time'}{unit}" if is_numeric else "frame"
    columns = {time: [float(sequence.GetNthIndexValue(t)) if is_numeric else t + 1.0 for t in range(len(frames))]}
    for id in (shown := Segments(segmentation)).ids:
        name = f"{shown.segment(id).GetName()} (mL)"
        columns[name if name not in columns else f"{id} (mL)"] = [
            each.whole(id).count * each.grid((1, 1, 1)).voxel_mm3 / 1000 if id in each.ids else 0.0 for each in frames
        ]

    for role, kind in ((TABLE_ROLE, "vtkMRMLTableNode"), (CHART_ROLE, "vtkMRMLPlotChartNode")):
        if not sequence.GetNodeReference(role):
            sequence.SetNodeReferenceID(role, scene.AddNewNodeByClass(kind, f"{sequence.GetName()}: volume").GetID())
    table, chart = sequence.GetNodeReference(TABLE_ROLE), sequence.GetNodeReference(CHART_ROLE)
    for series in [chart.GetNthPlotSeriesNode(at) for at in range(chart.GetNumberOfPlotSeriesNodes())]:
        scene.RemoveNode(series)
    table.RemoveAllColumns()
    for name, values in columns.items():
        column = vtk.vtkDoubleArray()
        column.SetName(name)
        for value in values:
            column.InsertNextValue(value)
        table.AddColumn(column)
    for id, name in zip(shown.ids, list(columns)[1:], strict=True):
        series = scene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", name)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(time)
        series.SetYColumnName(name)
        series.SetPlotType(series.PlotTypeScatter)
        series.SetColor(shown.segment(id).GetColor())
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    chart.SetXAxisTitle(time)
    chart.SetYAxisTitle("Volume (mL)")
    return table, chart


def show(chart: Any) -> None:
    slicer.modules.plots.logic().ShowChartInLayout(chart)
