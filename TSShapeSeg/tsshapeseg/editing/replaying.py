"""Makes every step of a click log again, and checks it against what was saved."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from tsshapeseg import __version__
from tsshapeseg.editing import listed, log
from tsshapeseg.editing.canvas import NOTHING, Limits, MemoryCanvas
from tsshapeseg.editing.editor import Editor
from tsshapeseg.editing.log import LOG_TAG, Setup
from tsshapeseg.editing.memory import Memories
from tsshapeseg.errors import InputError, Progress, no_progress, part_of
from tsshapeseg.evidence.texture import TextureSvm
from tsshapeseg.files.segmentation import Segment, Segmentation, lattice_map
from tsshapeseg.files.sources import as_segmentation, as_volume
from tsshapeseg.geometry import Grid, Region, Volume
from tsshapeseg.presets import Preset, load_preset
from tsshapeseg.settings import DEFAULTS, PRESETS

if TYPE_CHECKING:
    from tsshapeseg.files.sources import Labels, Scan

_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, zlib.error)


def replay(
    image: "Scan",
    labels: "Labels",
    *,
    preset: "str | PathLike[str] | Preset | None" = None,
    contrasts: Sequence["Scan"] = (),
    progress: Progress = no_progress,
) -> Segmentation:
    """The segments that have a click log, drawn again from it, on the image's grid.

    Raises `InputError` with the reason unless each equals what was saved. `preset` is needed only for a trained file.
    """
    scans = [as_volume(scan) for scan in (image, *contrasts)]
    saved = as_segmentation(labels)
    if not (logged := [segment for segment in saved.segments if segment.tags.get(LOG_TAG)]):
        raise InputError(
            "No segment has a click log. Only a .seg.nrrd from the Lesion contour effect or tsshapeseg segment does."
        )
    replayed = []
    for at, segment in enumerate(logged):
        try:
            player = _Player(
                replace(saved, segments=(segment,)), scans, None if preset is None else load_preset(preset)
            )
            replayed.append(player.play(part_of(progress, at, len(logged))))
        except InputError as error:
            raise InputError(f"The segment {segment.name!r} cannot be replayed. {error}") from error
        except _DAMAGE as error:
            raise InputError(f"The click log of the segment {segment.name!r} is damaged ({error!r}).") from error
    return Segmentation(scans[0].grid, tuple(replayed))


class _Player:
    """`grid` is that of the latest setup. It can change within a log, as Slicer reverses some scans on loading."""

    def __init__(self, saved: Segmentation, scans: list[Volume], preset: Preset | None) -> None:
        self.saved, self.scans, self.preset = saved, scans, preset
        self.entries = log.entries(saved.segments[0].tags[LOG_TAG])
        self.textures: dict[str, TextureSvm] = {}
        self.grid = scans[0].grid

    def play(self, progress: Progress) -> Segment:
        self._require_no_other_edits()
        canvas = MemoryCanvas(self.grid.shape)
        memories: Memories = {}
        for at, entry in enumerate(self.entries):
            progress(at / len(self.entries))
            if entry["do"] == "setup":
                if entry["fresh"]:
                    memories.clear()
                canvas = self._follow(entry, canvas)
                editor, version = Editor(canvas, self._setup(entry), memories), entry["tsshapeseg"]
                continue
            canvas.masking, canvas.written = self._limits(entry, at), (NOTHING, NOTHING)
            self._do(editor, entry)
            if any(now.dice(then) < 1 for now, then in zip(canvas.written, self._changes(entry), strict=True)):
                cause = f"was made by version {version}" if version != __version__ else "came out otherwise here"
                raise InputError(
                    f"Step {at + 1} ({entry['do']}) {cause}. Either the segment had been edited with another effect, "
                    "or this version or machine computes it differently."
                )
        progress(1.0)
        return replace(self.saved.segments[0], region=self._on(canvas, self.scans[0].grid))

    def _on(self, canvas: MemoryCanvas, grid: Grid) -> Region:
        return Segmentation(self.grid, (Segment("", canvas.whole()),)).on(grid, "Part of the log").union

    def _follow(self, setup: dict[str, Any], canvas: MemoryCanvas) -> MemoryCanvas:
        """The canvas on the grid of a setup."""
        self._scan(setup, setup["scan"]["fingerprint"])
        if not self.grid.matches(grid := _grid_of(setup)):
            drawn, canvas = self._on(canvas, grid), MemoryCanvas(grid.shape)
            canvas.write(drawn, NOTHING, "")
        self.grid = grid
        return canvas

    def _changes(self, entry: dict[str, Any]) -> tuple[Region, Region]:
        added, removed = (log.unpacked(entry.get(name, []), self.grid.shape) for name in ("added", "removed"))
        return added, removed

    def _require_no_other_edits(self) -> None:
        logged = MemoryCanvas(self.grid.shape)
        for entry in self.entries:
            if entry["do"] == "setup":
                logged = self._follow(entry, logged)
            logged.write(*self._changes(entry), "")
        drawn, saved = logged.whole(), self.saved.on(self.grid, "It").union
        if (more := (saved - drawn).count) + (fewer := (drawn - saved).count):
            raise InputError(
                f"It was edited with another effect, or another segment overwrote it: {more:,} of its voxels are not "
                f"in the log, and {fewer:,} that are in the log are gone."
            )

    def _do(self, editor: Editor, entry: dict[str, Any]) -> None:
        verb, arguments = entry["do"], dict(entry["with"])
        if verb == listed.VERB:
            listed.replay_list(editor, **arguments)
            return
        if verb == "trace":
            tracing = editor.begin_trace(arguments.pop("start"), arguments.pop("axis"))
            editor.fill(tracing.after(arguments.pop("actions")), **arguments)
            return
        result = getattr(editor, Editor.VERBS[Editor.VERBS.index(verb)])(**arguments)
        if verb == "learn":
            self.textures[entry["gave"]] = result

    def _limits(self, entry: dict[str, Any], at: int) -> Limits:
        if "blocked" not in entry:
            return Limits()
        return Limits(at, log.unpacked(entry["blocked"], self.grid.shape).within, entry["intensity"])

    def _setup(self, entry: dict[str, Any]) -> Setup:
        if "texture_model" in entry:
            self.textures[entry["texture"]] = log.texture_from(entry["texture_model"])
        presets = [self.preset, load_preset(entry["preset"]) if entry["preset"] in PRESETS else None]
        if not (preset := next((each for each in presets if each and each.digest == entry["preset_hash"]), None)):
            raise InputError(
                f"It was drawn with another preset: {entry['preset']!r} with the hash {entry['preset_hash']}, in "
                f"version {entry['tsshapeseg']}. Give that preset's file."
            )
        volume, *contrasts = (self._scan(entry, mark) for mark in (entry["scan"]["fingerprint"], *entry["contrasts"]))
        texture = self.textures[entry["texture"]] if entry["texture"] else None
        return Setup(volume, preset, DEFAULTS.changed(**entry["settings"]), tuple(contrasts), texture, entry["seed"])

    def _scan(self, entry: dict[str, Any], fingerprint: list[float]) -> Volume:
        """The given scan that has a fingerprint, with its axes as the log has them."""
        grid = _grid_of(entry)
        for scan in self.scans:
            turn, _, exact = lattice_map(scan.grid, grid)
            if exact and scan.frames == 1:
                voxels = scan.frame(0).transpose(np.abs(turn).argmax(axis=1))
                voxels = np.flip(voxels, tuple(np.flatnonzero(turn.sum(axis=1) < 0)))
                fits = voxels.shape == grid.shape
                if fits and np.allclose(log.fingerprint(volume := Volume(voxels, grid)), fingerprint, 1e-5, 0):
                    return volume
        needed = " Give every contrast that was used." if entry["contrasts"] else ""
        raise InputError(f"It was drawn on another scan, of {grid}.{needed}")


def _grid_of(entry: dict[str, Any]) -> Grid:
    return Grid(tuple(entry["scan"]["shape"]), np.array(entry["scan"]["ijk_to_lps"], float).reshape(4, 4))
