"""Runs from each drawn section to the lesion's ends, and fills the slices between two drawn ones from both."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy import ndimage

from tsshapeseg.errors import InputError, Progress
from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.region import corner_of, pieces
from tsshapeseg.propagate.distance import between, radius_mm
from tsshapeseg.propagate.leaks import is_blank, leak
from tsshapeseg.propagate.result import Propagation
from tsshapeseg.propagate.steps import Stepper

BESIDE_PIXELS = 3
BRIDGED_RADII = 2.0
SMALLEST_BRANCH = 12  # pixels
BRANCH_GENERATIONS = 2


@dataclass(eq=False)
class _Run:
    """`sections[0]` is the start, on slice `index`; the others follow in `direction`."""

    index: int
    direction: int
    sections: list[Region]
    doubts: list[float]
    warning: str = ""

    def at(self, index: int) -> Region:
        steps = (index - self.index) * self.direction
        return self.sections[steps] if 0 <= steps < len(self.sections) else Region.empty(2)

    def added(self) -> Iterator[tuple[int, Region, float]]:
        for steps in range(1, len(self.sections)):
            yield self.index + steps * self.direction, self.sections[steps], self.doubts[steps]


def _grown(section: Region, pixels: int) -> Region:
    mask = ndimage.maximum_filter(np.pad(section.mask, pixels), 2 * pixels + 1)
    return Region(mask, (section.origin[0] - pixels, section.origin[1] - pixels))


@dataclass
class _Sweep:
    view: Slice
    stepper: Stepper
    limits: tuple[int, int]
    progress: Progress
    drawn: dict[int, Region]
    sections: dict[int, Region] = field(default_factory=dict)
    doubt: dict[int, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    steps: int = 0

    def run(self, index: int, direction: int, start: Region, *, only_new: bool = False) -> _Run:
        run, step = _Run(index, direction, [start], [0.0]), self.stepper(self.view.at(index), start)
        while self.limits[0] <= (index := index + direction) <= self.limits[1]:
            self.steps += 1
            self.progress(self.steps / (self.steps + 30))  # the lesion's length is not known beforehand
            view, behind = self.view.at(index), run.sections[-1]
            if index in self.drawn and _grown(behind, BESIDE_PIXELS) & self.drawn[index]:
                break
            if is_blank(view, behind):
                run.warning, run.doubts[-1] = f"Stopped before slice {index}, which is blank.", 1.0
                break
            section, doubt = step(view, direction, behind)
            section = self.permitted(view, section)
            if only_new and index in self.sections:
                taken = self.sections[index]
                new = (piece for piece in pieces(section) if (piece & taken).count < piece.count / 2)
                section = Region.union(new, 2)
            if not section or (index in self.drawn and _grown(section, 1) & self.drawn[index]):
                run.doubts[-1] = max(run.doubts[-1], min(doubt, 0.5))
                break
            run.sections.append(section)
            run.doubts.append(doubt)
            if found := leak(view, run.sections):
                keep, sign = found
                del run.sections[keep:], run.doubts[keep:]
                last = run.index + (keep - 1) * direction
                run.warning, run.doubts[-1] = f"Stopped at slice {last}, at what looks like a leak: {sign}.", 1.0
                break
        return run

    def permitted(self, view: Slice, section: Region) -> Region:
        if not section:
            return section
        box = section.box
        return Region.of(section.mask & view.allowed_in(box) & np.isfinite(view.pixels()[box]), corner_of(box))

    def add(self, index: int, section: Region, doubt: float) -> None:
        if section:
            self.sections[index] = self.sections.get(index, Region.empty(2)) | section
            self.doubt[index] = max(self.doubt.get(index, 0), doubt)

    def are_one_lesion(self, up: _Run, down: _Run) -> bool:
        """Whether runs from a lower and a higher section meet, or the sections lie close above one another."""
        lower, higher = up.sections[0], down.sections[0]
        for index in range(up.index + 1, down.index):
            if index in self.drawn and _grown(up.at(index - 1) | down.at(index + 1) | lower, 1) & self.drawn[index]:
                return False  # a drawn slice between them takes over
        if any(_grown(up.at(index), 1) & down.at(index + 1) for index in range(up.index, down.index)):
            return True
        reach = BRIDGED_RADII * (radius_mm(self.view, lower) + radius_mm(self.view, higher))
        return bool(lower & higher) and (down.index - up.index) * self.view.thickness <= reach

    def fill(self, up: _Run, down: _Run) -> None:
        for index in range(up.index + 1, down.index):
            view, share = self.view.at(index), (index - up.index) / (down.index - up.index)
            rising, falling = (
                run.at(index) or between(view, up.sections[0], down.sections[0], share) for run in (up, down)
            )
            self.add(index, self.permitted(view, between(view, rising, falling, share)), 1 - rising.dice(falling))

    def keep(self, run: _Run, generations: int) -> None:
        for added in run.added():
            self.add(*added)
        if run.warning:
            self.warnings.append(run.warning)
        # Where a section is much more than the one behind it, another branch has merged in: follow that back.
        for index, section, _ in run.added() if generations else ():
            behind = self.sections.get(index - run.direction) or self.drawn[index - run.direction]
            for branch in pieces(section - _grown(behind, BESIDE_PIXELS)):
                if branch.count >= SMALLEST_BRANCH and index - run.direction not in self.drawn:
                    self.keep(self.run(index, -run.direction, branch, only_new=True), generations - 1)


def sweep(
    view: Slice, drawn: Region, stepper: Stepper, limits: tuple[int, int] | None, progress: Progress
) -> Propagation:
    """`view` is any slice of the stack, and `drawn` a 3D region with some of its slices."""
    if not drawn:
        raise InputError("There is nothing drawn to propagate. Outline the lesion on one slice first.")
    if min(drawn.origin) < 0 or (drawn.end > view.volumes[0].grid.shape).any():
        raise InputError("What is drawn reaches outside the scan. Is it another scan's?")
    cuts = {each.plane.index: section for each, section in view.sections_of(drawn)}
    first, last = limits or (0, view.count - 1)
    state = _Sweep(view, stepper, (max(first, 0), min(last, view.count - 1)), progress, cuts)
    starts = [(index, piece) for index, section in state.drawn.items() for piece in pieces(section)]
    runs = [(state.run(index, 1, piece), state.run(index, -1, piece)) for index, piece in starts]
    joined = set()
    for (up, _), (_, down) in combinations(runs, 2):
        if down.index - up.index > 1 and state.are_one_lesion(up, down):
            state.fill(up, down)
            joined |= {up, down}
    for run in (run for pair in runs for run in pair if run not in joined):
        state.keep(run, BRANCH_GENERATIONS)
    progress(1.0)
    added = (view.at(index).plane.lift(section) for index, section in state.sections.items())
    region = Region.union([drawn, *added], 3)
    return Propagation(region, view.plane.axis, tuple(state.drawn), state.doubt, tuple(dict.fromkeys(state.warnings)))
