"""NIfTI-1 and NIfTI-2.

Not through SimpleITK, which drops a sform's shear, zeroes NaN and can open a neighbouring file in place of the named
one; nor through nibabel, which Slicer does not have.
"""

import gzip
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.files.limits import check_grid, check_size
from tsshapeseg.geometry import Grid, Volume

FLIP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MILLIMETRES = {1: 1000.0, 3: 0.001}
_SECONDS = {16: 1e-3, 24: 1e-6}
_CHUNK_BYTES = 1 << 20
# Each field's type and offset in NIfTI-1, then in NIfTI-2.
_FIELDS = {
    "size": (("i4", 0), ("i4", 0)),
    "magic": (("S3", 344), ("S3", 4)),
    "dim": (("8i2", 40), ("8i8", 16)),
    "datatype": (("i2", 70), ("i2", 12)),
    "bitpix": (("i2", 72), ("i2", 14)),
    "pixdim": (("8f4", 76), ("8f8", 104)),
    "offset": (("f4", 108), ("i8", 168)),
    "scaling": (("2f4", 112), ("2f8", 176)),
    "units": (("u1", 123), ("i4", 500)),
    "qform_code": (("i2", 252), ("i4", 344)),
    "sform_code": (("i2", 254), ("i4", 348)),
    "quaternion": (("3f4", 256), ("3f8", 352)),
    "qoffset": (("3f4", 268), ("3f8", 376)),
    "sform": (("(3,4)f4", 280), ("(3,4)f8", 400)),
}
_HEADERS = {
    size.to_bytes(4, order): np.dtype(
        {
            "names": list(_FIELDS),
            "formats": [places[version][0] for places in _FIELDS.values()],
            "offsets": [places[version][1] for places in _FIELDS.values()],
            "itemsize": size,
        }
    ).newbyteorder(order)
    for version, size in enumerate((348, 540))
    for order in ("little", "big")
}


def read_nifti(path: Path) -> Volume:
    try:
        with _open(path) as stream:
            start = stream.read(4)
            if start not in _HEADERS:
                raise InputError("It is not a NIfTI file.")
            layout = _HEADERS[start]
            if len(raw := start + stream.read(layout.itemsize - 4)) < layout.itemsize:
                raise EOFError
            header = np.frombuffer(raw, layout)[0]
            if header["magic"] not in (b"n+1", b"n+2"):
                raise InputError("It is Analyze, or half of a .hdr and .img pair. Convert it to a single .nii file.")
            voxels = _read_voxels(stream, header)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError("It is truncated or damaged. Copy or export it again.") from error
    slope, intercept = header["scaling"].tolist()
    if np.isfinite(slope) and slope != 0 and (slope, intercept := np.nan_to_num(intercept)) != (1, 0):
        voxels = voxels.astype(np.result_type(voxels, np.float32), copy=False)
        voxels *= slope
        voxels += intercept
    seconds = float(header["pixdim"][4]) * _SECONDS.get(int(header["units"]) & 56, 1.0)
    grid = check_grid(Grid(voxels.shape[-3:], _ijk_to_lps(header)))
    return Volume(voxels, grid, seconds if 0 < seconds < np.inf else 1.0)


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _read_voxels(stream: BufferedIOBase, header: np.void) -> np.ndarray:
    rank, *sizes = header["dim"].tolist()
    if not 1 <= rank <= 7 or not 0 <= header["offset"] < 2**31:
        raise InputError("Its header is damaged.")
    sizes = (sizes[:rank] + [1] * 7)[:7]
    check_size(sizes[: max(rank, 3)])
    if max(sizes[4:]) > 1 or header["datatype"] not in _TYPES:
        raise InputError("It has colour, vector or complex voxels. Convert it to one real number a voxel.")
    stored = np.dtype(_TYPES[header["datatype"]]).newbyteorder(header.dtype["size"].byteorder)
    voxels = np.empty(sizes[3 if sizes[3] > 1 else 2 :: -1], stored.newbyteorder("="))
    stream.seek(max(int(header["offset"]), header.dtype.itemsize + 4))
    flat = voxels.reshape(-1).view(np.uint8)
    for at in range(0, flat.size, _CHUNK_BYTES):
        if stream.readinto((chunk := flat[at : at + _CHUNK_BYTES]).data) < chunk.size:
            raise EOFError
    stream.read(1)  # reaching the end verifies gzip's checksum
    return voxels if stored.isnative else voxels.byteswap(inplace=True)


def _ijk_to_lps(header: np.void) -> np.ndarray:
    """The sform if there is one, else the qform, else the spacing alone."""
    matrix, spacing = np.eye(4), np.abs(header["pixdim"][1:4]).astype(float)
    spacing[(np.arange(3) >= header["dim"][0]) & (spacing == 0)] = 1
    if header["sform_code"] > 0:
        matrix[:3] = header["sform"]
    elif header["qform_code"] > 0:
        axis = header["quaternion"].astype(float)
        rest = 1 - axis @ axis
        real, cross = np.sqrt(rest) if rest > 1e-7 else 0.0, np.cross(np.eye(3), axis)
        rotation = np.eye(3) + 2 * (real * cross + cross @ cross) / (real**2 + axis @ axis)
        matrix[:3, :3] = rotation * spacing * (1, 1, -1 if header["pixdim"][0] < 0 else 1)
        matrix[:3, 3] = header["qoffset"]
    else:
        matrix = FLIP_RAS_LPS @ np.diag([*spacing, 1])
    matrix[:3] *= _MILLIMETRES.get(int(header["units"]) & 7, 1.0)
    return FLIP_RAS_LPS @ matrix


def nifti_bytes(volume: Volume) -> bytes:
    """A .nii.gz that is the same for the same volume. A sheared grid has no qform, which could not hold it."""
    voxels = np.ascontiguousarray(volume.voxels, volume.voxels.dtype.newbyteorder("<"))
    if max(voxels.shape) >= 2**15:
        raise InputError(f"NIfTI cannot hold more than {2**15 - 1:,} voxels along an axis.")
    header = np.zeros((), _HEADERS[(348).to_bytes(4, "little")])
    matrix = (FLIP_RAS_LPS @ volume.grid.ijk_to_lps)[:3]
    handedness = np.sign(np.linalg.det(matrix[:, :3]))
    rotation = matrix[:, :3] / volume.grid.spacing * (1, 1, handedness)
    values = {
        "size": 348,
        "magic": b"n+1",
        "dim": (voxels.ndim, *voxels.shape[::-1], *[1] * (7 - voxels.ndim)),
        "datatype": {name: code for code, name in _TYPES.items()}[voxels.dtype.str[1:].replace("b", "u")],
        "bitpix": 8 * voxels.itemsize,
        "pixdim": (handedness, *volume.grid.spacing, volume.frame_seconds, 1, 1, 1),
        "offset": 352,
        "scaling": (1, 0),
        "units": 2 | 8,
        "qform_code": np.allclose(rotation.T @ rotation, np.eye(3), atol=1e-4),
        "sform_code": 1,
        "quaternion": _quaternion(rotation),
        "qoffset": matrix[:, 3],
        "sform": matrix,
    }
    for name, value in values.items():
        header[name] = value
    return gzipped(header.tobytes() + bytes(4), voxels)


def gzipped(prefix: bytes, voxels: np.ndarray) -> bytes:
    """With no time stamp. Masks are runs of equal bytes, which zlib's run-length mode packs quickly."""
    packer = zlib.compressobj(wbits=31, strategy=zlib.Z_RLE)
    return packer.compress(prefix) + packer.compress(voxels.reshape(-1).view(np.uint8).data) + packer.flush()


def _quaternion(rotation: np.ndarray) -> np.ndarray:
    """The vector part, with the real part not negative (Bar-Itzhack, 2000)."""
    spin, trace = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]], np.trace(rotation)
    form = np.block([[rotation + rotation.T - trace * np.eye(3), spin[:, None]], [spin, trace]])
    quaternion = np.linalg.eigh(form)[1][:, -1]
    return quaternion[:3] * np.copysign(1, quaternion[3])
