"""DICOM series and enhanced multi-frame files, stacked by each frame's own position, time and rescale."""

import warnings
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.valuerep import DT, TM

from tsshapeseg.errors import InputError
from tsshapeseg.files.limits import MAX_DICOM_FILES, check_grid, check_size
from tsshapeseg.geometry import Grid, Volume

SAME_PLACE_MM = 0.05
UNEVEN_SHARE = 0.05  # of the slice spacing: scanners round positions
_SAME_IN_A_COPY = ("SOPInstanceUID", "InstanceNumber", "ImagePositionPatient")


@dataclass(frozen=True, eq=False)
class _Frame:
    """`steps` is (2, 3): millimetres from one column, and from one row, to the next."""

    path: Path
    number: int
    shape: tuple[int, int]
    position: np.ndarray
    steps: np.ndarray
    thickness: float
    rescale: tuple[float, float]
    seconds: float
    order: tuple[float, ...]


def series_files(path: Path) -> list[Path]:
    """Every file that `read_dicom` looks at."""
    found = path.rglob("*") if path.is_dir() else path.parent.iterdir()
    files = list(islice((each for each in found if each.is_file() and each.name[0] != "."), MAX_DICOM_FILES + 1))
    if len(files) > MAX_DICOM_FILES:
        raise InputError(f"Its folder holds more than {MAX_DICOM_FILES:,} files. Name the folder of one series.")
    return sorted(file for file in files if file.suffix.lower() == ".dcm" or pydicom.misc.is_dicom(file))


def read_dicom(path: Path) -> Volume:
    """A folder's only series, or the series that a file belongs to in its folder."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydicom remarks on values that break the standard but harm nothing here
        if path.is_file() and _header(path) is None:
            raise InputError("It is DICOM, but holds no image.")
        frames = _frames_of_series(path)
        stacks, grid = _stack(frames)
        check_size([*grid.shape[::-1], len(stacks[0])])
        steps = np.diff([[frame.seconds for frame in stack] for stack in stacks])
        seconds = float(np.median(steps)) if steps.size else 0.0
        voxels = _read_pixels(stacks, grid)
        return Volume(voxels if len(voxels) > 1 else voxels[0], grid, seconds if seconds > 0 else 1.0)


def identity(path: Path) -> dict[str, str]:
    """Who was scanned, and when."""
    header = _header(path) if path.is_file() else next(filter(None, map(_header, series_files(path))), None)
    keywords = {"Patient": "PatientName", "Patient ID": "PatientID", "Study date": "StudyDate"}
    return {label: str(header.get(keyword) or "") for label, keyword in keywords.items()} if header else {}


def _header(file: Path) -> pydicom.Dataset | None:
    try:
        header = pydicom.dcmread(file, stop_before_pixels=True)
        for keyword in (*_SAME_IN_A_COPY, "SamplesPerPixel", "ImageType"):
            str(header.get(keyword))  # pydicom parses a value when it is first used
        is_image = "Image Storage" in header.file_meta.MediaStorageSOPClassUID.name
        return header if is_image and header.Rows and header.SeriesInstanceUID else None
    except Exception as error:  # pydicom raises all kinds on a damaged file
        raise InputError(f"{file.name} is truncated, damaged or not DICOM.") from error


def _frames_of_series(path: Path) -> list[_Frame]:
    wanted = str(header.SeriesInstanceUID) if path.is_file() and (header := _header(path)) else None
    series: dict[str, dict[str, tuple[Path, pydicom.Dataset]]] = {}
    for file in series_files(path):
        if (header := _header(file)) and wanted in (None, str(header.SeriesInstanceUID)):
            instance = str([header.get(keyword) for keyword in _SAME_IN_A_COPY])
            series.setdefault(str(header.SeriesInstanceUID), {}).setdefault(instance, (file, header))
    if not series:
        raise InputError("The folder holds no DICOM images.")
    if len(series) > 1:
        examples = (f"{next(iter(files.values()))[0]} ({len(files)} files)" for files in islice(series.values(), 8))
        raise InputError(f"The folder holds {len(series)} series. Name a file of one: {', '.join(examples)}.")
    frames = []
    for file, header in series.popitem()[1].values():
        if header.get("SamplesPerPixel", 1) != 1 or "MOSAIC" in str(header.get("ImageType")):
            raise InputError(f"{file.name} is a colour or mosaic image. Convert the series to NIfTI first.")
        try:
            count = int(header.get("NumberOfFrames") or 1)
            groups = header.get("PerFrameFunctionalGroupsSequence", [()])
            frames += [_frame(file, header, groups[number], number) for number in range(count)]
        except Exception as error:
            raise InputError(f"{file.name} does not say where its pixels lie, or how large they are.") from error
    return frames


def _frame(file: Path, header: pydicom.Dataset, own_groups: Any, number: int) -> _Frame:
    groups = [*own_groups, *(header.get("SharedFunctionalGroupsSequence") or [()])[0]]
    places = [group[0] for group in groups if group.VR == "SQ" and group.value and not group.is_private] + [header]

    def value(*keywords: str, default: Any = None) -> Any:
        found = (place.get(keyword) for keyword in keywords for place in places)
        return next((each for each in found if each is not None and each != ""), default)

    if (trigger := value("NominalCardiacTriggerDelayTime", "TriggerTime")) is not None:
        seconds = float(trigger) / 1000
    else:
        seconds = _clock_seconds(value("FrameAcquisitionDateTime"), value("AcquisitionTime"))
    directions = np.array(value("ImageOrientationPatient"), float).reshape(2, 3)
    repeat = float(value("TemporalPositionIndex", "TemporalPositionIdentifier", default=0))
    return _Frame(
        path=file,
        number=number,
        shape=(int(header.Rows), int(header.Columns)),
        position=np.array(value("ImagePositionPatient"), float).reshape(3),
        steps=directions * np.array(value("PixelSpacing"), float).reshape(2, 1)[::-1],
        thickness=float(value("SliceThickness", "SpacingBetweenSlices", default=1)),
        rescale=(float(value("RescaleSlope", default=1)), float(value("RescaleIntercept", default=0))),
        seconds=seconds,
        order=(repeat, seconds, float(value("InstanceNumber", default=0)), number),
    )


def _clock_seconds(date_time: str | None, time: str | None) -> float:
    try:
        if date_time:
            return DT(date_time).timestamp()
        clock = TM(time or "00")
    except ValueError:  # de-identification often garbles these, and only the time step needs them
        return 0.0
    return clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6


def _stack(frames: list[_Frame]) -> tuple[list[list[_Frame]], Grid]:
    """The frames by slice and then by time, and their grid, which is sheared if the gantry was tilted."""
    first = frames[0]
    if any(f.shape != first.shape or not np.allclose(f.steps, first.steps, atol=1e-3) for f in frames):
        raise InputError("Its slices differ in size or orientation. Is a localiser among them?")
    normal = np.cross(*first.steps)
    normal /= np.linalg.norm(normal)
    frames = sorted(frames, key=lambda frame: float(frame.position @ normal))
    starts = np.flatnonzero(np.diff([frame.position @ normal for frame in frames], prepend=-np.inf) > SAME_PLACE_MM)
    stacks = [sorted(frames[a:b], key=lambda f: f.order) for a, b in zip(starts, [*starts[1:], None], strict=True)]
    if len(counts := {len(stack) for stack in stacks}) != 1:
        raise InputError(f"Its slices have different numbers of frames, {sorted(counts)}. Are files missing?")
    places = np.array([[frame.position for frame in stack] for stack in stacks])
    step = (places[-1, 0] - places[0, 0]) / (len(places) - 1) if len(places) > 1 else normal * first.thickness
    drift = places - (places[0, 0] + np.arange(len(places))[:, None, None] * step)
    if np.linalg.norm(drift, axis=2).max() > max(SAME_PLACE_MM, UNEVEN_SHARE * float(np.linalg.norm(step))):
        gaps = np.diff(places[:, 0] @ normal) if len(places) > 1 else np.zeros(1)
        raise InputError(
            f"Its slices are not evenly spaced in a line (gaps from {gaps.min():.3f} to {gaps.max():.3f} mm), so no "
            "one voxel size is right. If no file is missing, resample it: Slicer's DICOM module can regularise it."
        )
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([*first.steps, step, places[0, 0]])
    return stacks, check_grid(Grid((len(stacks), *first.shape), matrix))


def _read_pixels(stacks: list[list[_Frame]], grid: Grid) -> np.ndarray:
    slots = [(frame, t, k) for k, stack in enumerate(stacks) for t, frame in enumerate(stack)]
    voxels = np.empty((len(stacks[0]), *grid.shape), np.float32)
    for file, group in groupby(sorted(slots, key=lambda slot: slot[0].path), key=lambda slot: slot[0].path):
        own = list(group)
        try:
            pixels, rescaled = _decode(file, {frame.rescale for frame, _, _ in own})
            pixels = pixels.reshape(len(own), *grid.shape[1:])
        except Exception as error:
            raise InputError(f"The pixels of {file.name} are truncated, or compressed in an unknown way.") from error
        for frame, t, k in own:
            slope, intercept = (1.0, 0.0) if rescaled else frame.rescale
            voxels[t, k] = pixels[frame.number] * slope + intercept
    return voxels


def _decode(file: Path, rescales: set[tuple[float, float]]) -> tuple[np.ndarray, bool]:
    """SimpleITK has the JPEG codecs that pydicom lacks, but applies the first frame's rescale to all."""
    dataset = pydicom.dcmread(file)
    if "JPEG" in dataset.file_meta.TransferSyntaxUID.name and len(rescales) == 1:
        import SimpleITK as sitk

        return sitk.GetArrayFromImage(sitk.ReadImage(str(file), imageIO="GDCMImageIO")), True
    return dataset.pixel_array, False
