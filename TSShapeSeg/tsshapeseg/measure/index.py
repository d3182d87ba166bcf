"""One segment's lesions, kept up to date as it is edited."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Grid, Region
from tsshapeseg.measure.components import boxes, components, overlaps, voxels_of
from tsshapeseg.measure.lesion import Lesion, ShapePrior, measure_lesion, nearest_voxel
from tsshapeseg.measure.marks import Mark, decode, encode
from tsshapeseg.settings import DEFAULTS, Settings

STRAY_MARK_MM = 3.0  # a mark whose voxel was erased elsewhere still names a lesion this near


@dataclass(eq=False)
class _Entry:
    mark: Mark
    region: Region
    voxels: int
    measured: Lesion | None = None


class LesionIndex:
    """Regions are 3D, in (k, j, i) order on `grid`, and may reach outside it.

    `voxels` (the scan's array) and `priors` add intensities and typicality. A lesion keeps its id while any of its
    voxels remain; when two merge, the larger one's id stays.

    >>> index = LesionIndex(Grid.of_spacing((9, 9, 9)))
    >>> index.update(Region(np.ones((2, 2, 2), bool), (1, 1, 1)))
    >>> index.count, index.load_ml
    (1, 0.008)
    """

    def __init__(
        self,
        grid: Grid,
        voxels: np.ndarray | None = None,
        *,
        settings: Settings = DEFAULTS,
        priors: ShapePrior | None = None,
    ) -> None:
        self.grid, self.voxels, self.settings, self.priors = grid, voxels, settings, priors
        self._entries: dict[int, _Entry] = {}
        self._next_id = 1

    def update(self, patch: Region) -> None:
        """Takes an edit. `patch` is all that the segment now holds in the patch's box, so do not crop it."""
        if not patch.mask.size:
            return
        around = Region(np.ones(np.add(patch.mask.shape, 2), bool), tuple(at - 1 for at in patch.origin))
        old = self._with_split_neighbours(self._touching([around]))
        merged = Region.union([patch, *(entry.region for entry in old)], 3)
        mask = merged.mask.copy()
        mask[tuple(map(slice, np.subtract(patch.origin, merged.origin), patch.end - merged.origin))] = patch.mask
        self._succeed(old, Region(mask, merged.origin))

    def reset(self, whole: Region, state: str | None = None) -> None:
        """Takes the whole segment. Ids come from `state` (after loading or undo), or else follow the overlaps."""
        if state is None:
            self._succeed(list(self._entries.values()), whole)
            return
        marks, next_id = decode(state, self.grid)
        parts = components(whole, self.settings.connectivity)
        parts = self._divided(parts, marks := self._settled(marks, parts))
        self._next_id = max(self._next_id, next_id)
        owners = {part: marks[at] for at, part in reversed(overlaps([_dot(mark.voxel) for mark in marks], parts))}
        earlier, self._entries = self._entries, {}
        for at, part in enumerate(parts):
            self._enter(part, owners.get(at), earlier)

    def state(self) -> str:
        """Ids, locations and splits, for the segment's tag `STATE_TAG`."""
        return encode([self._entries[id].mark for id in sorted(self._entries)], self._next_id, self.grid)

    @property
    def regions(self) -> dict[int, Region]:
        """By id; lesions under the smallest size are left out, here and in all that follows."""
        smallest = self.settings.min_volume_mm3 / self.grid.voxel_mm3 * (1 - 1e-6)
        return {id: entry.region for id, entry in sorted(self._entries.items()) if entry.voxels >= smallest}

    @property
    def count(self) -> int:
        return len(self.regions)

    @property
    def load_ml(self) -> float:
        return sum(self._entries[id].voxels for id in self.regions) * self.grid.voxel_mm3 / 1000

    def lesions(self, segment: str = "") -> tuple[Lesion, ...]:
        """Measures those that changed since the last call; the others are the same objects as before."""
        return tuple(self._measure(self._entries[id], segment) for id in self.regions)

    def id_at(self, point: ArrayLike) -> int | None:
        """The lesion that holds a point (i, j, k)."""
        found = self._touching([_dot(_voxel(point))])
        return found[0].mark.id if found else None

    def locate(self, id: int, location: str) -> None:
        """One of `LOCATIONS`, or any words; empty for none."""
        entry = self._entry(id)
        entry.mark = replace(entry.mark, location=" ".join(location.split()))

    def split(self, points: Sequence[ArrayLike]) -> tuple[int, ...]:
        """Parts a lesion at its necks, given a point (i, j, k) in each part. Returns the parts' ids."""
        seeds, ids = list(dict.fromkeys(map(_voxel, points))), {self.id_at(point) for point in points}
        if len(seeds) < 2 or len(ids) > 1 or (id := ids.pop()) is None:
            raise InputError("To split a lesion, give two or more different points inside it, one in each part.")
        group = self._with_split_neighbours([self._entries[id]])
        others = [entry.mark for entry in group if entry.mark.id != id]
        self._regroup(group, others + [Mark(id, seed, apart=True) for seed in seeds])
        return tuple(entry.mark.id for seed in seeds for entry in self._touching([_dot(seed)]))

    def join(self, id: int) -> None:
        """Takes back the splits between a lesion and those that it touches."""
        group = self._with_split_neighbours([self._entry(id)])
        if len(group) < 2:
            raise InputError(f"Lesion {id} has not been split from another.")
        self._regroup(group, [])

    def _regroup(self, group: list[_Entry], seeds: list[Mark]) -> None:
        self._succeed(group, Region.union([entry.region for entry in group], 3), seeds)

    def _entry(self, id: int) -> _Entry:
        if id not in self._entries:
            raise InputError(f"There is no lesion {id} in this segment.")
        return self._entries[id]

    def _measure(self, entry: _Entry, segment: str) -> Lesion:
        if entry.measured is None:
            entry.measured = measure_lesion(
                entry.region, self.grid, self.voxels, settings=self.settings, priors=self.priors, id=entry.mark.id
            )
        if (entry.measured.segment, entry.measured.location) != (segment, entry.mark.location):
            entry.measured = replace(entry.measured, segment=segment, location=entry.mark.location)
        return entry.measured

    def _touching(self, regions: Sequence[Region]) -> list[_Entry]:
        entries = list(self._entries.values())
        return [entries[at] for at in sorted({at for _, at in overlaps(regions, [each.region for each in entries])})]

    def _with_split_neighbours(self, entries: list[_Entry]) -> list[_Entry]:
        """Adds the other parts of any that were split, so that whole connected components are relabelled."""
        if not any(entry.mark.apart for entry in entries):
            return entries
        split = [entry for entry in self._entries.values() if entry.mark.apart]
        wholes = components(Region.union([entry.region for entry in split], 3), self.settings.connectivity)
        touched = {at for _, at in overlaps([entry.region for entry in entries], wholes)}
        return list(dict.fromkeys(entries + self._touching([wholes[at] for at in sorted(touched)])))

    def _succeed(self, old: list[_Entry], now: Region, seeds: list[Mark] | None = None) -> None:
        """Replaces some entries with the lesions of a region, which inherit ids and locations by overlap."""
        if seeds is None:
            kept = [(entry.mark, entry.region & now) for entry in old if entry.mark.apart]
            seeds = [replace(m, voxel=nearest_voxel(voxels_of(left), m.voxel, self.grid)) for m, left in kept if left]
        parts = self._divided(components(now, self.settings.connectivity), seeds)
        seeded = {part: seeds[at].voxel for at, part in overlaps([_dot(seed.voxel) for seed in seeds], parts)}
        shared = overlaps([entry.region for entry in old], parts)
        ids: dict[int, int] = {}
        locations: dict[int, str] = {}
        unclaimed = {entry.mark.id for entry in old}
        for was, part in sorted(shared, key=lambda pair: (-shared[pair], old[pair[0]].mark.id)):
            locations[part] = locations.get(part) or old[was].mark.location
            if part not in ids and old[was].mark.id in unclaimed:
                ids[part] = old[was].mark.id
                unclaimed.remove(ids[part])
        earlier = {entry.mark.id: self._entries.pop(entry.mark.id) for entry in old}
        for at, region in enumerate(parts):
            id = ids[at] if at in ids else self._new_id()
            voxel = seeded.get(at) or self._middle(region, earlier.get(id))
            self._enter(region, Mark(id, voxel, locations.get(at, ""), at in seeded), earlier)

    def _divided(self, parts: list[Region], marks: list[Mark]) -> list[Region]:
        seeds = sorted({mark.voxel for mark in marks if mark.apart})
        held: dict[int, list[tuple[int, ...]]] = {}
        for seed, part in overlaps([_dot(seed) for seed in seeds], parts):
            held.setdefault(part, []).append(seeds[seed])
        result = []
        for at, region in enumerate(parts):
            if len(held.get(at, ())) > 1:
                from tsshapeseg.measure.split import divide

                result += divide(region, held[at], self.grid, self.settings.connectivity)
            else:
                result.append(region)
        return result

    def _settled(self, marks: list[Mark], parts: list[Region]) -> list[Mark]:
        """The marks that lie in a part, then those that lie near one, moved into it."""
        inside = {at for at, _ in overlaps([_dot(mark.voxel) for mark in marks], parts)}
        settled, (low, high), spacing = [marks[at] for at in sorted(inside)], boxes(parts), self.grid.spacing[::-1]
        reach = max(STRAY_MARK_MM, spacing.max() * 1.01)
        for mark in (mark for at, mark in enumerate(marks) if at not in inside):
            gaps = np.linalg.norm((np.clip(mark.voxel, low, high - 1) - mark.voxel) * spacing, axis=1)
            if near := [voxels_of(parts[at]) for at in np.flatnonzero(gaps <= reach)]:
                voxel = nearest_voxel(np.vstack(near), mark.voxel, self.grid)
                if np.linalg.norm(np.subtract(voxel, mark.voxel) * spacing) <= reach:
                    settled.append(replace(mark, voxel=voxel))
        return sorted(settled, key=lambda mark: not mark.apart)

    def _enter(self, region: Region, mark: Mark | None, earlier: dict[int, _Entry]) -> None:
        mark = mark or Mark(self._new_id(), self._middle(region))
        was = earlier.get(mark.id)
        measured = was.measured if was and _same(was.region, region) else None
        self._entries[mark.id] = _Entry(mark, region, region.count, measured)

    def _new_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def _middle(self, region: Region, was: _Entry | None = None) -> tuple[int, ...]:
        if was and region.holds(was.mark.voxel):
            return was.mark.voxel
        indices = voxels_of(region)
        return nearest_voxel(indices, indices.mean(axis=0), self.grid)


def _voxel(point: ArrayLike) -> tuple[int, ...]:
    return tuple(np.floor(np.asarray(point, float)[2::-1] + 0.5).astype(int).tolist())


def _dot(voxel: tuple[int, ...]) -> Region:
    return Region(np.ones((1, 1, 1), bool), voxel)


def _same(first: Region, second: Region) -> bool:
    return first.origin == second.origin and np.array_equal(first.mask, second.mask)
