"""A batch's record of what it wrote in a folder: how it resumes, and tells its own files from other people's."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from itertools import count
from pathlib import Path
from shutil import rmtree
from typing import Any

from tsshapeseg.errors import InputError
from tsshapeseg.files.atomic import STAGING_PREFIX, atomic_files, refuse_existing
from tsshapeseg.files.digest import file_digest

# The dot sorts first, so the record lands before the files that it lists: a kill leaves none unaccounted for.
RECORD = ".batch.json"
FORMAT = 1


@dataclass(frozen=True)
class Record:
    """`inputs` is a digest of all that the files depend on, and `files` has each file's own."""

    inputs: str = ""
    files: dict[str, str] = field(default_factory=dict)
    row: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Record":
        """A missing or damaged record vouches for nothing."""
        try:
            stored = json.loads((folder / RECORD).read_bytes())
            if stored["format"] <= FORMAT:
                record = cls(stored["inputs"], stored["files"], stored["row"])
                return record if record.checksum == stored["checksum"] else cls()
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return cls()
        raise InputError(f"{folder} was written by a newer TSShapeSeg. Update, or choose another output folder.")

    @property
    def checksum(self) -> str:
        return sha256(json.dumps(asdict(self)).encode()).hexdigest()

    def to_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT, **asdict(self), "checksum": self.checksum}).encode()

    def is_intact(self, folder: Path) -> bool:
        present = {path.name: path for path in folder.iterdir() if path.is_file()}
        return all(name in present and file_digest(present[name]) == digest for name, digest in self.files.items())


def publish(folder: Path, files: Mapping[str, bytes], inputs: str, row: dict[str, Any], overwrite: bool) -> list[Path]:
    """Replaces the batch's own files. Those that somebody has changed since move to a subfolder, and are returned."""
    old, new = (
        Record.read(folder),
        Record(inputs, {name: sha256(data).hexdigest() for name, data in files.items()}, row),
    )
    with atomic_files(folder) as staging:
        for leftover in set(folder.glob(f"{STAGING_PREFIX}*")) - {staging}:
            rmtree(leftover, ignore_errors=True)
        present = [path for path in folder.iterdir() if path.name in old.files | new.files and path.is_file()]
        changed = [
            path
            for path in present
            if not overwrite and file_digest(path) not in (old.files.get(path.name), new.files.get(path.name))
        ]
        refuse_existing(path for path in changed if path.name not in old.files)
        for name, data in {RECORD: new.to_bytes(), **files}.items():
            (staging / name).write_bytes(data)
        aside = next(path for path in (folder / f"changed-{number}" for number in count(1)) if not path.exists())
        for path in present:
            if path in changed:
                aside.mkdir(exist_ok=True)
                path.rename(aside / path.name)
            else:
                path.unlink()
    return [aside / path.name for path in changed]
