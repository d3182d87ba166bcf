"""A batch's list of cases."""

import re
import unicodedata
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from tsshapeseg.errors import InputError
from tsshapeseg.files.atomic import PathName
from tsshapeseg.files.limits import MAX_CASES, read_text
from tsshapeseg.files.reading import naming
from tsshapeseg.files.tables import Row, read_rows

FILE_COLUMNS = ("image", "points", "mask", "reference", "earlier_mask", "earlier_image")
NAME_COLUMNS = ("case", "case_id", "id")
COHORT_TABLE = "cohort.csv"
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|cohort\.csv|changed-\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """`earlier` names the case of the earlier visit, if that is in the same list."""

    name: str = ""
    image: Path | None = None
    points: Path | None = None
    mask: Path | None = None
    reference: Path | None = None
    earlier_mask: Path | None = None
    earlier_image: Path | None = None
    earlier: str = ""
    preset: str = ""
    contrasts: tuple[Path, ...] = ()

    @property
    def files(self) -> list[Path]:
        return [*filter(None, (getattr(self, column) for column in FILE_COLUMNS)), *self.contrasts]

    @property
    def folder(self) -> str:
        """The name, made fit for any file system."""
        short = unicodedata.normalize("NFC", self.name).encode()[:200].decode(errors="ignore")
        safe = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$', "_", short)
        return "_" * bool(_RESERVED.fullmatch(safe)) + safe


def read_cases(path: PathName) -> list[Case]:
    """Paths are relative to the list. A case with no name is called after its row: case-1, case-2 and so on."""
    with naming(path):
        optional = (*NAME_COLUMNS, "earlier", "preset", "contrasts", *FILE_COLUMNS)
        rows = read_rows(read_text(Path(path)), [("image", "points"), ("mask",)], optional, MAX_CASES)
        if not rows:
            raise InputError("It lists no cases.")
        cases = [_case(row, at + 1, Path(path).absolute().parent) for at, row in enumerate(rows)]
        earlier = {case.name: case.earlier for case in cases}
        lines: dict[str, int] = {}
        for case, row in zip(cases, rows, strict=True):
            if lines.setdefault(case.folder.casefold(), row.line) != row.line:
                first = lines[case.folder.casefold()]
                raise InputError(f"The cases on lines {first} and {row.line} would share the folder {case.folder}.")
            if case.earlier and (case.earlier == case.name or case.earlier not in earlier):
                raise InputError(f"Line {row.line}: earlier must name another case of the list, not {case.earlier!r}.")
            if case.earlier and (case.earlier_mask or case.earlier_image):
                raise InputError(f"Line {row.line} gives its earlier visit twice: as a case, and as files.")
        try:
            TopologicalSorter({name: [before] for name, before in earlier.items()}).prepare()
        except CycleError as error:
            raise InputError(f"The earlier visits form a circle: {', '.join(error.args[1])}.") from error
        return cases


def _case(row: Row, number: int, base: Path) -> Case:
    def locate(text: str) -> Path:
        if "\0" in text:
            raise InputError(f"Line {row.line} holds a NUL character.")
        path = Path(text.strip('"').replace("\\", "/"))
        return path.expanduser() if path.parts[:1] == ("~",) else base / path

    files = {column: locate(row[column]) for column in FILE_COLUMNS if row[column]}
    preset = str(locate(row["preset"])) if row["preset"].lower().endswith(".npz") else row["preset"].lower()
    name = next(filter(None, (row[column] for column in NAME_COLUMNS)), f"case-{number}")
    contrasts = tuple(locate(part.strip()) for part in row["contrasts"].split("|") if part.strip())
    return Case(name, **files, earlier=row["earlier"], preset=preset, contrasts=contrasts)
