"""The click log: a JSON list in a segment's tag, so that it follows undo and is saved with the voxels.

The first entry gives the version. A "setup" entry holds for the steps after it. Each step names an `Editor` verb and
its arguments, and holds the voxels that it added and removed.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tsshapeseg import __version__
from tsshapeseg.errors import InputError
from tsshapeseg.evidence.texture import TextureSvm
from tsshapeseg.geometry import Region, Volume
from tsshapeseg.presets import Preset
from tsshapeseg.settings import DEFAULTS, Settings

LOG_TAG = "TSShapeSeg.Clicks"
VERSION = 1
HEAD = f'[{{"version":{VERSION}}}'
FINGERPRINT_SAMPLES = 24  # along each axis


@dataclass(frozen=True, eq=False)
class Setup:
    """All that a result depends on, besides the clicks and the masking."""

    volume: Volume
    preset: Preset
    settings: Settings = DEFAULTS
    contrasts: tuple[Volume, ...] = ()
    texture: TextureSvm | None = None
    seed: int = 0

    @cached_property
    def scan(self) -> dict[str, Any]:
        grid = self.volume.grid
        return {"shape": grid.shape, "ijk_to_lps": grid.ijk_to_lps.tolist(), "fingerprint": fingerprint(self.volume)}

    @cached_property
    def entry(self) -> dict[str, Any]:
        return {
            "do": "setup",
            "tsshapeseg": __version__,
            "scan": self.scan,
            "contrasts": [fingerprint(contrast) for contrast in self.contrasts],
            "preset": self.preset.name,
            "preset_hash": self.preset.digest,
            "settings": self.settings.as_dict(),
            "texture": self.texture and texture_hash(self.texture),
            "seed": self.seed,
        }


def fingerprint(volume: Volume) -> list[float]:
    """Tells scans apart from a few of their voxels. Unlike a hash, it survives another reader's rounding."""
    sample = volume.voxels[tuple(slice(None, None, -(-size // FINGERPRINT_SAMPLES)) for size in volume.grid.shape)]
    values = np.abs(np.nan_to_num(sample.astype(float).ravel(), posinf=0, neginf=0))
    return [float(f"{values @ (np.arange(len(values)) % period):.8g}") for period in (2, 7, 101)]


def appended(log: str, *entries: Mapping[str, Any]) -> str:
    """Does not parse the log, which a day's reading makes long."""
    if log and not (log.startswith(HEAD) and log.endswith("]")):
        raise InputError(
            "This segment's click log is damaged, or from a newer TSShapeSeg. Update it, or draw in a new segment."
        )
    text = json.dumps(entries, separators=(",", ":")).replace("|", "\\u007c")  # Slicer separates tags with this
    return f"{log[:-1] or HEAD},{text[1:]}"


def entries(log: str) -> list[dict[str, Any]]:
    head, *rest = json.loads(log)
    if head["version"] != VERSION:
        raise InputError(f"Its click log has format {head['version']}, and this version reads {VERSION}. Update.")
    return rest


def packed(region: Region) -> list[Any]:
    """The first corner and the shape, in (k, j, i) order, and the mask's bits, deflated, in base 64."""
    if not region:
        return []
    bits = base64.b64encode(zlib.compress(np.packbits(region.mask).tobytes())).decode()
    return [[int(at) for at in region.origin], region.mask.shape, bits]


def unpacked(value: list[Any], scan_shape: tuple[int, ...]) -> Region:
    if not value:
        return Region.empty(3)
    origin, shape, bits = value
    if min(*origin, *shape) < 0 or (np.add(origin, shape) > scan_shape).any():
        raise ValueError("a region lies outside the scan")
    size = int(np.prod(shape))
    data = zlib.decompressobj().decompress(base64.b64decode(bits), size // 8 + 1)
    return Region(np.unpackbits(np.frombuffer(data, np.uint8))[:size].reshape(shape).astype(bool), tuple(origin))


def texture_text(texture: TextureSvm) -> str:
    """An SVM as text, for logs and scenes. Its header holds its version."""
    return json.dumps(
        {
            name: [array.shape, base64.b64encode(array.astype("<f8" if name == "header" else "<f4").tobytes()).decode()]
            for name, array in texture.to_arrays().items()
        }
    )


def texture_from(text: str) -> TextureSvm:
    try:
        arrays = {
            name: np.frombuffer(base64.b64decode(data), "<f8" if name == "header" else "<f4").reshape(shape)
            for name, (shape, data) in json.loads(text).items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError("The saved texture model is damaged. Learn the texture again.") from error
    return TextureSvm.from_arrays(arrays)


def texture_hash(texture: TextureSvm) -> str:
    return hashlib.sha256(texture_text(texture).encode()).hexdigest()[:12]
