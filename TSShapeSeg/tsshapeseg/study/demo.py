"""The whole path on a phantom whose lesions are known."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import ndimage

from tsshapeseg.errors import Progress, no_progress
from tsshapeseg.files.atomic import PathName, refuse_existing
from tsshapeseg.files.cases import Case
from tsshapeseg.files.nifti import nifti_bytes
from tsshapeseg.files.png import png_bytes
from tsshapeseg.measure.pictures import grey
from tsshapeseg.study.case import Findings, Options, examine
from tsshapeseg.study.outputs import case_files, earlier_outputs, write_files
from tsshapeseg.training.phantom import Phantom, phantom

ZOOM = 3
TRUE_COLOUR, MEASURED_COLOUR = (60, 220, 90), (255, 80, 50)


def run_demo(folder: PathName, *, overwrite: bool = False, progress: Progress = no_progress) -> Findings:
    """Writes a case's files, its inputs, and overlay.png. The findings' agreement is with the truth."""
    scan, folder = phantom(), Path(folder)
    inputs = {
        "phantom.nii.gz": nifti_bytes(scan.volume),
        "points.csv": "".join(f"{i},{j},{k}\n" for i, j, k in ["ijk", *scan.clicks]).encode(),
        "truth.nii.gz": nifti_bytes(replace(scan.volume, voxels=scan.truth)),
    }
    with TemporaryDirectory() as scratch:
        image, points, truth = (Path(scratch, name) for name in inputs)
        case = Case("Phantom", image, points, reference=truth)
        existing = earlier_outputs(case, folder)
        refuse_existing([] if overwrite else existing)
        write_files(Path(scratch), inputs, [], overwrite=True)
        findings = examine(case, Options("ms-lesion"), progress)
    overlay = png_bytes(_overlay(scan, findings.frames[0].labels() > 0))
    write_files(folder, inputs | case_files(findings) | {"overlay.png": overlay}, existing, overwrite=overwrite)
    return findings


def _overlay(scan: Phantom, measured: np.ndarray) -> np.ndarray:
    """The clicked slices side by side. The true outline runs just outside its voxels, the measured one just inside."""
    clicked = sorted({k for _, _, k in scan.clicks})
    pixels, truth, drawn = (
        np.hstack([array[k] for k in clicked]).repeat(ZOOM, 0).repeat(ZOOM, 1)
        for array in (scan.volume.voxels, scan.truth, measured)
    )
    picture = np.dstack([grey(pixels, pixels[truth])] * 3)
    picture[ndimage.binary_dilation(truth) & ~truth] = TRUE_COLOUR
    picture[drawn & ~ndimage.binary_erosion(drawn)] = MEASURED_COLOUR
    return picture
