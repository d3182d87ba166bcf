"""Digests of contents, to tell whether a file has changed."""

import hashlib
from pathlib import Path

from tsshapeseg.files.itk import read_layers
from tsshapeseg.files.reading import is_dicom, naming


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def input_digest(path: Path) -> str:
    """Of all that reading a path would read: a whole DICOM series, or a detached header and its voxels."""
    with naming(path):
        if is_dicom(path):
            from tsshapeseg.files.dicom import series_files

            return hashlib.sha256("".join(map(file_digest, series_files(path))).encode()).hexdigest()
        digest = hashlib.sha256(file_digest(path).encode())
        if path.suffix.lower() in (".nhdr", ".mhd"):
            for volume in read_layers(path).volumes:
                digest.update(volume.voxels.tobytes())
        return digest.hexdigest()
