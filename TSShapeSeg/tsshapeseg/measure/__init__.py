"""Lesion tables, change between visits, and agreement between readers."""

from tsshapeseg.measure.index import LesionIndex
from tsshapeseg.measure.lesion import COLUMNS, Lesion, measure_lesion
from tsshapeseg.measure.marks import LOCATIONS, STATE_TAG
from tsshapeseg.measure.table import LesionTable, measure_lesions

__all__ = [
    "COLUMNS",
    "LOCATIONS",
    "STATE_TAG",
    "Lesion",
    "LesionIndex",
    "LesionTable",
    "measure_lesion",
    "measure_lesions",
]
