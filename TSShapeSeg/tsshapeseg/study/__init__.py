"""A study: one case from points or a mask to tables and a report, and a batch of such cases."""

from tsshapeseg.files.cases import Case
from tsshapeseg.study.batch import Batch, run_batch
from tsshapeseg.study.case import Findings, Options, examine
from tsshapeseg.study.outlining import Outlined, segment_points
from tsshapeseg.study.outputs import run_case

__all__ = ["Batch", "Case", "Findings", "Options", "Outlined", "examine", "run_batch", "run_case", "segment_points"]
