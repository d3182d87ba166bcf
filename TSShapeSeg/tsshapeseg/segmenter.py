"""The public front door."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError, Progress, no_progress, part_of
from tsshapeseg.evidence.field import Evidence, Field
from tsshapeseg.evidence.gradient import GradientEvidence
from tsshapeseg.evidence.learned import LearnedEvidence
from tsshapeseg.evidence.prompts import NO_POINTS
from tsshapeseg.evidence.texture import TextureEvidence, TextureSvm
from tsshapeseg.files.sources import as_frames, as_volume
from tsshapeseg.geometry import Contour, Plane, Region, Slice
from tsshapeseg.outline.outliner import Outliner
from tsshapeseg.presets import Preset, load_preset
from tsshapeseg.propagate.level_set import LevelSetStep, Terms
from tsshapeseg.propagate.result import Propagation
from tsshapeseg.propagate.steps import LearnedStep, StackStep, Stepper
from tsshapeseg.propagate.sweep import sweep
from tsshapeseg.propagate.track import by_motion, by_steps, track
from tsshapeseg.settings import DEFAULTS, Settings

if TYPE_CHECKING:
    import SimpleITK as sitk

    from tsshapeseg.files.sources import Labels, Scan
    from tsshapeseg.outline.suggest import Suggestion
    from tsshapeseg.trace import Trace

MOST_ALTERNATIVES = 5


class Segmenter:
    """Outlines, traces and propagates on one scan. It is cheap to make and copies no voxels; make a new one if they
    change, as it remembers its last answers.

    `contrasts` are further scans on the same grid. `allowed` is a (k, j, i) array that is zero where nothing may be
    drawn. `texture` is an SVM from `learn_texture`, used in place of the preset's.

    >>> from tsshapeseg.training.phantom import phantom
    >>> scan = phantom()
    >>> Segmenter(scan.volume, "ms-lesion").outline(scan.clicks[0]).mask().shape
    (150, 128)
    """

    def __init__(
        self,
        image: "Scan",
        preset: str | PathLike[str] | Preset = "general",
        seed: int = 0,
        *,
        settings: Settings = DEFAULTS,
        contrasts: Sequence["Scan"] = (),
        allowed: np.ndarray | None = None,
        texture: TextureSvm | None = None,
    ) -> None:
        self.volume, self.preset = as_volume(image), load_preset(preset)
        self.seed, self.settings, self.texture = seed, settings, texture
        volumes = (self.volume, *map(as_volume, contrasts))
        for number, contrast in enumerate(volumes[1:], 2):
            self.volume.grid.require_match(contrast.grid, f"Contrast {number}")
            if contrast.frames != self.volume.frames:
                raise InputError(f"Contrast {number} has {contrast.frames} frames, and the image {self.volume.frames}.")
        if allowed is not None and tuple(allowed.shape) != self.volume.grid.shape:
            raise InputError(f"The allowed area has shape {allowed.shape}, and the image {self.volume.grid.shape}.")
        self._is_2d = hasattr(image, "GetDimension") and image.GetDimension() == 2
        # One object for each slice in use, since evidence remembers its answers by slice.
        self.view: Callable[[Plane], Slice] = lru_cache(maxsize=32)(partial(Slice, volumes, allowed=allowed))

    @cached_property
    def learned(self) -> LearnedEvidence:
        return LearnedEvidence(self.preset.network, self.preset.kind)

    @cached_property
    def evidence(self) -> Evidence:
        """The one that the settings name."""
        if self.settings.evidence == "learned":
            return self.learned
        if self.settings.evidence == "gradient":
            return GradientEvidence()
        svms = (self.texture, self.preset.region_svm, self.preset.boundary_svm)
        return TextureEvidence(next(svm for svm in svms if svm and f"{svm.kind}-svm" == self.settings.evidence))

    def outline(
        self, centre: ArrayLike, through: Sequence[ArrayLike] = (), engine: str | None = None, axis: int = 2
    ) -> Contour:
        """The section clicked at `centre`, passing `through` boundary points. `engine` overrides the settings'."""
        view, xy = self._clicked(centre, axis)
        return self._outliner(engine).outlines(view, xy, self._xy(view, through))[0]

    def alternatives(
        self, centre: ArrayLike, through: Sequence[ArrayLike] = (), engine: str | None = None, axis: int = 2
    ) -> tuple[Contour, ...]:
        """Distinct plausible outlines; the first is `outline`'s."""
        view, xy = self._clicked(centre, axis)
        return self._outliner(engine).outlines(view, xy, self._xy(view, through), MOST_ALTERNATIVES)

    def correct(self, contour: Contour, through: Sequence[ArrayLike]) -> Contour:
        """An existing section, whichever tool drew it, changed near some boundary points to pass through them."""
        view = self._view_of(contour)
        return self._outliner().corrected(view, contour.section, self._xy(view, through))

    def evidence_near(self, centre: ArrayLike, axis: int = 2) -> Field:
        return self.evidence.around(*self._clicked(centre, axis), NO_POINTS)

    def trace(self, start: ArrayLike, axis: int = 2, *, towards: ArrayLike | None = None) -> "Trace":
        """Begins at a boundary point, or with a short stroke from it `towards` another."""
        from tsshapeseg.trace import Trace

        view, xy = self._clicked(start, axis)
        stroke = None if towards is None else view.xy_of(towards)
        return Trace.begin(view, self.evidence, self.settings, self.seed, xy, stroke)

    def repair(self, contour: Contour, first: ArrayLike, second: ArrayLike) -> Contour:
        """Replaces the stretch of boundary between two points with a traced one."""
        from tsshapeseg.trace import repair

        view = self._view_of(contour)
        return repair(view, self.evidence, self.settings, contour, view.xy_of(first), view.xy_of(second))

    def learn_texture(self, drawn: Region, axis: int = 2, frame: int = 0) -> TextureSvm:
        """Trains the region SVM on a 3D region of outlined voxels. Needs scikit-learn."""
        from tsshapeseg.evidence.texture_fit import fit_texture

        return fit_texture(list(self._stack(axis, frame).sections_of(drawn)), rng=np.random.default_rng(self.seed))

    def suggest(
        self, accepted: Region, axis: int = 2, *, frame: int = 0, progress: Progress = no_progress
    ) -> "list[Suggestion]":
        """Places that look like the lesions of an accepted 3D region, most likely first."""
        from tsshapeseg.outline.suggest import suggest

        return suggest(self._stack(axis, frame), self.learned, accepted, progress)

    def propagate(self, start: "Contour | Labels", axis: int = 2, *, progress: Progress = no_progress) -> "sitk.Image":
        """A label image on the source's grid, from a contour or from a label image with some slices drawn.

        A contour brings its own axis. Several labels come back numbered from 1. A 4D image is followed through space
        and time. A leak is reported as a Python warning; `propagate_region` says more.
        """
        if isinstance(start, Contour):
            starts = [[(start.plane.frame, start.region)]]
            axis = self._view_of(start).plane.axis
        else:
            starts = self._drawn_by_label(start)
        labels = np.zeros((self.volume.frames, *self.volume.grid.shape), np.min_scalar_type(len(starts)))
        for at, frames in enumerate(starts):
            for t, region in enumerate(self._followed(frames, axis, part_of(progress, at, len(starts)))):
                free = labels[t][region.box] == 0
                labels[t][region.box][region.mask & free] = at + 1
        for label, frames in enumerate(starts, 1):
            for t, drawn in frames:
                labels[t][drawn.box][drawn.mask] = label
        image = replace(self.volume, voxels=labels.reshape(self.volume.voxels.shape)).to_sitk()
        return image[:, :, 0] if self._is_2d else image

    def propagate_region(
        self,
        drawn: Contour | Region,
        axis: int = 2,
        *,
        frame: int = 0,
        limits: tuple[int, int] | None = None,
        progress: Progress = no_progress,
    ) -> Propagation:
        """Through space only, and cropped. `limits` are the first and the last slice that may be drawn on."""
        return sweep(*self._start(drawn, axis, frame), self._stepper(), limits, progress)

    def track(
        self, drawn: Contour | Region, axis: int = 2, *, frame: int = 0, progress: Progress = no_progress
    ) -> tuple[Region, ...]:
        """Through space in the drawn frame, and then through time: one 3D region a frame."""
        view, region = self._start(drawn, axis, frame)
        if self.volume.frames == 1:
            return (self._warning(sweep(view, region, self._stepper(), None, progress)),)
        region = self._warning(sweep(view, region, self._stepper(), None, part_of(progress, 0, 10)))
        by_flow = self.settings.propagation == "auto"
        tracker = partial(by_motion, self.learned) if by_flow else partial(by_steps, self._stepper())
        return track(view, region, tracker, lambda done: progress(0.1 + 0.9 * done))

    def _followed(self, frames: list[tuple[int, Region]], axis: int, progress: Progress) -> list[Region]:
        """One region a frame, each from the drawn frame that is nearest in time."""
        tracks = {
            t: self.track(drawn, axis, frame=t, progress=part_of(progress, at, len(frames)))
            for at, (t, drawn) in enumerate(frames)
        }
        return [tracks[min(tracks, key=lambda drawn: abs(drawn - t))][t] for t in range(self.volume.frames)]

    @staticmethod
    def _warning(propagation: Propagation) -> Region:
        for warning in propagation.warnings:
            warnings.warn(warning, stacklevel=3)
        return propagation.region

    def _drawn_by_label(self, start: "Labels") -> list[list[tuple[int, Region]]]:
        frames = as_frames(start, image=self.volume)
        if len(frames) != self.volume.frames:
            raise InputError(f"The start has one time frame, but the image has {self.volume.frames}.")
        starts: dict[str, list[tuple[int, Region]]] = {}
        for t, frame in enumerate(frames):
            for segment in frame.segments:
                if segment.region:
                    starts.setdefault(segment.name, []).append((t, segment.region))
        if not starts:
            raise InputError("The start is empty. Draw the lesion on one slice first.")
        return list(starts.values())

    def _stepper(self) -> Stepper:
        if self.settings.propagation == "auto":
            return partial(LearnedStep, self.learned, self.settings.generosity)
        if self.settings.propagation == "level-set":
            return partial(LevelSetStep, Terms(shape=self.settings.shape_weight, evidence=self.evidence))
        return partial(StackStep, self._outliner("gp" if self.settings.engine == "auto" else None))

    def _outliner(self, engine: str | None = None) -> Outliner:
        settings = self.settings if engine in (None, self.settings.engine) else self.settings.changed(engine=engine)
        return Outliner(self.evidence, self.preset.priors, settings, self.seed)

    def _clicked(self, point: ArrayLike, axis: int) -> tuple[Slice, np.ndarray]:
        view = self.view(Plane.through(point, axis, self.volume))
        return view, view.xy_of(point)

    def _xy(self, view: Slice, points: Sequence[ArrayLike]) -> np.ndarray:
        return np.array(list(dict.fromkeys(tuple(view.xy_of(point)) for point in points))).reshape(-1, 2)

    def _stack(self, axis: int, frame: int) -> Slice:
        if not 0 <= frame < self.volume.frames:
            raise InputError(f"The scan has {self.volume.frames} time frames, so there is no frame {frame}.")
        return self._clicked((0, 0, 0, frame), axis)[0]

    def _view_of(self, contour: Contour) -> Slice:
        stack = self._stack(contour.plane.axis, contour.plane.frame)
        if contour.slice_shape != stack.shape or contour.plane.index >= stack.count:
            raise InputError("The contour is on another grid than the image. Is it another scan's?")
        return self.view(contour.plane)

    def _start(self, drawn: Contour | Region, axis: int, frame: int) -> tuple[Slice, Region]:
        return (self._view_of(drawn), drawn.region) if isinstance(drawn, Contour) else (self._stack(axis, frame), drawn)
