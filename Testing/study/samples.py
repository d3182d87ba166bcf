"""Small scans, masks and DICOM files with known contents."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings
from pydicom import Dataset, FileDataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy.spatial.transform import Rotation

import tsshapeseg
from tsshapeseg import Grid, Volume
from tsshapeseg.files.nifti import nifti_bytes

quick = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
SHAPE = (20, 48, 56)
CENTRES = ((14, 14, 9), (40, 32, 10))
COMMAND = [sys.executable, "-m", "tsshapeseg"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(tsshapeseg.__file__).parents[1])}


def tilted(shape=SHAPE, spacing=(0.9, 1.1, 1.3), degrees=(8, -5, 20)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * spacing
    matrix[:3, 3] = (-20, 15, 40)
    return Grid(shape, matrix)


GRID = tilted()


def ball(centre, radius, shape=SHAPE):
    """`centre` is (i, j, k)."""
    return sum((axis - at) ** 2 for axis, at in zip(np.indices(shape), centre[::-1], strict=True)) <= radius**2


def two_lesions(radii=(4.2, 5.6), seed=0):
    """A scan, and its true mask."""
    mask = ball(CENTRES[0], radii[0]) | ball(CENTRES[1], radii[1])
    voxels = 400 + 250 * mask + np.random.default_rng(seed).normal(0, 10, SHAPE)
    return Volume(voxels.astype(np.int16), GRID), Volume(mask.astype(np.uint8), GRID)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(nifti_bytes(content) if isinstance(content, Volume) else content.encode())
    return path


def rows_of(source):
    text = source.read_text("utf-8-sig") if isinstance(source, Path) else source
    return list(csv.DictReader(io.StringIO(text)))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(*arguments, **keywords):
    """The command, in a process of its own."""
    keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | keywords
    return subprocess.run([*COMMAND, *map(str, arguments)], env=ENVIRONMENT, text=True, timeout=200, **keywords)


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def _numbers(values):
    return [f"{value:.7f}" for value in np.ravel(values)]


def _placement(grid, k):
    directions = (grid.ijk_to_lps[:3, :2] / grid.spacing[:2]).T
    return _numbers(grid.to_lps((0, 0, k))), _numbers(directions), _numbers(grid.spacing[1::-1])


def _dicom(path, storage, pixels, **values):
    meta = FileMetaDataset()
    meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID = storage, ExplicitVRLittleEndian
    meta.MediaStorageSOPInstanceUID = generate_uid(entropy_srcs=[path.name])
    dataset = FileDataset(path, {}, file_meta=meta, preamble=bytes(128))
    dataset.update(
        {"SOPClassUID": storage, "SOPInstanceUID": meta.MediaStorageSOPInstanceUID, "SeriesInstanceUID": "1.2.3"}
        | {"PatientName": "Secret^Name", "PatientID": "ID-778899", "StudyDate": "20190304", "Modality": "MR"}
        | {"Rows": pixels.shape[-2], "Columns": pixels.shape[-1], "SamplesPerPixel": 1, "PixelRepresentation": 1}
        | {"BitsAllocated": 16, "BitsStored": 16, "HighBit": 15, "PhotometricInterpretation": "MONOCHROME2"}
        | {"PixelData": pixels.astype("<i2").tobytes()}
        | values
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path)
    return path


def save_series(folder, volume, prefix="IM", **values):
    """One file a slice and frame, named and numbered in no useful order."""
    slots = [(t, k) for t in range(volume.frames) for k in range(volume.grid.shape[0])]
    for number, (t, k) in enumerate(np.random.default_rng(0).permutation(slots)):
        position, orientation, spacing = _placement(volume.grid, k)
        place = {"ImagePositionPatient": position, "ImageOrientationPatient": orientation, "PixelSpacing": spacing}
        timing = {"TriggerTime": 1000 * volume.frame_seconds * t} if volume.frames > 1 else {}
        path = folder / f"{prefix}{number}"
        _dicom(path, MRImageStorage, volume.frame(t)[k], InstanceNumber=number, **place, **timing, **values)
    return folder


def save_enhanced(path, volume, slopes):
    """One file. Frame (t, k) has the rescale slope `slopes[t, k]` and the intercept -k."""
    slots, groups = [(t, k) for k in range(volume.grid.shape[0]) for t in range(volume.frames)], []
    for t, k in slots:
        position, orientation, spacing = _placement(volume.grid, k)
        clock = f"20190304120000.{round(1e6 * t * volume.frame_seconds):06}"
        groups.append(
            item(
                PlanePositionSequence=[item(ImagePositionPatient=position)],
                PixelValueTransformationSequence=[item(RescaleSlope=float(slopes[t, k]), RescaleIntercept=-k)],
                FrameContentSequence=[item(FrameAcquisitionDateTime=clock)],
            )
        )
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=orientation)],
        PixelMeasuresSequence=[item(PixelSpacing=spacing)],
    )
    pixels = np.array([volume.frame(t)[k] for t, k in slots])
    values = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": groups}
    return _dicom(path, EnhancedMRImageStorage, pixels, NumberOfFrames=len(slots), **values)
