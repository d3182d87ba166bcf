"""Jetstreams that must end on a given point (Shepherd 2009, 6.1.3). Points are in square coordinates."""

from collections.abc import Callable

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.trace.jetstream import PARTICLES, Proposal, Swarm

AIM = 1.0  # concentration of a molecular step about the direction of the target
ATTRACTION = 0.3  # log weight of one step straight at the target, once the run is as long as the gap was
UNREACHED = "The closing did not reach the start. Try it again, trace further round first, or choose another closing."


def by_attraction(swarm: Swarm, target: np.ndarray) -> np.ndarray:
    """A free run whose weights favour nearness to the target, more so the longer it has run (6.1.3.1)."""
    step = swarm.settings.step
    direct = np.linalg.norm(target - swarm.tips[0]) / step + 1

    def attraction(taken: int) -> np.ndarray:
        return -ATTRACTION * (taken / direct) ** 2 * np.linalg.norm(swarm.tips - target, axis=1) / step

    return _run_to(swarm, target, int(6 * direct) + 40, swarm.turn, attraction)


def by_molecular_dynamics(swarm: Swarm, target: np.ndarray) -> np.ndarray:
    """A chain of limited length, each of whose steps leaves enough of it to reach the target (6.1.3.2)."""
    step = swarm.settings.step
    links = int(np.ceil(swarm.settings.slackness * np.linalg.norm(target - swarm.tips[0]) / step))

    def propose(which: np.ndarray, loosening: float) -> np.ndarray:
        x, y = (target - swarm.tips[which]).T
        gap, left = np.maximum(np.hypot(x, y), 1e-9), (links - swarm.paths.shape[1]) * step
        limit = np.arccos(np.clip((gap**2 + step**2 - np.minimum(gap + step, left) ** 2) / (2 * gap * step), -1, 1))
        return np.arctan2(y, x) + np.clip(swarm.rng.vonmises(0, loosening * AIM, len(which)), -limit, limit)

    return _run_to(swarm, target, links, propose, lambda taken: np.zeros(PARTICLES))


def _run_to(
    swarm: Swarm, target: np.ndarray, most_steps: int, propose: Proposal, bias: Callable[[int], np.ndarray]
) -> np.ndarray:
    """Of the particles that come within a step of the target, the one of highest mean weight without the bias."""
    arrivals: list[tuple[float, np.ndarray]] = []
    count, weights = 0, np.zeros(PARTICLES)
    for taken in range(most_steps + 1):
        near = np.linalg.norm(swarm.tips - target, axis=1) <= swarm.settings.step * (1 + 1e-6)
        if (arrived := np.flatnonzero(near & np.isfinite(weights))).size:
            best = arrived[swarm.scores[arrived].argmax()]
            path = np.vstack([swarm.paths[best], target])
            if not swarm.obstacles.enters_no_go(path):
                arrivals.append((swarm.scores[best] / max(taken, 1), path))
                count += len(arrived)
        weights = np.where(near, -np.inf, weights + bias(taken))
        if count >= PARTICLES // 2 or not np.isfinite(weights).any():
            break
        swarm.resample(weights)
        if (moved := swarm.step(propose)) is None:
            break
        weights = moved
    if not arrivals:
        raise InputError(UNREACHED)
    return max(arrivals, key=lambda arrival: arrival[0])[1]
