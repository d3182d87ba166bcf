"""The best path between two points of a boundary: a shortest route through the cells, then settled between them."""

import numpy as np
from scipy import linalg, ndimage, sparse, special
from scipy.sparse import csgraph

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.terrain import Terrain
from tsshapeseg.geometry.polygon import arc_lengths
from tsshapeseg.trace.obstacles import Obstacles, densely
from tsshapeseg.trace.side import lesion_side

MOVES = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
# Costs of a pixel's length of path. Where region evidence is unsure it costs LENGTH_COST + 2 log 2.
LENGTH_COST = 0.15
WORST_COST = 4.0
RETRACE_COST = 2.0
FLANK_CELLS = 1.5  # how far to either side a path looks for lesion and background
SURE_SLOPE = 3.5  # log odds a pixel
# Energies of a pixel's length of wire. Stiffness is for each square pixel of the whole length: a long path is smoother.
PULL, TENSION, STIFFNESS, GRIP, PINNED = 4.0, 0.05, 0.004, 5.0, 1e8
LONG_PIXELS = 40  # past which a path is no stiffer
BEND_PIXELS = 8.0  # over which the path leaves the boundary to meet an end that is beside it
WALLED_IN = "A no-go area is in the way. Erase some of it, or place an anchor part of the way round it."


def best_path(terrain: Terrain, obstacles: Obstacles, target: np.ndarray) -> np.ndarray:
    """(n, 2) points in square coordinates, from exactly the tip of `obstacles.kept` to exactly `target`."""
    straight = np.array([obstacles.kept[-1], target])
    route = np.vstack([straight[:1], _route(terrain, obstacles, target)[1:-1], straight[1:]])
    if arc_lengths(route)[-1] < 1.5 and not obstacles.enters_no_go(straight):
        return straight
    for path in (_settled(terrain, obstacles, route), route):
        path[1:-1] = obstacles.within_slice(path[1:-1])
        if not obstacles.enters_no_go(path):
            return path
    raise InputError(WALLED_IN)


def _move_costs(terrain: Terrain) -> np.ndarray:
    """(8, rows, columns): a pixel's length of each move through each cell, with the lesion on its positive side."""
    angles = np.arctan2(*(MOVES * terrain.cell).T[::-1]).astype(np.float32)[:, None, None]
    if terrain.inside is None:
        edge, normal = terrain.edges
        along = (edge * np.sin(angles - normal) ** 2).astype(np.float32)
        return LENGTH_COST + WORST_COST / 2 * ((1 - along) ** 2 + (terrain.allowed < 0.01))
    inside, across, down = (each.astype(np.float32) for each in (terrain.inside, *terrain.slope))
    rise = (down * np.cos(angles) - across * np.sin(angles)) * np.float32(FLANK_CELLS * terrain.cell.max())
    chance = special.expit(rise + inside) * special.expit(rise - inside)
    return LENGTH_COST - np.log(chance + np.float32(np.exp(-WORST_COST)))


def _graph(terrain: Terrain, obstacles: Obstacles, free: np.ndarray) -> sparse.csr_array:
    rows, columns = free.shape
    costs = _move_costs(terrain)
    visited = np.rint((densely(obstacles.kept, terrain.cell.min() / 2) - terrain.corner) / terrain.cell).astype(int)
    visited = visited[((visited >= 0) & (visited < (columns, rows))).all(axis=1)]
    costs[:, visited[:, 1], visited[:, 0]] += RETRACE_COST
    costs[:, ~free] = np.inf
    padded, open_cells = np.pad(costs, ((0, 0), (1, 1), (1, 1)), constant_values=np.inf), np.pad(free, 1)
    weights = np.empty((rows, columns, len(MOVES)))
    for move, (x, y) in enumerate(MOVES):
        down, across = slice(1 + y, 1 + y + rows), slice(1 + x, 1 + x + columns)
        weight = (costs[move] + padded[move, down, across]) * np.hypot(*(MOVES[move] * terrain.cell)) / 2
        weights[..., move] = np.where(open_cells[down, 1:-1] & open_cells[1:-1, across], weight, np.inf)
    count = rows * columns
    ends = np.clip(np.arange(count)[:, None] + MOVES @ (1, columns), 0, count - 1).astype(np.int32)
    starts = np.arange(0, weights.size + 1, len(MOVES), dtype=np.int32)
    return sparse.csr_array((weights.ravel(), ends.ravel(), starts), shape=(count, count))


def _route(terrain: Terrain, obstacles: Obstacles, target: np.ndarray) -> np.ndarray:
    """Cell centres. The route with the lesion on its other side is the same graph's, from the target back."""
    window = terrain.field.window
    free = window.cover(obstacles.no_go) < 0.05 if obstacles.no_go.mask.size else np.ones(window.shape, bool)
    centres = np.stack(np.meshgrid(window.xs, window.ys), axis=-1).reshape(-1, 2) * terrain.aspect
    first, last = (
        int(np.where(free.ravel(), ((centres - point) ** 2).sum(axis=1), np.inf).argmin())
        for point in (obstacles.kept[-1], target)
    )
    side = 1 if terrain.inside is None else lesion_side(terrain, obstacles.kept)  # edges cost the same either way
    ways = [way for way, likely in (((first, last), side >= 0), ((last, first), side <= 0)) if likely]
    sources, sinks = np.transpose(ways)
    costs, before = csgraph.dijkstra(_graph(terrain, obstacles, free), indices=sources, return_predecessors=True)
    totals = costs[np.arange(len(ways)), sinks]
    best = int(totals.argmin())
    if not np.isfinite(totals[best]):
        raise InputError(WALLED_IN)
    cells = [sinks[best]]
    while cells[-1] != sources[best]:
        cells.append(before[best, cells[-1]])
    return centres[cells[::-1] if sources[best] == first else cells]


def _onto_boundary(terrain: Terrain, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's move to the boundary beside it, and how sure that boundary is, from 0 to 1."""
    reach = terrain.cell.max()
    if terrain.inside is None:
        normal = np.arctan2(*(terrain.at(each, points) for each in terrain.orientation[::-1])) / 2
        offsets = np.linspace(-1.5, 1.5, 7)[:, None, None] * reach * np.column_stack([np.cos(normal), np.sin(normal)])
        edge = terrain.at(terrain.edges[0], points + offsets)
        weights = (edge - edge.min(axis=0)) ** 2 + 1e-9
        return (weights[..., None] * offsets).sum(axis=0) / weights.sum(axis=0)[:, None], edge.max(axis=0) ** 2
    slope = np.column_stack([terrain.at(each, points) for each in terrain.slope])
    steepness = np.linalg.norm(slope, axis=1) + 1e-9
    distance = terrain.at(terrain.inside, points) / steepness
    sure = np.tanh(steepness / SURE_SLOPE) ** 2 * np.exp(-np.minimum((distance / (2 * reach)) ** 2, 50))
    return -(np.clip(distance, -reach, reach) / steepness)[:, None] * slope, sure


def _settled(terrain: Terrain, obstacles: Obstacles, route: np.ndarray) -> np.ndarray:
    """A stiff wire, pinned at both ends, that sure evidence pulls onto the boundary.

    Where the evidence is unsure, the wire carries on the way that the kept path was heading.
    """
    path, length = route, arc_lengths(route)[-1]
    behind = densely(obstacles.kept, 0.5)[-int(0.5 * length) - 4 :]
    heading = (behind[-1] - behind[0]) / max(arc_lengths(behind)[-1], 1e-9)
    for _ in range(3):
        path = densely(path, max(0.5 * terrain.cell.min(), 0.5))
        if len(path) < 5:
            break
        moves, sure = _onto_boundary(terrain, path)
        goals, along, pull = path + moves, arc_lengths(path), PULL * sure**2
        for end, distance in ((0, along), (-1, along[-1] - along)):
            goals -= sure[end] * moves[end] * np.exp(-((distance / min(BEND_PIXELS, length / 3)) ** 2))[:, None]
        if obstacles.no_go.mask.size:
            around = terrain.cell * MOVES[:, None] * 1.5
            held = ndimage.binary_dilation(obstacles.in_no_go(path + around).any(axis=0))
            goals[held], pull[held] = path[held], PINNED
        goals[[0, -1]], pull[[0, -1]] = route[[0, -1]], PINNED
        path = _wire(goals, pull, along[-1] / (len(path) - 1), heading)
        path[[0, -1]] = route[[0, -1]]
    return path


def _wire(goals: np.ndarray, pull: np.ndarray, gap: float, heading: np.ndarray) -> np.ndarray:
    """Points `gap` apart, of least energy: of pulls to the goals, stretching, bending, and leaving the heading."""
    count = len(goals)
    stretch = np.full(count - 1, TENSION / gap**2)
    grip = GRIP * (heading @ heading) / gap**3
    stretch[0] += grip
    bend = np.full(count - 2, STIFFNESS * min(count * gap, LONG_PIXELS) ** 2 / gap**4)
    bands = np.zeros((3, count))
    bands[0] = pull + np.convolve(stretch, [1, 1]) + np.convolve(bend, [1, 4, 1])
    bands[1, :-1] = -stretch - np.convolve(bend, [2, 2])
    bands[2, :-2] = bend
    forces = pull[:, None] * goals
    forces[1] += grip * gap * heading
    return linalg.solveh_banded(bands, forces, lower=True, check_finite=False)
