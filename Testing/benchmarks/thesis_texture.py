"""The texture experiments of Shepherd 2009 on other data, with the thesis's figures in brackets."""

import time

import numpy as np
from labelled import run
from scipy import ndimage, special, stats
from thesis_readers import anchored, steered, way_round

from tsshapeseg import Segmenter, Settings
from tsshapeseg.evidence.patches import WINDOWS, Levels, patches
from tsshapeseg.evidence.texture_fit import auc, fit_texture
from tsshapeseg.geometry import Grid, Volume
from tsshapeseg.geometry.polygon import rasterise
from tsshapeseg.priors.series import to_loop
from tsshapeseg.training.scans import LabelledScan

# Our group, and the contrast of the thesis that it stands beside.
CONTRASTS = {"ms-flair": "PD", "ms-t2": "T2"}
TABLE_6_3 = {
    ("PD", "region"): (0.928, 0.924, 0.836),
    ("PD", "boundary"): (0.875, 0.705, 0.610),
    ("T2", "region"): (0.927, 0.881, 0.854),
    ("T2", "boundary"): (0.858, 0.687, 0.624),
    ("textures", "region"): (1.0, "-", 0.93),
    ("textures", "boundary"): (0.95, "-", "-"),
}
TABLE_6_4 = {("PD", "region"): 0.937, ("PD", "boundary"): 0.774, ("T2", "region"): 0.937, ("T2", "boundary"): 0.783}
TABLE_6_5 = {"gradient": 56.7, "region-svm": 40.0, "boundary-svm": 66.0}  # means of the five users
SIZE = 320
# Between the textures' means, in deviations: what gives the thesis's AUC of 0.93 for intensity alone.
MS_CONTRAST = np.sqrt(2) * special.ndtri(0.93)


def beside(ours, theirs):
    return [f"{our:.3f} ({their})" for our, their in zip(ours, theirs, strict=True)]


def sampled_pixels(view, section, kind, rng, most=200):
    """Features and labels as 6.2.2.1 samples them: negatives near the positives, but never touching them."""
    positive = section.full(view.shape)
    if kind == "boundary":
        positive &= ~ndimage.binary_erosion(positive)
    distance = ndimage.distance_transform_edt(~positive).ravel()
    count, chances = min(most, int(positive.sum())), np.exp(-distance / 2) * (distance > 1.5)
    chosen = [
        *rng.choice(np.flatnonzero(positive), count, replace=False),
        *rng.choice(distance.size, count, replace=False, p=chances / chances.sum()),
    ]
    return patches(view, Levels(), kind, 1, *np.unravel_index(chosen, view.shape)), np.arange(2 * count) < count


def _tested(svm, slices, rng):
    """The SVM's decisions, the pixels' own intensities and the labels."""
    samples = [sampled_pixels(view, section, svm.kind, rng, 6000 // len(slices)) for view, section in slices]
    features, labels = (np.concatenate(each) for each in zip(*samples, strict=True))
    return svm.decide(features), features[:, WINDOWS[svm.kind].index((0, 0))], labels


def _aucs(tests):
    _, intensities, labels = (np.concatenate(each) for each in zip(*tests, strict=True))
    return *np.mean([(auc(svm, on), auc(raw, on)) for svm, raw, on in tests], axis=0), auc(intensities, labels)


def textured(rng, contrast):
    """A shape of equation 6.7, of a blotchy texture on a woven one. Both have Gaussian histograms of one width."""
    angles = np.linspace(0, 2 * np.pi, 70, endpoint=False) + rng.uniform(0, 2 * np.pi)
    radii = 120 + 15 * np.sin(rng.integers(2, 7) * angles) + rng.normal(0, np.sqrt(2.5), 70)
    mask = rasterise([SIZE / 2 + to_loop(radii)], (SIZE, SIZE)).full((SIZE, SIZE))
    noise, (rows, columns) = rng.normal(size=(5, SIZE, SIZE)), np.indices(mask.shape)
    stone = sum(blur * ndimage.gaussian_filter(each, blur) for blur, each in zip((1, 3), noise, strict=False))
    rows, columns = np.array([rows, columns]) + 30 * ndimage.gaussian_filter(noise[2:4], (0, 8, 8))
    fabric = np.sin(1.3 * rows) * np.sin(1.1 * columns) + 0.4 * noise[4]
    stone, fabric = (special.ndtri((stats.rankdata(each) - 0.5) / each.size) for each in (stone, fabric))
    image = np.where(mask.ravel(), stone + contrast, fabric).reshape(1, SIZE, SIZE)
    return LabelledScan("texture", "texture", Volume(image, Grid.of_spacing(image.shape, (1, 1, 1))), mask[None])


def _texture_svms(rng, contrast):
    slices = [each for _ in range(4) for each in textured(rng, contrast).slices()]
    return {kind: fit_texture(slices, kind, rng, search=True) for kind in WINDOWS}


def table_6_3(data):
    """Table 6.3: AUC of the SVM, each patient left out, and of intensity in each scan and over all scans."""
    yield "Images (thesis)", "Pixels", "SVM", "Intensity, each scan", "Intensity, all scans"
    rng = np.random.default_rng(0)
    for group, contrast in CONTRASTS.items():
        slices = [(scan.patient, list(scan.slices())) for scan, _ in data.scans(group)]
        for kind in WINDOWS:
            tests = []
            for left_out in dict(slices):
                others = [each for patient, own in slices if patient != left_out for each in own]
                svm = fit_texture(others, kind, rng, search=True)
                tests += [_tested(svm, own, rng) for patient, own in slices if patient == left_out]
            yield f"{group} ({contrast})", kind, *beside(_aucs(tests), TABLE_6_3[contrast, kind])
    for kind, svm in _texture_svms(rng, MS_CONTRAST).items():
        tests = [_tested(svm, list(textured(rng, MS_CONTRAST).slices()), rng) for _ in range(4)]
        yield "textures", kind, *beside(_aucs(tests), TABLE_6_3["textures", kind])


def table_6_4(data):
    """Table 6.4: AUC of an SVM trained on one slice and tested on the next, for each scan's fullest pair, both ways."""
    yield "Images (thesis)", "Pixels", "AUC", "Training, median ms"
    for group, contrast in CONTRASTS.items():
        pairs = []
        for scan, rng in data.scans(group):
            areas = scan.mask.sum(axis=(1, 2))
            first = int(np.minimum(areas[1:], areas[:-1]).argmax())
            pair = [each for each in scan.slices() if each[0].plane.index in (first, first + 1)]
            pairs += [(*pair, rng), (*pair[::-1], rng)]
        for kind in WINDOWS:
            scores, times = [], []
            for seen, unseen, rng in pairs:
                start, svm = time.perf_counter(), fit_texture([seen], kind, rng)
                times.append(1000 * (time.perf_counter() - start))
                scores.append(_aucs([_tested(svm, [unseen], rng)])[0])
            yield (
                f"{group} ({contrast})",
                kind,
                *beside([np.mean(scores)], [TABLE_6_4[contrast, kind]]),
                np.median(times),
            )


def table_6_5(data):
    """Table 6.5: anchors round six textured shapes, by steering runs of 100 steps, and by live preview."""
    yield "Histograms", "Evidence", "Steering", "Dice", "Live preview", "Dice"
    for histograms, contrast in (("as in MS", MS_CONTRAST), ("equal", 0)):
        rng = np.random.default_rng(0)
        svms, scans = _texture_svms(rng, contrast), [textured(rng, contrast) for _ in range(6)]
        for evidence, theirs in TABLE_6_5.items():
            settings, rows = Settings(evidence=evidence, run_length=100), []
            for number, scan in enumerate(scans):
                segmenter = Segmenter(scan.volume, settings=settings, texture=svms.get(evidence.split("-")[0]))
                ((view, truth),) = scan.slices()
                true = way_round(view, truth, np.random.default_rng(number))
                readings = steered(segmenter, true), anchored(segmenter.trace(true[0]), true)
                rows.append([(clicks, trace.close().section.dice(truth)) for clicks, trace in readings])
            steering, *others = np.mean(rows, axis=0).ravel()
            yield histograms, evidence, f"{steering:.1f} ({theirs if contrast else '-'})", *others


if __name__ == "__main__":
    run(__doc__, [table_6_3, table_6_4, table_6_5])
