"""Training the texture SVMs (Shepherd 2009, 6.2.2 to 6.2.4). This alone needs scikit-learn."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.patches import WINDOWS, Levels, patches
from tsshapeseg.evidence.texture import TextureSvm
from tsshapeseg.geometry import Region, Slice

FEWEST_PIXELS = 12
MOST_PIXELS = 400  # of each class; prediction takes time in proportion
MOST_SLICES = 100
DECAY_PIXELS = 2.0
NEAR_SHARE = 0.75  # share of the positives that are drawn as near the boundary as the negatives
REACH_PIXELS = 12
WIDTHS, COSTS = (0.5, 0.1, 2.5), (3.0, 0.5, 20.0)  # the first of each is the default; widths are relative to the data


def fit_texture(
    examples: Sequence[tuple[Slice, Region]],
    kind: str = "region",
    rng: np.random.Generator | None = None,
    search: bool = False,
) -> TextureSvm:
    """Learns from slices, each with all that is outlined on it as a 2D region.

    `search` chooses the kernel's width and the cost by cross-validation, and takes about twenty times as long.
    """
    features, labels = labelled_patches(examples, kind, rng or np.random.default_rng(0))
    width, cost = WIDTHS[0], COSTS[0]
    if search:
        width, cost = max(product(WIDTHS, COSTS), key=lambda pair: _held_out_auc(features, labels, kind, *pair))
    return fit_svm(features, labels, kind, width, cost)


def labelled_patches(
    examples: Sequence[tuple[Slice, Region]], kind: str, rng: np.random.Generator, most: int = MOST_PIXELS
) -> tuple[np.ndarray, np.ndarray]:
    """Features and bool labels, slice after slice, with as many negatives as positives from each."""
    if kind not in WINDOWS:
        raise InputError(f"A texture SVM's kind must be region or boundary, not {kind!r}.")
    examples = [(view, section) for view, section in examples if section]
    if len({len(view.volumes) for view, _ in examples}) > 1:
        raise InputError("Every slice that a texture is learned from must have the same number of contrasts.")
    if (drawn := sum(section.count for _, section in examples)) < FEWEST_PIXELS:
        raise InputError(f"Learning a texture needs at least {FEWEST_PIXELS} outlined pixels, and there are {drawn}.")
    examples = [examples[index] for index in np.sort(rng.permutation(len(examples))[:MOST_SLICES])]
    shares = np.sqrt([section.count for _, section in examples])
    levels, features, labels = Levels(), [], []
    for (view, section), share in zip(examples, shares / shares.sum(), strict=True):
        rows, columns = _balanced_pixels(view, section, kind, int(np.ceil(most * share)), rng)
        if len(rows):
            features.append(patches(view, levels, kind, len(view.volumes), rows, columns))
            labels.append(np.arange(len(rows)) < len(rows) // 2)
    if sum(map(len, labels)) < FEWEST_PIXELS:
        raise InputError("Learning a texture needs some tissue that is not outlined, beside what is.")
    return np.vstack(features), np.concatenate(labels)


def _balanced_pixels(view: Slice, section: Region, kind: str, most: int, rng: np.random.Generator) -> np.ndarray:
    """Rows and columns of positives, then of as many negatives: near the positives, but not touching them."""
    box = section.padded_box(REACH_PIXELS, view.shape)
    positive = section.within(box)
    if kind == "boundary":
        positive &= ~ndimage.binary_erosion(positive, border_value=1)
    distance = ndimage.distance_transform_edt(~positive).ravel()
    # A region's negatives may touch it: with a gap on one side only, the zero level would lie outside the lesion.
    candidates = np.flatnonzero(distance > (1.5 if kind == "boundary" else 0))
    count = min(most, int(positive.sum()), len(candidates))
    if not count:
        return np.empty((2, 0), int)
    chances = np.exp(-np.minimum(distance[candidates] / DECAY_PIXELS, 30))
    # Were only the negatives near the boundary, they would outnumber the positives there and push it inwards.
    near = np.exp(-ndimage.distance_transform_edt(positive)[positive] / DECAY_PIXELS)
    near = NEAR_SHARE * near / near.sum() + (1 - NEAR_SHARE) / near.size
    chosen = np.concatenate([
        rng.choice(np.flatnonzero(positive), count, replace=False, p=near),
        rng.choice(candidates, count, replace=False, p=chances / chances.sum()),
    ])  # fmt: skip
    return np.add(np.unravel_index(chosen, positive.shape), [[box[0].start], [box[1].start]])


def fit_svm(features: np.ndarray, labels: np.ndarray, kind: str, width: float, cost: float) -> TextureSvm:
    try:
        from sklearn.svm import SVC
    except ImportError as error:
        raise InputError("Learning a texture needs scikit-learn, which is not installed.") from error

    if (spread := float(features.var(axis=0).sum())) < 1e-9:
        raise InputError("The image is flat in and around the outlines, so there is no texture to learn.")
    fitted = SVC(C=cost, gamma=width / spread).fit(features, labels)
    vectors, weights = fitted.support_vectors_.astype(np.float32), fitted.dual_coef_[0].astype(np.float32)
    return TextureSvm(kind, vectors, weights, float(fitted.intercept_[0]), width / spread)


def auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The area under the ROC curve: the chance that a positive scores above a negative."""
    negatives = np.sort(scores[~labels])
    beaten = np.searchsorted(negatives, scores[labels], "left") + np.searchsorted(negatives, scores[labels], "right")
    return float(beaten.mean() / 2 / len(negatives))


def _held_out_auc(features: np.ndarray, labels: np.ndarray, kind: str, width: float, cost: float) -> float:
    """Each fold is a third of either class, in order, so it mostly comes from slices that the others do not."""
    folds = np.where(labels, np.cumsum(labels) - 1, np.cumsum(~labels) - 1) * 3 // labels.sum()
    scores = []
    for held in (folds == fold for fold in range(3)):
        scores.append(
            auc(fit_svm(features[~held], labels[~held], kind, width, cost).decide(features[held]), labels[held])
        )
    return float(np.mean(scores))
