"""A lab's own preset: a shipped one, taught further on the lab's labelled scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.evidence.network import Weights
from tsshapeseg.evidence.texture_fit import fit_texture
from tsshapeseg.presets import Preset, load_preset
from tsshapeseg.priors import fit_priors
from tsshapeseg.priors.fitting import FEWEST_PIXELS
from tsshapeseg.segmenter import Segmenter
from tsshapeseg.training.augment import rescanned
from tsshapeseg.training.gradients import with_numpy
from tsshapeseg.training.reader import outline_dice
from tsshapeseg.training.render.body import anything
from tsshapeseg.training.report import training_report
from tsshapeseg.training.scans import LabelledScan
from tsshapeseg.training.school import learn

STEPS, BATCH, RATE = 450, 12, 4e-4
HELD_OUT_SHARE = 0.25
REHEARSAL_SHARE = 0.1  # of rendered lesions, so that a few scans do not wipe out what the network knew
MOST_SCORED = 120


@dataclass(frozen=True, eq=False)
class Training:
    """`accuracy` has a row for the base preset and one for the new, or none if there was one patient only."""

    preset: Preset
    accuracy: list[dict[str, Any]]

    @property
    def report_html(self) -> str:
        return training_report(self.preset.name, self.preset.priors, self.accuracy)


def assemble(
    name: str,
    kind: int,
    network: Weights,
    scans: Sequence[LabelledScan],
    rng: np.random.Generator,
    shapes: Sequence[LabelledScan] = (),
    progress: Progress = no_progress,
) -> Preset:
    """Adds SVMs and priors to a network. The priors are fitted to `shapes`, if there are any."""
    sections = [(section, view.spacing) for scan in shapes or scans for view, section in scan.sections(FEWEST_PIXELS)]
    priors = fit_priors(sections, rng, progress)
    slices = [example for scan in scans for example in scan.slices()]
    return Preset(name, kind, network, priors, *(fit_texture(slices, k, rng, True) for k in ("region", "boundary")))


def train_preset(
    scans: Sequence[LabelledScan],
    *,
    name: str = "custom",
    base: str | PathLike[str] | Preset = "general",
    seed: int = 0,
    steps: int = STEPS,
    progress: Progress = no_progress,
) -> Training:
    """A quarter of the patients are left out until accuracy is measured, and join for the last third of the steps."""
    if not scans:
        raise InputError("There are no labelled scans to train on.")
    for scan in scans:
        if not scan.lesions:
            raise InputError(f"The mask of {scan.name} is empty.")
    shipped, rng = load_preset(base), np.random.default_rng(seed)
    preset = assemble(name, shipped.kind, shipped.network, scans, rng, progress=lambda done: progress(0.1 * done))
    patients = rng.permutation(sorted({scan.patient for scan in scans}))
    left_out = set(patients[: min(int(np.ceil(HELD_OUT_SHARE * len(patients))), len(patients) - 1)])
    seen, unseen = ([scan for scan in scans if (scan.patient in left_out) == side] for side in (False, True))

    preset = _taught(preset, seen, 2 * steps // 3, rng, lambda done: progress(0.1 + 0.55 * done))
    accuracy = [
        _accuracy(each, label, unseen, seed, lambda _: progress(0.68))
        for each, label in ((shipped, f"{shipped.name} (base)"), (preset, name))
        if unseen
    ]
    preset = _taught(preset, scans, steps // 3, rng, lambda done: progress(0.72 + 0.28 * done))
    return Training(preset, [row for row in accuracy if row])


def _taught(
    preset: Preset, scans: Sequence[LabelledScan], steps: int, rng: np.random.Generator, progress: Progress
) -> Preset:
    shares = np.sqrt([scan.lesion_sizes.size for scan in scans])

    def source(rng: np.random.Generator) -> tuple[LabelledScan, int]:
        if rng.random() < REHEARSAL_SHARE:
            return anything(rng), preset.kind
        return rescanned(scans[rng.choice(len(scans), p=shares / shares.sum())], rng), preset.kind

    done = np.arange(1, steps + 1) / (steps + 1)
    rates, weights = RATE * np.minimum(10 * done, 1 - done), preset.network
    for step, (learned, _) in enumerate(
        learn(weights, source, rates.tolist(), with_numpy, rng, batch=BATCH, pool=16), 1
    ):
        weights = learned
        progress(step / steps)
    return replace(preset, network=weights)


def _accuracy(preset: Preset, label: str, scans: Sequence[LabelledScan], seed: int, tick: Progress) -> dict[str, Any]:
    rng, scores = np.random.default_rng(seed), []
    sections = [(scan, *section) for scan in scans for section in scan.sections(FEWEST_PIXELS)]
    for index in rng.permutation(len(sections))[:MOST_SCORED]:
        tick(0)
        scan, view, truth = sections[index]
        scores.append(outline_dice(Segmenter(scan.volume, preset), view, truth, rng, clicks=3))
    if not scores:
        return {}
    first, _, third = np.mean(scores, axis=0).round(3).tolist()
    counts = {"Patients left out": len({scan.patient for scan in scans}), "Sections": len(scores)}
    return {"Preset": label, **counts, "Dice, 1 click": first, "Dice, 3 clicks": third}
