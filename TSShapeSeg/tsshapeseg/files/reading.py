"""Opening a scan or a segmentation, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.files.atomic import PathName
from tsshapeseg.files.itk import READERS, as_one_volume, read_layers
from tsshapeseg.files.nifti import read_nifti
from tsshapeseg.files.segmentation import Segmentation
from tsshapeseg.files.slicer_nrrd import has_segments, segmentation_of
from tsshapeseg.geometry import Volume


@contextmanager
def naming(what: PathName) -> Iterator[None]:
    """Whatever goes wrong with a file becomes an `InputError` that starts with its name."""
    try:
        with np.errstate(all="ignore"):  # a damaged header's NaN is refused by Grid
            yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from error
    except OSError as error:
        raise InputError(f"{what}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise InputError(f"{what}: It does not fit in this computer's memory.") from error


def is_dicom(path: Path) -> bool:
    if path.is_dir():
        return True
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def read_volume(path: PathName) -> Volume:
    """NIfTI, NRRD, MetaImage, a folder with one DICOM series, or any one file of a DICOM series."""
    with naming(path):
        return _read_volume(Path(path))


def read_segmentations(path: PathName) -> tuple[Segmentation, ...]:
    """One for each time frame of a .seg.nrrd or a label image."""
    with naming(path):
        path = Path(path)
        if path.suffix.lower() in READERS and path.is_file():
            layers = read_layers(path)
            if has_segments(layers):
                return (segmentation_of(layers),)
            volume = as_one_volume(layers)
        else:
            volume = _read_volume(path)
        return tuple(Segmentation.of_labels(volume.frame(t), volume.grid) for t in range(volume.frames))


def _read_volume(path: Path) -> Volume:
    if is_dicom(path):
        from tsshapeseg.files.dicom import read_dicom

        return read_dicom(path)
    if path.name.lower().endswith((".nii", ".nii.gz")):
        return read_nifti(path)
    if path.suffix.lower() in READERS:
        return as_one_volume(read_layers(path))
    raise InputError("It is not NIfTI (.nii, .nii.gz), NRRD (.nrrd, .nhdr), MetaImage (.mha, .mhd) or DICOM.")
