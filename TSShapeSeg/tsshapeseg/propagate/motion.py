"""Following a section through the frames of a sequence, by optical flow (Lucas and Kanade 1981)."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from tsshapeseg.evidence.prompts import close_window, corners
from tsshapeseg.geometry import Region, Slice, Window
from tsshapeseg.propagate.distance import signed_depth

# Blur of the frames, and of the neighbourhood that moves as one, in cells: coarse to fine.
SCALES = ((3.0, 8.0), (1.5, 5.0), (0.7, 3.0), (0.0, 2.0), (0.0, 2.0))
DAMPING = 0.15
CYCLE_GAP = 2.0  # times the largest change between frames


def frames_of(view: Slice) -> list[Slice]:
    return [replace(view, plane=replace(view.plane, frame=t)) for t in range(view.volumes[0].frames)]


def _blurred(images: np.ndarray, sigma: float) -> np.ndarray:
    if not sigma:
        return images
    matrix = ndimage.gaussian_filter1d(np.eye(images.shape[-1], dtype=np.float32), sigma, axis=0, mode="nearest")
    return matrix @ images @ matrix.T


def _warped(images: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Each of (n, side, side) images, read at its cells plus a (2, n, side, side) flow."""
    count, side, _ = images.shape
    at = np.clip(np.indices((side, side), np.float32)[:, None] + flow, 0, side - 1.001)
    low = at.astype(np.int32)
    down, across = at - low.astype(np.float32)
    index, flat = low[0] * side + low[1] + np.arange(count)[:, None, None] * side**2, images.ravel()
    upper, lower = (flat[row] + across * (flat[row + 1] - flat[row]) for row in (index, index + side))
    return upper + down * (lower - upper)


def flow_between(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Where each cell of each `fixed` image is found in its `moving` one."""
    flow = np.zeros((2, *fixed.shape), np.float32)
    for blur, neighbourhood in SCALES:
        target, warped = _blurred(fixed, blur), _warped(_blurred(moving, blur), flow)
        down, across = np.gradient((target + warped) / 2, axis=(1, 2))
        residual = target - warped
        terms = np.array([down * down, down * across, across * across, down * residual, across * residual])
        a, b, c, p, q = _blurred(terms, neighbourhood)
        damping = DAMPING * (a + c).mean(axis=(1, 2), keepdims=True) + 1e-9
        a, c = a + damping, c + damping
        flow = _blurred(flow + np.array([c * p - b * q, a * q - b * p]) / (a * c - b * b), 1.0)
    return flow


def carried(view: Slice, section: Region) -> tuple[Window, np.ndarray]:
    """A section's depth, in pixels, at the cells of a window in every frame.

    If the sequence is a closed cycle, each frame is reached both ways round, and the nearer way counts for more.
    """
    window, start = close_window(view, corners(section)), view.plane.frame
    images = np.nan_to_num([window.sample(frame.pixels()) for frame in frames_of(view)])
    images = (images - images.mean()) / (images.std() + 1e-30)
    count, earlier = len(images), np.roll(images, 1, axis=0)
    change = np.abs(images - earlier).mean(axis=(1, 2))
    cyclic = count > 2 and change[0] <= CYCLE_GAP * change[1:].max()
    onward = flow_between(images, earlier)
    backward = np.roll(flow_between(earlier, images), -1, axis=1)
    box = section.padded_box(max(section.mask.shape), view.shape)
    pixels = Window.of_box(box)
    drawn = pixels.lookup(signed_depth(section.within(box)), np.stack(np.meshgrid(window.xs, window.ys), axis=-1))
    depths, weights = np.zeros_like(images), np.zeros(count)
    for direction, flows, frames_left in ((1, onward, count - 1 - start), (-1, backward, start)):
        total = np.zeros((2, 1, *window.shape), np.float32)
        for steps in range(1, count if cyclic else frames_left + 1):
            t = (start + direction * steps) % count
            flow = flows[:, t, None]
            # Flows are chained, not shapes, which would blur a little at every frame.
            total = flow + _warped(total[:, 0], flow.repeat(2, axis=1))[:, None]
            depths[t] += (count - steps) * _warped(drawn[None].astype(np.float32), total)[0]
            weights[t] += count - steps
    depths[start], weights[start] = drawn, 1
    return window, depths / weights[:, None, None]
