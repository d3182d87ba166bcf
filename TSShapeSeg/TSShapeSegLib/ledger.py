"""The lesions of each segment of one segmentation node, counted again only where they have changed."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Region
from tsshapeseg.geometry.region import Box, corner_of
from tsshapeseg.measure import STATE_TAG, LesionIndex, LesionTable
from tsshapeseg.measure.table import STATED
from tsshapeseg.settings import DEFAULTS, Settings
from TSShapeSegLib.segments import Segments


def lesions_text(count: int, load_ml: float) -> str:
    return f"{count:,} lesion{'s' * (count != 1)}, {load_ml:,.3f} mL"


class Ledger:
    """Its indices are those of the segmentation's geometry."""

    def __init__(self, segments: Segments) -> None:
        self.segments, self.settings, self.grid = segments, DEFAULTS, segments.grid((1, 1, 1))
        self._indexes: dict[str, LesionIndex] = {}
        self._seen: dict[str, tuple[Hashable, str]] = {}

    def use(self, settings: Settings) -> None:
        if any(getattr(settings, name) != getattr(self.settings, name) for name in STATED):
            self._indexes.clear()
        self.settings = settings

    def index(self, id: str) -> LesionIndex:
        """Up to date. Another effect leaves the segment's tag alone, while undo brings back an earlier one."""
        if not self._is_fresh(id):
            state, index = self.segments.tag(id, STATE_TAG), self._indexes.get(id)
            restored = index is None or state != self._seen[id][1]
            index = index or LesionIndex(self.grid, settings=self.settings)
            index.reset(self.segments.layer(id), state if restored else None)
            self._indexes[id] = index
            self.store(id)
        return self._indexes[id]

    def update(self) -> None:
        self._indexes = {id: self.index(id) for id in self.segments.ids}

    def table(self) -> LesionTable:
        """Of every segment, by id, without intensities."""
        self.update()
        lesions = tuple(each for id, index in self._indexes.items() for each in index.lesions(id))
        return LesionTable(lesions, self.grid, self.settings, tuple(self._indexes))

    def store(self, id: str) -> None:
        """Keeps ids, locations and splits with the segment."""
        state = self._indexes[id].state()
        self.segments.set_tags(id, {STATE_TAG: state})
        self._seen[id] = self.segments.stamp(id), state

    @contextmanager
    def editing(self, id: str, box: Box) -> Iterator[None]:
        """Round an edit that changes no segment outside a box."""
        with suppress(InputError):  # a damaged tag stops the count, which says so, but not the drawing
            self.index(id)
        fresh = [each for each in self.segments.ids if self._is_fresh(each)]
        before = {each: self.segments.read(each, box) for each in fresh}
        yield
        for each in fresh:
            if ((now := self.segments.read(each, box)) != before[each]).any():
                self._indexes[each].update(Region(now, corner_of(box)))
            self.store(each)

    def _is_fresh(self, id: str) -> bool:
        return id in self._indexes and self._seen[id] == (self.segments.stamp(id), self.segments.tag(id, STATE_TAG))
