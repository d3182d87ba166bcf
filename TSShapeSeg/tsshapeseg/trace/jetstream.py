"""The jetstream: a particle filter that follows a boundary step by step (Shepherd 2009, 2.2.1 and 6.1.1).

Points are in square coordinates.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.terrain import Terrain
from tsshapeseg.settings import Settings
from tsshapeseg.trace.obstacles import Obstacles, densely
from tsshapeseg.trace.side import lesion_side

PARTICLES = 128
ALIGNMENT = 2.0  # concentration, on a sure edge, of twice the angle between a step and the edge
EDGE_WEIGHT = 2.0
REDRAWS = 4
ALTERNATIVES = 4
DISTINCT_PIXELS = 2.0

Proposal = Callable[[np.ndarray, float], np.ndarray]
"""Headings for some particles, given by their indices; the concentration is to be multiplied by the second argument."""


class Landscape:
    """The likelihood of steps, and where corners are."""

    def __init__(self, terrain: Terrain, kept: np.ndarray) -> None:
        self.terrain, self.side = terrain, lesion_side(terrain, kept)
        edge = terrain.edges[0]
        total, *agreeing = (ndimage.gaussian_filter(each * edge, 1.2) for each in (edge, *terrain.orientation))
        # Twice the structure tensor's smaller eigenvalue: large only where strong edges of two directions meet.
        self.corners = np.clip(3 * (total - np.hypot(*agreeing)), 0.01, 0.5)

    def log_likelihood(self, points: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """Log of p_on / p_off: p_on wants steps along the edge, more so the stronger it is; p_off decays with it."""
        edge, cosine, sine = (
            self.terrain.at(each, points) for each in (self.terrain.edges[0], *self.terrain.orientation)
        )
        along = -(cosine * np.cos(2 * headings) + sine * np.sin(2 * headings))
        if self.side:
            across, down = (self.terrain.at(each, points) for each in self.terrain.slope)
            along = np.where(self.side * (down * np.cos(headings) - across * np.sin(headings)) < 0, -edge, along)
        return ALIGNMENT * along - np.log(special.i0(ALIGNMENT * edge)) - EDGE_WEIGHT * np.log(1.05 - edge)


@dataclass(eq=False)
class Swarm:
    """`paths` is (particles, steps so far + 1, 2). `scores` are the sums of their log weights."""

    landscape: Landscape
    obstacles: Obstacles
    settings: Settings
    rng: np.random.Generator
    paths: np.ndarray
    headings: np.ndarray
    scores: np.ndarray

    @classmethod
    def at_tip(cls, terrain: Terrain, obstacles: Obstacles, settings: Settings, rng: np.random.Generator) -> "Swarm":
        """Heading on from the kept path, or over half a turn from a single point: that holds one way along the edge."""
        recent = densely(obstacles.kept, 0.5)[-4:]
        x, y = recent[-1] - recent[0]
        headings = np.full(PARTICLES, np.arctan2(y, x))
        if not (x or y):
            headings = np.linspace(0, np.pi, PARTICLES) + rng.uniform(0, 2 * np.pi)
        paths = np.tile(obstacles.kept[-1], (PARTICLES, 1, 1))
        return cls(Landscape(terrain, obstacles.kept), obstacles, settings, rng, paths, headings, np.zeros(PARTICLES))

    @property
    def tips(self) -> np.ndarray:
        return self.paths[:, -1]

    def turn(self, which: np.ndarray, loosening: float) -> np.ndarray:
        """The von Mises turning prior, which is uniform at a corner."""
        at_corner = self.rng.random(len(which)) < self.landscape.terrain.at(self.landscape.corners, self.tips[which])
        return self.rng.vonmises(self.headings[which], np.where(at_corner, 0, loosening * self.settings.smoothness))

    def step(self, propose: Proposal) -> np.ndarray | None:
        """Moves every particle, and returns the log weights; None, with nothing moved, if all are blocked.

        Steps are drawn from the turning prior and weighted by it again, as in the thesis: such runs stray later.
        """
        length = self.settings.step
        headings, ends, waiting = self.headings.copy(), self.tips.copy(), np.arange(len(self.paths))
        for redraw in range(REDRAWS):
            headings[waiting] = drawn = propose(waiting, 0.25**redraw)
            ends[waiting] = self.tips[waiting] + length * np.column_stack([np.cos(drawn), np.sin(drawn)])
            own = ((self.paths[waiting, :-1] - ends[waiting, None]) ** 2).sum(axis=2) < (0.75 * length) ** 2
            waiting = waiting[own.any(axis=1) | self.obstacles.block(self.tips[waiting], ends[waiting], length)]
            if not len(waiting):
                break
        if len(waiting) == len(ends):
            return None
        fit, smooth = self.landscape.log_likelihood(ends, headings), np.cos(headings - self.headings) - 1
        fit[waiting] = -np.inf
        # A corner can explain any turn, so no turn costs more than being at one.
        smooth = np.maximum(
            self.settings.smoothness * smooth, np.log(self.landscape.terrain.at(self.landscape.corners, self.tips))
        )
        self.paths, self.headings = np.concatenate([self.paths, ends[:, None]], axis=1), headings
        self.scores = self.scores + fit + smooth
        return fit + smooth

    def resample(self, log_weights: np.ndarray) -> None:
        """Systematic resampling, which loses fewer distinct particles than independent draws."""
        cumulative = np.cumsum(np.exp(log_weights - log_weights.max()))
        chosen = np.searchsorted(cumulative, (np.arange(PARTICLES) + self.rng.random()) / PARTICLES * cumulative[-1])
        self.paths, self.headings, self.scores = self.paths[chosen], self.headings[chosen], self.scores[chosen]


def free_run(
    survey: Callable[[np.ndarray], Terrain], obstacles: Obstacles, settings: Settings, rng: np.random.Generator
) -> np.ndarray:
    """The paths of one run's particles, highest weight first. A run that comes round to the start ends on it.

    `survey` gives the terrain at the end of a path.
    """
    kept = obstacles.kept
    swarm = Swarm.at_tip(survey(kept), obstacles, settings, rng)
    furthest = np.linalg.norm(kept - kept[0], axis=1).max()
    for _ in range(settings.run_length):
        weights = swarm.step(swarm.turn)
        if weights is None:
            break
        swarm.resample(weights)
        leader = swarm.paths[swarm.scores.argmax()]
        from_start = np.linalg.norm(leader[-1] - kept[0])
        furthest = max(furthest, from_start)
        if from_start < min(1.5 * settings.step, furthest / 2) and not obstacles.enters_no_go(
            np.array([leader[-1], kept[0]])
        ):
            return np.vstack([leader, kept[:1]])[None]
        if swarm.landscape.terrain.to_rim(leader[-1]) < 2 * settings.step + swarm.landscape.terrain.cell.max():
            path = np.vstack([kept, leader[1:]])
            swarm.landscape = Landscape(survey(path), path)
    if swarm.paths.shape[1] == 1:
        raise InputError("The tip is walled in. Drop the last anchor, or erase some of the no-go area.")
    return swarm.paths[np.argsort(-swarm.scores, kind="stable")]


def distinct(paths: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """The first path, and a few later ones that end away from those already taken."""
    taken = paths[:1]
    for path in paths[1:]:
        if len(taken) < ALTERNATIVES and all(np.linalg.norm(path[-1] - other[-1]) > DISTINCT_PIXELS for other in taken):
            taken.append(path)
    return tuple(taken)
