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
_MILLIMETRES = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "µm": 0.001, "microns": 0.001}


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
    keys = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys() if key.isascii()}
    count = image.GetNumberOfComponentsPerPixel()
    scale = _nrrd_unit_mm(path) if image_io == "NrrdImageIO" else 1.0
    volumes = []
    for part in [sitk.VectorIndexSelectionCast(image, at) for at in range(count)] if count > 1 else [image]:
        volume = Volume.from_sitk(part)
        grid = Grid(volume.grid.shape, np.diag([scale, scale, scale, 1]) @ volume.grid.ijk_to_lps)
        check_grid(grid)
        volumes.append(Volume(volume.voxels if volume.frames > 1 else volume.frame(0), grid, volume.frame_seconds))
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
    return Volume(np.stack([volume.voxels for volume in layers.volumes]), first.grid, seconds)


def _nrrd_unit_mm(path: Path) -> float:
    """SimpleITK takes every length for millimetres."""
    with path.open("rb") as stream:
        lines = takewhile(bytes.strip, islice(stream, 100))
        line = next((line for line in lines if line.startswith((b"space units:", b"units:"))), b"")
    units = [unit for unit in re.findall(r'"([^"]*)"', line.decode(errors="replace")) if unit][:3] or [""]
    if len(set(units)) > 1 or units[0] not in _MILLIMETRES:
        raise InputError(f"Its unit of length, {' '.join(units)}, is none of mm, cm, m and um.")
    return _MILLIMETRES[units[0]]
