"""Opening a scan or a segmentation, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager

from tsshapeseg.errors import InputError
from tsshapeseg.files.atomic import PathName
from tsshapeseg.files.segmentation import Segmentation
from tsshapeseg.geometry import Volume


@contextmanager
def naming(what: PathName) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from error


def read_volume(path: PathName) -> Volume:
    import SimpleITK as sitk

    return Volume.from_sitk(sitk.ReadImage(str(path)))


def read_segmentations(path: PathName) -> tuple[Segmentation, ...]:
    volume = read_volume(path)
    return tuple(Segmentation.of_labels(volume.frame(t), volume.grid) for t in range(volume.frames))
