"""Through time (Chiverton et al. 2009, 3.2 and 3.3): each slice of one frame, carried to every other frame."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tsshapeseg.errors import Progress
from tsshapeseg.evidence.learned import LearnedEvidence
from tsshapeseg.evidence.prompts import NO_POINTS, Belief, Question, Task
from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.region import corner_of, pieces
from tsshapeseg.propagate.motion import carried, frames_of
from tsshapeseg.propagate.steps import Stepper

Tracker = Callable[[Slice, Region], Iterator[tuple[int, Region]]]
"""Gives a section in each of the other frames."""

MOTION_SLOPE = 1.0  # log odds for each pixel inside the carried section
EVIDENCE_WEIGHT = 0.5


def by_motion(evidence: LearnedEvidence, view: Slice, section: Region) -> Iterator[tuple[int, Region]]:
    """Optical flow carries the section, and the learned evidence takes out the flow's drift."""
    window, depths = carried(view, section)
    box = window.box(view.shape)

    def seen(frame: Slice, depth: np.ndarray) -> np.ndarray:
        centre = window.to_xy(np.unravel_index(depth.argmax(), depth.shape)[::-1])
        previous = Belief.at(window, 2 * depth, centre)
        return evidence.answer(Question(Task.REFINE, frame, window, centre, NO_POINTS, previous))

    # The evidence is trusted only as far as it agrees with the reader in the drawn frame, and takes the reader's level.
    drawn = depths[view.plane.frame]
    first = seen(view, drawn)
    level = np.median(first[np.abs(drawn) <= max(0.5, np.abs(drawn).min())])
    agreement = Region.of(first > level).dice(Region.of(drawn > 0))
    weight = EVIDENCE_WEIGHT * np.clip((agreement - 0.7) / 0.2, 0, 1)
    for t, (frame, depth) in enumerate(zip(frames_of(view), depths, strict=True)):
        if t != view.plane.frame:
            inside = MOTION_SLOPE * depth + (weight * (seen(frame, depth) - level) if weight else 0)
            yield t, Region.of((window.to_pixels(inside, box) > 0) & frame.allowed_in(box), corner_of(box))


def by_steps(stepper: Stepper, view: Slice, section: Region) -> Iterator[tuple[int, Region]]:
    """The paper's way: frames are treated as slices are. A frame where the step fails keeps the last section."""
    frames, start = frames_of(view), view.plane.frame
    for direction, times in ((1, range(start + 1, len(frames))), (-1, range(start - 1, -1, -1))):
        step, behind = stepper(view, section), section
        for t in times:
            behind = step(frames[t], direction, behind)[0] or behind
            yield t, Region.of(behind.mask & view.allowed_in(behind.box), behind.origin)


def track(view: Slice, region: Region, tracker: Tracker, progress: Progress) -> tuple[Region, ...]:
    """`region` is the whole structure in the frame of `view`. Returns one region a frame."""
    starts = [(each, piece) for each, section in view.sections_of(region) for piece in pieces(section)]
    frames: list[list[Region]] = [[region] if t == view.plane.frame else [] for t in range(view.volumes[0].frames)]
    for done, (each, piece) in enumerate(starts):
        for t, section in tracker(each, piece):
            progress(done / len(starts))
            frames[t].append(each.plane.lift(section))
    progress(1.0)
    return tuple(map(partial(Region.union, ndim=3), frames))
