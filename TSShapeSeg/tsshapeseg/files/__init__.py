"""Reading and writing scans, segmentations, points and tables."""

from tsshapeseg.files.reading import read_segmentations, read_volume
from tsshapeseg.files.segmentation import Segment, Segmentation
from tsshapeseg.files.sources import as_segmentation, as_volume

__all__ = ["Segment", "Segmentation", "as_segmentation", "as_volume", "read_segmentations", "read_volume"]
