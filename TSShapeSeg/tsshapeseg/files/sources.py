"""The forms in which callers may pass a scan or a segmentation."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from tsshapeseg.errors import InputError
from tsshapeseg.files.reading import naming, read_segmentations, read_volume
from tsshapeseg.files.segmentation import Segment, Segmentation
from tsshapeseg.geometry import Grid, Region, Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

    Scan = sitk.Image | Volume | str | os.PathLike[str]
    Labels = Scan | Segmentation | Region


def as_volume(scan: "Scan") -> Volume:
    if isinstance(scan, Volume):
        return scan
    if isinstance(scan, str | os.PathLike):
        return read_volume(scan)
    if not hasattr(scan, "GetSpacing"):
        raise InputError(f"Expected a SimpleITK image, a Volume or a path, not {type(scan).__name__}.")
    return Volume.from_sitk(scan)


def as_frames(labels: "Labels", *, grid: Grid | None = None, image: Volume | None = None) -> tuple[Segmentation, ...]:
    """One segmentation a time frame, on the grid of `image` if there is one. `grid` is a `Region`'s."""
    if isinstance(labels, Region):
        if (grid := grid or (image.grid if image else None)) is None:
            raise InputError("A Region says nothing of its voxels' size: pass its grid too.")
        frames: tuple[Segmentation, ...] = (Segmentation(grid, (Segment("Lesions", labels),)),)
    elif isinstance(labels, Segmentation):
        frames = (labels,)
    elif isinstance(labels, str | os.PathLike):
        frames = read_segmentations(labels)
    else:
        volume = as_volume(labels)
        with naming("The label image"):
            frames = tuple(Segmentation.of_labels(volume.frame(t), volume.grid) for t in range(volume.frames))
    if image is None:
        return frames
    if len(frames) > 1 and len(frames) != image.frames:
        raise InputError(f"{name_of(labels)} has {len(frames)} time frames, but the image has {image.frames}.")
    return tuple(frame.on(image.grid, name_of(labels)) for frame in frames)


def as_segmentation(
    labels: "Labels", *, grid: Grid | None = None, image: Volume | None = None, frame: int | None = None
) -> Segmentation:
    frames = as_frames(labels, grid=grid, image=image)
    count = max(len(frames), image.frames if image else 1)
    if (frame is None and count > 1) or not 0 <= (frame or 0) < count:
        raise InputError(f"The scan has {count} time frames: choose a frame from 0 to {count - 1}.")
    return _distinctly_named(frames[(frame or 0) % len(frames)])


def name_of(labels: object, otherwise: str = "The mask") -> str:
    return os.fspath(labels) if isinstance(labels, str | os.PathLike) else otherwise


def _distinctly_named(segmentation: Segmentation) -> Segmentation:
    """Slicer lets segments share a name; tables cannot."""
    segments: dict[str, Segment] = {}
    for segment in segmentation.segments:
        name, copy = segment.name, 1
        while name in segments:
            name = f"{segment.name} ({(copy := copy + 1)})"
        segments[name] = replace(segment, name=name)
    return replace(segmentation, segments=tuple(segments.values()))
