"""Whole-or-nothing writing: a file appears complete, or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from tsshapeseg.errors import InputError

PathName = str | os.PathLike[str]
STAGING_PREFIX = ".partial-"


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists already. Choose another name, or pass --overwrite.")


@contextmanager
def atomic_files(folder: PathName, *, overwrite: bool = True) -> Iterator[Path]:
    """Yields an empty folder. The files written there move into `folder` only once all of them are complete."""
    folder, staging = Path(folder), None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(mkdtemp(prefix=STAGING_PREFIX, dir=folder))
        yield staging
        written = sorted(staging.iterdir())
        if not overwrite:
            refuse_existing(folder / path.name for path in written)
        for path in written:
            if (folder / path.name).is_dir():
                raise InputError(f"{folder / path.name} is a folder, so no file can be written under that name.")
            with path.open("rb+") as stream:
                os.fsync(stream.fileno())
        for path in written:
            path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    finally:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def atomic_path(path: PathName, *, overwrite: bool = True) -> Iterator[Path]:
    """Yields a temporary path with the same name, which becomes `path` if the block succeeds."""
    with atomic_files(Path(path).parent, overwrite=overwrite) as staging:
        yield staging / Path(path).name


def write_bytes(path: PathName, data: bytes, *, overwrite: bool = True) -> None:
    with atomic_path(path, overwrite=overwrite) as temporary:
        temporary.write_bytes(data)


def write_text(path: PathName, text: str, *, overwrite: bool = True) -> None:
    write_bytes(path, text.encode(), overwrite=overwrite)
