"""Retrains every shipped preset. docs/training.md gives the data folder's layout and sources."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from tsshapeseg.errors import InputError, Progress, no_progress, part_of
from tsshapeseg.evidence.network import Weights
from tsshapeseg.files import read_volume
from tsshapeseg.geometry import Grid, Region, Volume
from tsshapeseg.presets import Preset
from tsshapeseg.settings import PRESETS
from tsshapeseg.training.curriculum import Curriculum, Maker
from tsshapeseg.training.optimiser import initial_weights
from tsshapeseg.training.own import assemble
from tsshapeseg.training.render import body, brain
from tsshapeseg.training.scans import LabelledScan, read_scans
from tsshapeseg.training.school import learn

FIRST_STEPS, LAST_STEPS, FOLD_STEPS, BATCH, RATE = 7_500, 14_000, 2_500, 48, 3e-3
FOLDS = 3
# These patients are in the scored folders too. Leaving them out here lets those folders measure accuracy.
ALSO_SCORED = {"patient07", "patient19", "patient26", "SC-HF-I-01", "SC-HF-I-02", "SC-HF-I-04"}
HEART_SPACING, LUNG_SPACING = (1.37, 1.37, 9.6), (0.7, 0.7, 1.2)  # typical values; these headers have none
RENDERED_SCANS = 40


@dataclass(frozen=True)
class Data:
    curriculum: Curriculum
    ms_masks: Sequence[LabelledScan]
    liver_masks: Sequence[LabelledScan]

    def without_lesion_images(self) -> "Data":
        return replace(self, curriculum=replace(self.curriculum, flair=(), t2=(), lungs=()))

    def fold(self, number: int) -> tuple["Data", dict[str, list[str]]]:
        """The data without a share of the MS and lung patients, and those patients by the preset that scores them."""
        real = self.curriculum
        ms, lung = (sorted({scan.patient for scan in scans})[number::FOLDS] for scans in (real.flair, real.lungs))
        flair, t2, lungs = (
            [scan for scan in scans if scan.patient not in ms + lung] for scans in (real.flair, real.t2, real.lungs)
        )
        return replace(self, curriculum=replace(real, flair=flair, t2=t2, lungs=lungs)), {
            "ms-lesion": ms,
            "general": lung,
        }


def read_data(folder: Path) -> Data:
    def scans(name: str, spacing: tuple[float, ...] | None = None) -> list[LabelledScan]:
        return [
            replace(scan, volume=Volume(scan.volume.voxels, Grid.of_spacing(scan.mask.shape, spacing)))
            if spacing
            else scan
            for scan in read_scans(folder / name)
            if scan.patient not in ALSO_SCORED
        ]

    ms_masks, liver_masks = (_masks(folder / "training" / name) for name in ("ms-masks", "liver-masks"))
    shapes = []
    for scan in ms_masks:
        strides = np.maximum(np.rint(1 / scan.volume.grid.spacing[::-1]), 1).astype(int)
        shapes.append(Region.of(scan.mask[tuple(slice(None, None, stride) for stride in strides)]))
    flair = [_without_fluid(scan) for scan in scans("scored/ms-flair")]
    masks = {scan.name: scan.mask for scan in flair}
    t2 = [replace(scan, mask=masks.get(scan.name, scan.mask)) for scan in scans("scored/ms-t2")]
    hearts, lungs = scans("training/heart-two-frames", HEART_SPACING), scans("scored/lung-ct", LUNG_SPACING)
    return Data(Curriculum(shapes, hearts, flair, t2, lungs), ms_masks, liver_masks)


def _masks(folder: Path) -> list[LabelledScan]:
    scans = []
    for path in sorted(folder.glob("*.nii.gz")):
        if (name := path.name.removesuffix(".nii.gz")) not in ALSO_SCORED:
            volume = read_volume(path)
            mask = Region.of(volume.voxels).mask
            scans.append(LabelledScan(name, name, Volume(mask, replace(volume.grid, shape=mask.shape)), mask))
    if not scans:
        raise InputError(f"{folder} holds no masks (*.nii.gz).")
    return scans


def _without_fluid(scan: LabelledScan) -> LabelledScan:
    """Some published FLAIR masks fill the ventricle that a lesion encloses."""
    voxels = scan.volume.voxels
    return replace(scan, mask=scan.mask & (voxels > 0.5 * np.median(voxels[scan.mask])))


def trained(weights: Weights, data: Data, steps: int, seed: int, progress: Progress, *, settle: bool) -> Weights:
    """`settle` lowers the learning rate steadily to zero, as the last stage must."""
    try:
        from tsshapeseg.training.accelerated import with_torch
    except ImportError as error:
        raise InputError("Retraining the shipped presets needs PyTorch: pip install torch") from error
    count = np.arange(1, steps + 1)
    rates = RATE * np.minimum(count / 100, 1) * (1 - settle * count / (steps + 1))
    steps_taken = learn(weights, data.curriculum, rates.tolist(), with_torch, np.random.default_rng(seed), batch=BATCH)
    for step, (learned, _) in enumerate(steps_taken, 1):
        weights = learned
        progress(step / steps)
    return weights


def shipped_preset(name: str, network: Weights, data: Data) -> Preset:
    rng, real = np.random.default_rng(0), data.curriculum

    def rendered(make: Maker) -> list[LabelledScan]:
        return [make(rng) for _ in range(RENDERED_SCANS)]

    shapes: Sequence[LabelledScan] = ()
    if name == "general":
        scans = [*rendered(body.anything), *real.lungs]
    elif name == "ms-lesion":
        scans, shapes = [*real.flair] or rendered(lambda rng: brain.plaques(rng, real.ms_shapes)), data.ms_masks
    elif name == "liver-tumour":
        scans, shapes = rendered(body.liver), data.liver_masks
    elif name == "brain-tumour":
        scans = rendered(lambda rng: brain.glioma(rng, real.flair))
    else:
        scans = [*real.hearts]
    return assemble(name, PRESETS.index(name), network, scans, rng, shapes)


def save_fold(network: Weights, data: Data, patients: dict[str, list[str]], folder: Path) -> None:
    for name, left_out in patients.items():
        preset = shipped_preset(name, network, data)
        for patient in left_out:
            preset.save(folder / f"{patient}.npz")


def retrain(
    data_folder: str | PathLike[str], out_folder: str | PathLike[str], progress: Progress = no_progress
) -> None:
    """Writes NAME.npz for each shipped preset, and folds/PATIENT.npz, a preset that never saw that patient.

    The long first stage sees no real MS or lung image, so that every fold can start from it.
    """
    data, out, stages = read_data(Path(data_folder)), Path(out_folder), FOLDS + 2
    (out / "folds").mkdir(parents=True, exist_ok=True)
    blank = initial_weights(np.random.default_rng(0))
    start = trained(blank, data.without_lesion_images(), FIRST_STEPS, 0, part_of(progress, 0, stages), settle=False)
    network = trained(start, data, LAST_STEPS, 1, part_of(progress, 1, stages), settle=True)
    for name in PRESETS:
        shipped_preset(name, network, data).save(out / f"{name}.npz")
    for number in range(FOLDS):
        seen, left_out = data.fold(number)
        network = trained(start, seen, FOLD_STEPS, 2 + number, part_of(progress, 2 + number, stages), settle=True)
        save_fold(network, seen, left_out, out / "folds")
