"""Volumes, slices, cropped masks and contours.

A *point* is a continuous voxel index (i, j, k) or (i, j, k, t). Within a slice, *xy* is (column, row) in pixels.
Arrays are in NumPy order: (t, k, j, i) and (row, column). A pixel's centre is a whole number.
"""

from tsshapeseg.geometry.contour import Contour
from tsshapeseg.geometry.plane import Plane, Slice
from tsshapeseg.geometry.region import Region
from tsshapeseg.geometry.volume import Grid, Volume
from tsshapeseg.geometry.window import Window

__all__ = ["Contour", "Grid", "Plane", "Region", "Slice", "Volume", "Window"]
