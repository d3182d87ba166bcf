import numpy as np
import pytest
import slicer
import vtk

from tsshapeseg import Grid, Region, Volume
from tsshapeseg.files import Segment, Segmentation, as_segmentation
from tsshapeseg.files.slicer_nrrd import seg_nrrd_bytes
from tsshapeseg.files.terminology import terminology

TILTED = np.array([[0.72, -0.66, 0, -20], [0.54, 0.88, 0, 15], [0, 0, 1.3, 40], [0, 0, 0, 1]])
GRID = Grid((20, 48, 56), TILTED)


def ball(centre, radius):
    return Region.of(np.linalg.norm(np.moveaxis(np.indices(GRID.shape), 0, -1) - centre, axis=-1) <= radius)


@pytest.mark.usefixtures("user")
def test_slicer_reads_our_segmentation_and_we_read_its_cropped_one(tmp_path):
    overlapping = (
        Segment("Œdème 病变", ball((10, 20, 20), 6), (0.1, 0.5, 1.0), {"note": "a:b"}),
        Segment("core", ball((10, 20, 22), 3), (1.0, 0.25, 0.0)),
        Segment("apart", ball((5, 40, 45), 2), (0.0, 0.0, 0.0)),
    )
    ours, theirs = tmp_path / "ours.seg.nrrd", tmp_path / "theirs.seg.nrrd"
    ours.write_bytes(seg_nrrd_bytes(Segmentation(GRID, overlapping)))
    scene = slicer.vtkMRMLScene()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(ours))
    assert storage.ReadData(node)
    assert node.GetSegmentation().GetNumberOfSegments() == len(overlapping)
    for at, written in enumerate(overlapping):
        segment, tag = node.GetSegmentation().GetNthSegment(at), vtk.reference("")
        segment.GetTag("TerminologyEntry", tag)
        assert (segment.GetName(), segment.GetColor(), str(tag)) == (written.name, written.colour, terminology())

    storage.SetFileName(str(theirs))
    storage.SetCropToMinimumExtent(True)
    assert storage.WriteData(node)
    assert as_segmentation(theirs).grid.shape != GRID.shape
    read = as_segmentation(theirs, image=Volume(np.zeros(GRID.shape), GRID))
    for before, after in zip(overlapping, read.segments, strict=True):
        assert after.region.dice(before.region) == 1
