"""Lesion tables, change between visits, and agreement between readers."""

from tsshapeseg.measure.agreement import Agreement, evaluate
from tsshapeseg.measure.index import LesionIndex
from tsshapeseg.measure.lesion import COLUMNS, Lesion, measure_lesion
from tsshapeseg.measure.marks import LOCATIONS, STATE_TAG
from tsshapeseg.measure.table import LesionTable, measure_lesions
from tsshapeseg.measure.visits import Comparison, compare

__all__ = [
    "COLUMNS",
    "LOCATIONS",
    "STATE_TAG",
    "Agreement",
    "Comparison",
    "Lesion",
    "LesionIndex",
    "LesionTable",
    "compare",
    "evaluate",
    "measure_lesion",
    "measure_lesions",
]
