"""A preset: everything learned about one kind of lesion."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.network import SHAPES, Weights
from tsshapeseg.evidence.texture import TextureSvm
from tsshapeseg.files.atomic import write_bytes
from tsshapeseg.priors import ShapePriors
from tsshapeseg.settings import PRESETS

FORMAT = 1
LARGEST_BYTES = 64 << 20
SHIPPED = Path(__file__).parent


@dataclass(frozen=True, eq=False)
class Preset:
    """`kind` is the place in `PRESETS` of the shipped preset whose conventions the network follows."""

    name: str
    kind: int
    network: Weights
    priors: ShapePriors
    region_svm: TextureSvm
    boundary_svm: TextureSvm

    def __post_init__(self) -> None:
        # Rounded as the file will be, so that a preset gives the same voxels before and after it is saved.
        rounded = {name: self.network[name].astype(np.float16).astype(np.float32) for name in SHAPES}
        object.__setattr__(self, "network", rounded)

    def _arrays(self) -> dict[str, np.ndarray]:
        parts = {
            "network": {name: value.astype(np.float16) for name, value in self.network.items()},
            "priors": self.priors.to_arrays(),
            "region_svm": self.region_svm.to_arrays(),
            "boundary_svm": self.boundary_svm.to_arrays(),
        }
        arrays = {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}
        return {"format": np.array(FORMAT), "name": np.array(self.name), "kind": np.array(self.kind), **arrays}

    @cached_property
    def digest(self) -> str:
        """Identifies the contents, in click logs and reports."""
        digest = hashlib.sha256()
        for name, value in sorted(self._arrays().items()):
            digest.update(name.encode() + np.asarray(value).tobytes())
        return digest.hexdigest()[:12]

    def save(self, path: str | PathLike[str], *, overwrite: bool = True) -> None:
        """The file is written whole or not at all."""
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **self._arrays())  # type: ignore[arg-type]
        write_bytes(path, buffer.getvalue(), overwrite=overwrite)


def load_preset(preset: "str | PathLike[str] | Preset") -> Preset:
    """A shipped preset by name, or a file."""
    if isinstance(preset, Preset):
        return preset
    path = SHIPPED / f"{preset}.npz" if preset in PRESETS else Path(preset)
    if not path.is_file():
        raise InputError(f"There is no preset {str(preset)!r}. Name one of {', '.join(PRESETS)}, or a trained file.")
    status = path.stat()
    return _read(path.resolve(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _read(path: Path, *_version: int) -> Preset:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > LARGEST_BYTES:
                raise InputError(f"it is larger than {LARGEST_BYTES >> 20} MB")
            return _preset(arrays)
    except InputError as error:
        raise InputError(f"The preset {path} cannot be used: {str(error).rstrip('.')}.") from error
    except (OSError, EOFError, KeyError, ValueError, TypeError, RuntimeError, MemoryError, *_ARCHIVE_ERRORS) as error:
        raise InputError(f"The preset {path} is damaged, or is not a preset ({error}).") from error


_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, TokenError)


def _preset(arrays: Mapping[str, np.ndarray]) -> Preset:
    def part(name: str) -> dict[str, np.ndarray]:
        return {key.removeprefix(f"{name}/"): arrays[key] for key in arrays if key.startswith(f"{name}/")}

    if (version := int(arrays["format"])) > FORMAT:
        raise InputError(f"it has format {version}, from a newer TSShapeSeg. Update TSShapeSeg")
    network, kind = part("network"), int(arrays["kind"])
    if any(network[name].shape != shape or not np.isfinite(network[name]).all() for name, shape in SHAPES.items()):
        raise ValueError("its network is misshapen")
    if not 0 <= kind < len(PRESETS):
        raise ValueError("its kind is unknown")
    region_svm, boundary_svm = (TextureSvm.from_arrays(part(name)) for name in ("region_svm", "boundary_svm"))
    return Preset(str(arrays["name"]), kind, network, ShapePriors.from_arrays(part("priors")), region_svm, boundary_svm)
