"""The shape experiments of Shepherd 2009 on other shapes, with the thesis's figures in brackets.

The test images follow its recipe (8.6.1), but its shapes and its readers were others: a likeness, not a contest.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from labelled import run, sections, some
from scipy import ndimage
from thesis_readers import mean_and_worst_distance

from tsshapeseg import Region, Segmenter, Settings
from tsshapeseg.evidence.texture_fit import auc
from tsshapeseg.files import read_volume
from tsshapeseg.geometry import Grid, Plane, Slice, Volume
from tsshapeseg.geometry.polygon import arc_lengths, rasterise, region_loops, resample
from tsshapeseg.geometry.region import pieces
from tsshapeseg.presets import load_preset
from tsshapeseg.priors import ShapePriors, fit_priors, reference
from tsshapeseg.priors.series import by_angle, by_arc_length, deepest_centre, kernel_centre
from tsshapeseg.training.reader import click_inside, true_boundary, worst_point
from tsshapeseg.training.shipped import ALSO_SCORED

IMAGES = ("synthetic liver", "synthetic MS", "real MS")
IMAGES_EACH = 16
RADII = {"liver": (15, 30), "MS": (4, 8)}  # pixels, of a disc of equal area: about those of the thesis's test shapes
FOREGROUND, BACKGROUND, NOISE = 187, 210, 12.5
ACCEPTED_PIXELS, MOST_EDITS = 2.0, 12
TABLE_7_2 = {
    ("liver", "circles"): (0.989, 0.999, 0.861, 0.978, 0.961, 0.644, 0.796),
    ("liver", "sinusoids"): (0.919, 0.930, 0.813, 0.943, 0.621, 0.598, 0.685),
    ("MS", "circles"): (0.030, 0.532, 0.837, 0.804, 0.810, 0.698, 0.678),
    ("MS", "sinusoids"): (0.799, 0.916, 0.581, 0.813, 0.723, 0.753, 0.692),
}
# For each of IMAGES, the mean of the thesis's three: mean minimum distance, Dice, Hausdorff distance.
TABLES_8 = {
    0.7: ((1.05, 0.953, 10.0), (0.84, 0.823, 2.5), (1.16, 0.763, 5.9)),
    0.8: ((1.08, 0.950, 11.2), (0.71, 0.837, 2.3), (1.34, 0.740, 6.3)),
    1.0: ((1.26, 0.940, 14.8), (0.72, 0.843, 3.9), (1.44, 0.740, 7.7)),
}
# For each of IMAGES: the accepted outline's Dice and mean minimum distance, the edits, and how far they moved it.
TABLES_10 = {
    ("langevin", "learned"): ((0.961, 0.79, 10.5, 4.4), (0.875, 0.63, 8.2, 2.8), (0.796, 1.15, 10.3, 2.8)),
    ("langevin", "uninformed"): ((0.961, 0.77, 16.1, 6.2), (0.868, 0.63, 8.7, 3.0), (0.798, 1.23, 11.6, 2.8)),
    ("gp", "learned"): ((0.945, 1.09, 4.9, 3.7), (0.857, 0.70, 2.4, 1.5), (0.782, 1.38, 2.7, 1.9)),
    ("gp", "uninformed"): ((0.931, 1.37, 9.9, 4.3), (0.851, 0.73, 3.7, 1.6), (0.758, 1.47, 4.3, 2.0)),
}


@dataclass(frozen=True)
class Shapes:
    """Sections, with patients split between training and testing. As in the thesis, lengths are in pixels."""

    training: list[Region]
    testing: list[Region]
    priors: ShapePriors


@cache
def shapes(folder, kind):
    """The MS patients who also have scored images are never trained on."""
    rng, split = np.random.default_rng(0), ([], [])
    paths = sorted((folder / "training" / f"{kind.lower()}-masks").glob("*.nii.gz"))
    patient_of = {path: path.name.removesuffix(".nii.gz").split("_lesion")[0] for path in paths}
    tested = {*sorted(set(patient_of.values()))[::2], *ALSO_SCORED}
    for path in paths:
        mask = Region.of(read_volume(path).voxels).mask
        found = (piece for each in mask[::3] for piece in pieces(Region.of(each)) if piece.count >= 16)
        split[patient_of[path] in tested].extend(found)
    training, testing = (some(each, rng, 1000) for each in split)
    return Shapes(training, testing, fit_priors([(section, (1, 1)) for section in training], rng))


def _star_shaped(section):
    return kernel_centre(region_loops(section)[0], 1.0) is not None


def _described(loop):
    """A loop's radii by arc length and by angle, and its smoothness."""
    deepest, centre = deepest_centre(loop), kernel_centre(loop, 1.0)
    steps = resample(loop, len(loop), closed=True)
    return (
        by_arc_length(loop, deepest),
        by_angle(loop, deepest if centre is None else centre),
        reference.smoothness(steps),
    )


def _on_pixels(loop):
    """So that no score can tell a made-up shape by its lack of a staircase."""
    section = max(pieces(rasterise([loop - loop.min(axis=0) + 1], (9999, 9999))), key=lambda piece: piece.count)
    return region_loops(section)[0]


def _scores(known, seen, loops):
    """Each column of Table 7.2, for each loop. `seen` are the training loops, described."""
    (along, radii, smoothness), (_, seen_radii, seen_smoothness) = _each_described(loops), seen
    for model in ("langevin", "gp"):
        yield known.priors.by_arc_length.score(along, model)
        yield known.priors.by_angle.score(radii, model)
    yield reference.DescriptorModel.fit(seen_smoothness).score(smoothness)
    for harmonics in (3, 10):
        model = reference.DescriptorModel.fit(reference.fourier(seen_radii, harmonics))
        yield model.score(reference.fourier(radii, harmonics))


def _each_described(loops):
    return [np.array(each) for each in zip(*map(_described, loops), strict=True)]


def table_7_2(data):
    """Table 7.2: AUC of each score, real star-shaped sections against made-up ones. s is by arc length, a by angle."""
    yield "Shapes", "Against", "Langevin s", "Langevin a", "GP s", "GP a", "Smoothness", "Fourier 3", "Fourier 10"
    rng = np.random.default_rng(0)
    for kind in RADII:
        known = shapes(data.folder, kind)
        seen, real = (
            [region_loops(section)[0] for section in each[:400] if _star_shaped(section)]
            for each in (known.training, known.testing)
        )
        seen, like = _each_described(seen), _each_described(real)[1]
        positives = list(_scores(known, seen, real))
        for name, negative in (("circles", reference.noisy_circle), ("sinusoids", reference.noisy_sinusoid)):
            lengths = (round(arc_lengths(loop)[-1]) for loop in real)
            made = [negative(radii, length, rng) for radii, length in zip(like, lengths, strict=True)]
            for label, loops in ((name, made), (f"{name}, on pixels", map(_on_pixels, made))):
                pairs = zip(positives, _scores(known, seen, loops), strict=True)
                ours = [auc(np.concatenate(pair), np.arange(2 * len(real)) < len(real)) for pair in pairs]
                yield kind, label, *_beside(ours, TABLE_7_2[kind, name], [3] * 7)


def labelled_images(data, images):
    """A preset with priors that never saw the shape, a slice, its true section, and a click in it."""
    rng, kind = np.random.default_rng(0), images.split()[1]
    known, (least, most) = shapes(data.folder, kind), np.pi * np.square(RADII[kind])
    if images == "real MS":
        for scan, _ in data.scans("ms-flair"):
            preset = load_preset(data.preset_for("ms-flair", scan.patient))
            for view, truth in some((each for each in sections(scan, least, most) if _star_shaped(each[1])), rng, 2):
                yield replace(preset, priors=known.priors), view, truth, click_inside(truth, rng)
        return
    preset = replace(load_preset("general"), priors=known.priors)
    for section in [each for each in known.testing if least <= each.count <= most and _star_shaped(each)][:IMAGES_EACH]:
        mask = np.pad(section.mask, 48)
        image = ndimage.uniform_filter(rng.normal(np.where(mask, FOREGROUND, BACKGROUND), NOISE), 3)[None]
        view, truth = Slice((Volume(image, Grid.of_spacing(image.shape, (1, 1, 1))),), Plane(2, 0)), Region.of(mask)
        yield preset, view, truth, click_inside(truth, rng)


def _beside(ours, theirs, digits):
    return [f"{our:.{n}f} ({their:.{n}f})" for our, their, n in zip(ours, theirs, digits, strict=True)]


def tables_8(data):
    """Tables 8.3 to 8.5: the RACM on the gradient, after one click. At an image weight of 1 it has no shape prior."""
    yield "Images", "Image weight", "Prior", "Mean distance", "Dice", "Hausdorff distance"
    for at, images in enumerate(IMAGES):
        cases = list(labelled_images(data, images))
        for weight, prior in ((0.7, "langevin"), (0.7, "gp"), (0.8, "langevin"), (1.0, "langevin")):
            settings, rows = Settings(engine="racm", evidence="gradient", image_weight=weight, racm_prior=prior), []
            for preset, view, truth, click in cases:
                contour = Segmenter(view.volumes[0], preset, settings=settings).outline(view.plane.to_points(click))
                mean, worst = mean_and_worst_distance(contour.loop, true_boundary(truth, view.shape))
                rows.append((mean, contour.section.dice(truth), worst))
            figures = _beside(np.mean(rows, axis=0), TABLES_8[weight][at], (2, 3, 1))
            ours_alone = [figure.split()[0] for figure in figures]  # the thesis has no RACM with a GP
            yield images, weight, prior if weight < 1 else "none", *(ours_alone if prior == "gp" else figures)


def _edited(segmenter, view, truth, click):
    """The Dice after no edit and after two; then, of the accepted outline, the figures of TABLES_10."""
    true, through, drawn = true_boundary(truth, view.shape), [], []
    while len(drawn) <= MOST_EDITS:
        drawn.append(segmenter.outline(view.plane.to_points(click), through))
        mean, worst = mean_and_worst_distance(drawn[-1].loop, true)
        if worst <= ACCEPTED_PIXELS:
            break
        through.append(view.plane.to_points(worst_point(drawn[-1].loop, true)))
    dice = (each.section.dice(truth) for each in (drawn[0], drawn[:3][-1], drawn[-1]))
    return *dice, mean, len(drawn) - 1, mean_and_worst_distance(drawn[0].loop, drawn[-1].loop)[1]


def tables_10(data):
    """Tables 10.1 to 10.3 and 10.9 to 10.11: a reader corrects until no point is 2 pixels off, at most 12 times."""
    yield (
        "Images",
        "Evidence",
        "Engine",
        "Prior",
        "Dice, no edit",
        "Dice, 2 edits",
        "Dice",
        "Mean distance",
        "Edits",
        "Moved",
    )
    tools = [("gradient", *each) for each in TABLES_10] + [
        ("learned", engine, "learned") for engine in ("langevin", "gp")
    ]
    for at, images in enumerate(IMAGES):
        cases = list(labelled_images(data, images))
        for evidence, engine, prior in tools:
            settings, rows = Settings(engine=engine, evidence=evidence, image_weight=0.75), []
            for preset, view, truth, click in cases:
                if prior == "uninformed":
                    plain = reference.uninformed(preset.priors.calibrated, np.sqrt(truth.count / np.pi))
                    preset = replace(preset, priors=replace(preset.priors, calibrated=plain))
                rows.append(_edited(Segmenter(view.volumes[0], preset, settings=settings), view, truth, click))
            first, second, *last = np.mean(rows, axis=0)
            yield (
                images,
                evidence,
                engine,
                prior,
                first,
                second,
                *_beside(last, TABLES_10[engine, prior][at], (3, 2, 1, 1)),
            )


if __name__ == "__main__":
    run(__doc__, [table_7_2, tables_8, tables_10])
