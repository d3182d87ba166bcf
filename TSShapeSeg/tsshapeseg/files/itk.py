"""NRRD and MetaImage, through SimpleITK."""

import re
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.files.limits import check_grid, check_size
from tsshapeseg.geometry import Grid, Volume

READERS = {".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO", ".mha": "MetaImageIO", ".mhd": "MetaImageIO"}
_MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "µm": 0.001, "microns": 0.001, "in": 25.4}
_SECONDS = {"s": 1.0, "ms": 0.001}


class Layers(NamedTuple):
    """A volume for each of a voxel's values, and the header's keys."""

    volumes: list[Volume]
    keys: dict[str, str]


def read_layers(path: Path) -> Layers:
    import SimpleITK as sitk

    reader, image_io = sitk.ImageFileReader(), READERS[path.suffix.lower()]
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_size([*reader.GetSize(), reader.GetNumberOfComponents()])
        image = reader.Execute()
    except RuntimeError as error:
        detail = str(error).strip().splitlines()[-1]
        raise InputError(f"It is truncated, damaged, or not what its name says ({detail})") from error
    keys = {
        key: image.GetMetaData(key).encode(errors="surrogateescape").decode(errors="replace")
        for key in filter(str.isascii, image.GetMetaDataKeys())
    }
    count = image.GetNumberOfComponentsPerPixel()
    scale, seconds = _nrrd_units(path) if image_io == "NrrdImageIO" else (1.0, 1.0)
    volumes = []
    for part in [sitk.VectorIndexSelectionCast(image, at) for at in range(count)] if count > 1 else [image]:
        volume = Volume.from_sitk(part)
        grid = Grid(volume.grid.shape, np.diag([scale, scale, scale, 1]) @ volume.grid.ijk_to_lps)
        check_grid(grid)
        voxels = volume.voxels if volume.frames > 1 else volume.frame(0)
        volumes.append(Volume(voxels, grid, volume.frame_seconds * seconds))
    return Layers(volumes, keys)


def as_one_volume(layers: Layers) -> Volume:
    """Slicer saves a volume sequence with its frames as the values of a voxel."""
    first, *others = layers.volumes
    if not others:
        return first
    times = next((value for key, value in layers.keys.items() if re.fullmatch(r"axis \d index values", key)), None)
    if times is None:
        raise InputError(f"It has {len(others) + 1} values a voxel (colour, vector or layers). Convert it to scalar.")
    steps = np.diff([float(time) for time in re.findall(r"\d+\.?\d*", times)])
    seconds = float(np.median(steps)) if steps.size and (steps > 0).all() else 1.0
    return Volume(np.stack([volume.voxels for volume in layers.volumes]), first.grid, seconds * first.frame_seconds)


def _nrrd_units(path: Path) -> tuple[float, float]:
    """In millimetres and in seconds. SimpleITK reads neither."""
    with path.open("rb") as stream:
        lines = [line for line in takewhile(bytes.strip, islice(stream, 100)) if re.match(b"(space )?units:", line)]
    units = set(re.findall(r'"([^"]*)"', b"".join(lines).decode(errors="replace")))
    lengths, times = ({table[unit] for unit in units & table.keys()} or {1.0} for table in (_MILLIMETRES, _SECONDS))
    if len(lengths) > 1:
        raise InputError("Its axes have different units of length.")
    return lengths.pop(), times.pop()
