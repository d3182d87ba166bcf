"""An open boundary, and everything that a user can do to it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.field import Evidence
from tsshapeseg.evidence.terrain import Terrain, aspect
from tsshapeseg.geometry import Contour, Plane, Region, Slice
from tsshapeseg.settings import Settings
from tsshapeseg.trace import closing, jetstream, survey
from tsshapeseg.trace.obstacles import Obstacles
from tsshapeseg.trace.path import WALLED_IN, best_path
from tsshapeseg.trace.steering import steered

ON_START_PIXELS = 0.5
SPARE_RUNS = 4  # one filter's particles share nearly all their history, so alternatives need filters of their own


@dataclass(frozen=True, eq=False)
class Trace:
    """Immutable: each action returns a new trace, and one that raises `InputError` has changed nothing.

    Methods take and give (i, j, k) points. `kept` and `last_run` are in square coordinates (see `aspect`); the last
    run starts at the end of `kept`, and is the only part that steering, settings and no-go areas may change.
    """

    view: Slice
    evidence: Evidence
    settings: Settings
    seed: int
    kept: np.ndarray
    last_run: np.ndarray | None
    no_go: Region
    previous: "Trace | None"
    anchor_indices: tuple[int, ...]

    @classmethod
    def begin(
        cls,
        view: Slice,
        evidence: Evidence,
        settings: Settings,
        seed: int,
        start_xy: ArrayLike,
        towards_xy: ArrayLike | None = None,
    ) -> "Trace":
        """From one point, or from a short stroke, which also gives the first run its direction."""
        kept = np.array([start_xy] if towards_xy is None else [start_xy, towards_xy], float) * aspect(view)
        return cls(view, evidence, settings, seed, kept, None, Region.empty(2), None, tuple(range(len(kept))))

    @property
    def plane(self) -> Plane:
        return self.view.plane

    @property
    def points(self) -> np.ndarray:
        """(n, 3): the whole path so far."""
        return self._to_points(self._path)

    @property
    def anchors(self) -> np.ndarray:
        """(n, 3), the start first."""
        return self.points[list(self.anchor_indices)]

    @property
    def complete(self) -> bool:
        """Whether the path has come round to its start."""
        return self._has_left_start and bool((self._path[-1] == self._path[0]).all())

    def preview(self, cursor: ArrayLike) -> np.ndarray:
        """(n, 3): the path that `anchor(cursor)` would add, from the tip on."""
        target = self._target(cursor)
        return self._to_points(self._path[-1:] if self.complete else self._path_to(target))

    def anchor(self, point: ArrayLike) -> "Trace":
        """Keeps everything so far, and the previewed path. An anchor on the start completes the loop."""
        target = self._target(point)
        if (target == self._path[-1]).all():
            return self
        self._require_open()
        return self._extended(self._path, self._path_to(target))

    def run(self) -> "Trace":
        """One free run of the jetstream from the tip."""
        self._require_open()
        return self._extended(self._path, self._path[-1:])._with_run()

    def steer(self, point: ArrayLike) -> "Trace":
        """The thesis's anchor: extends the last run in a straight line or cuts it back, and runs on."""
        if self.last_run is None:
            self._require_open()
        stretch = steered(self.kept[-1:] if self.last_run is None else self.last_run, self._target(point))
        if self._obstacles(self.kept).enters_no_go(stretch[-2:]):
            raise InputError(WALLED_IN)
        trace = self._extended(self.kept, stretch)
        return trace if trace.complete else trace._with_run()

    def drop_anchor(self) -> "Trace":
        """Takes back the last anchor, run, steer or closing."""
        if self.previous is None:
            raise InputError("Only the start of the trace is left.")
        return replace(self.previous, settings=self.settings, no_go=self.no_go)

    def alternatives(self) -> tuple["Trace", ...]:
        """This trace, and then the same with other particles, distinct from each other, as its last run."""
        if self.last_run is None:
            return (self,)
        runs = [self._free_run(attempt) for attempt in range(SPARE_RUNS + 1)]
        candidates = [self.last_run, *(run[0] for run in runs), *(path for run in runs for path in run[1:])]
        return (self, *(replace(self, last_run=run) for run in jetstream.distinct(candidates)[1:]))

    def with_settings(self, settings: Settings) -> "Trace":
        """The last run, if there is one, is made again with a new smoothness, detail or length."""
        trace = replace(self, settings=settings)
        same = all(
            getattr(settings, name) == getattr(self.settings, name) for name in ("smoothness", "step", "run_length")
        )
        return trace if same or self.last_run is None else trace._with_run()

    def with_no_go(self, no_go: Region) -> "Trace":
        """Replaces the no-go area, a 2D region of the slice. A last run that enters it is made again."""
        trace = replace(self, no_go=no_go)
        if self.last_run is None or not trace._obstacles(self.kept).enters_no_go(self.last_run):
            return trace
        try:
            return trace._with_run()
        except InputError:  # walled in: the painting stands, and the next run will say so
            return replace(trace, last_run=None)

    def painted(self, point: ArrayLike, radius_mm: float, *, erase: bool = False) -> "Trace":
        """With a disc added to the no-go area, or erased from it."""
        xy, spacing = self.view.xy_of(point), self.view.spacing
        pixel = Region(np.ones((1, 1), bool), tuple(np.rint(xy[::-1]).astype(int).tolist()))
        box = pixel.padded_box(np.ceil(radius_mm / spacing[::-1]).astype(int), self.view.shape)
        rows, columns = np.ogrid[box]
        within = np.hypot((columns - xy[0]) * spacing[0], (rows - xy[1]) * spacing[1]) <= radius_mm
        disc = Region.of(within, (box[0].start, box[1].start)) | pixel
        return self.with_no_go(self.no_go - disc if erase else self.no_go | disc)

    def closed(self, attempt: int = 0) -> "Trace":
        """Joined to its start by `settings.closing`. Each attempt makes other draws.

        The best path and the straight line have no draws, so their later attempts close by attraction.
        """
        if self.complete:
            return self
        if not self._has_left_start:
            raise InputError("A trace of one point cannot be closed. Place anchors along the boundary first.")
        method, start, obstacles = self.settings.closing, self._path[0], self._obstacles(self._path)
        if method == "path" and not attempt:
            stretch = self._path_to(start)
        elif method == "straight" and not attempt:
            stretch = self._path[[-1, 0]]
            if obstacles.enters_no_go(stretch):
                raise InputError(WALLED_IN)
        else:
            swarm = jetstream.Swarm.at_tip(self._terrain_to(start), obstacles, self.settings, self._rng(attempt))
            stretch = (closing.by_molecular_dynamics if method == "molecular" else closing.by_attraction)(swarm, start)
        return self._extended(self._path, stretch)

    def close(self, attempt: int = 0) -> Contour:
        """The contour of `closed(attempt)`."""
        contour = Contour.of_loop(self.view, self.closed(attempt)._path[:-1] / aspect(self.view))
        if not contour.section:
            raise InputError("The trace encloses no pixel that may be drawn on. Trace further round the lesion.")
        return contour

    @cached_property
    def _path(self) -> np.ndarray:
        return self.kept if self.last_run is None else np.vstack([self.kept, self.last_run[1:]])

    @property
    def _has_left_start(self) -> bool:
        return bool(np.linalg.norm(self._path - self._path[0], axis=1).max() > ON_START_PIXELS)

    def _to_points(self, path: np.ndarray) -> np.ndarray:
        return self.plane.to_points(path / aspect(self.view))

    def _target(self, point: ArrayLike) -> np.ndarray:
        target = self.view.xy_of(point) * aspect(self.view)
        if self._obstacles(self.kept).in_no_go(target[None])[0]:
            raise InputError("That point is inside a no-go area. Choose another, or erase the area.")
        return self._path[0] if np.linalg.norm(target - self._path[0]) < ON_START_PIXELS else target

    def _require_open(self) -> None:
        if self.complete:
            raise InputError("The trace has come round to its start. Accept it, or drop the last anchor.")

    def _obstacles(self, kept: np.ndarray) -> Obstacles:
        return Obstacles(self.view, kept, self.no_go)

    def _terrain_to(self, target: np.ndarray) -> Terrain:
        return survey.between(self.view, self.evidence, self.settings.generosity, self._path, target)

    def _path_to(self, target: np.ndarray) -> np.ndarray:
        return best_path(self._terrain_to(target), self._obstacles(self._path), target)

    def _extended(self, kept: np.ndarray, stretch: np.ndarray) -> "Trace":
        kept = np.vstack([kept, stretch[1:]])
        anchors = tuple(sorted({*self.anchor_indices, len(kept) - 1}))
        return replace(self, kept=kept, last_run=None, previous=self, anchor_indices=anchors)

    def _rng(self, attempt: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.anchor_indices), attempt])

    def _free_run(self, attempt: int) -> np.ndarray:
        ahead = partial(survey.ahead, self.view, self.evidence, self.settings.generosity)
        return jetstream.free_run(ahead, self._obstacles(self.kept), self.settings, self._rng(attempt))

    def _with_run(self) -> "Trace":
        return replace(self, last_run=self._free_run(0)[0])
