"""Makes a loop pass exactly through the user's corrections."""

import numpy as np

from tsshapeseg.geometry.polygon import arc_lengths, nearest_edge


def pulled(loop: np.ndarray, points: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Bends a loop to pass exactly through points. Each pull fades along the loop, and stops at the others."""
    pinned = np.zeros(len(loop), bool)
    for point in points:
        edge, gap = nearest_edge(loop * spacing, point * spacing)
        ends = [edge, (edge + 1) % len(loop)]
        at = ends[np.linalg.norm((loop[ends] - point) * spacing, axis=1).argmin()]
        if pinned[at]:
            at = edge + 1
            loop, pinned = np.insert(loop, at, loop[ends].mean(axis=0), axis=0), np.insert(pinned, at, False)
        loop, pinned = np.roll(loop, -at, axis=0), np.roll(pinned, -at)
        *along, length = arc_lengths(np.vstack([loop, loop[:1]]) * spacing)
        ahead, pull = np.array(along), np.zeros(len(loop))
        for distance in (ahead, length - ahead):
            reach = distance[pinned].min(initial=min(2.5 * gap + 1.5 * spacing.min(), length / 2))
            pull = np.maximum(pull, np.cos(np.pi / 2 * np.minimum(distance / max(reach, 1e-9), 1)) ** 2)
        loop = loop + np.where(pinned, 0, pull)[:, None] * (point - loop[0])
        loop[0], pinned[0] = point, True
    return loop
