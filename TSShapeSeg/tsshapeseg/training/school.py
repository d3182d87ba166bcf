"""The training loop: many simulated readers at work at once, and one step of learning from each batch of questions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.learned import TURNS, turned, unturned
from tsshapeseg.evidence.network import Weights
from tsshapeseg.evidence.prompts import Question
from tsshapeseg.geometry import Region
from tsshapeseg.training.gradients import Differentiate
from tsshapeseg.training.lessons import Lesson, lesson
from tsshapeseg.training.optimiser import Optimiser
from tsshapeseg.training.scans import LabelledScan

Source = Callable[[np.random.Generator], tuple[LabelledScan, int]]
"""Makes a scan to learn from, and says which kind of preset it teaches."""

POOL = 96  # scans at hand
LESSONS_A_SCAN = 24
CROSS_ENTROPY_WEIGHT = 4.0


@dataclass
class _Reader:
    lesson: Lesson
    kind: int
    question: Question
    truth: Region


def loss_and_slope(inside: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """Cross entropy plus soft Dice loss over a batch, and its slope at each log odds."""
    chance, cells = expit(inside), (1, 2, 3)
    overlap = 2 * (chance * truth).sum(axis=cells, keepdims=True) + 8
    total = (chance + truth).sum(axis=cells, keepdims=True) + 8
    loss = CROSS_ENTROPY_WEIGHT * (np.logaddexp(0, inside) - truth * inside).mean() + 1 - (overlap / total).mean()
    slope = CROSS_ENTROPY_WEIGHT * (chance - truth) / inside[0].size
    slope += (overlap / total - 2 * truth) / total * chance * (1 - chance)
    return float(loss), slope / len(inside)


def _readers(source: Source, rng: np.random.Generator, pool: int) -> Iterator[_Reader]:
    scans: list[tuple[LabelledScan, int]] = []
    while True:
        scan, kind = source(rng)
        if not scan.lesions:
            continue
        scans = [*scans[1 - pool :], (scan, kind)]
        for _ in range(LESSONS_A_SCAN * len(scans) // pool + 1):
            scan, kind = scans[rng.integers(len(scans))]
            across = len(scan.mask) > 15 and rng.random() < 0.08
            steps = lesson(scan, int(rng.integers(2)) if across else 2, rng)
            if first := next(steps, None):
                yield _Reader(steps, kind, *first)


def learn(
    weights: Weights,
    source: Source,
    rates: Iterable[float],
    differentiate: Differentiate,
    rng: np.random.Generator,
    *,
    batch: int,
    pool: int = POOL,
) -> Iterator[tuple[Weights, float]]:
    """Takes one step at each learning rate, and yields the weights, which it goes on changing, and the loss."""
    optimiser, arrivals = Optimiser(weights), _readers(source, rng, pool)
    readers = [next(arrivals) for _ in range(4 * batch)]
    for rate in rates:
        chosen = rng.choice(len(readers), batch, replace=False)
        turns = [TURNS[index] for index in rng.integers(len(TURNS), size=batch)]
        channels, conditions, truths = [], [], []
        for index, turn in zip(chosen, turns, strict=True):
            reader = readers[index]
            cells, condition = reader.question.encode(reader.kind)
            channels.append(turned(cells, turn))
            conditions.append(condition[None, None])
            truths.append(turned(reader.question.window.cover(reader.truth), turn)[..., None])
        inside, backward = differentiate(optimiser.weights, np.ascontiguousarray(channels), np.stack(conditions))
        loss, slope = loss_and_slope(inside, np.stack(truths))
        if not np.isfinite(loss):
            raise InputError("The fit of the evidence diverged. Check the scans for extreme values.")
        optimiser.step(backward(slope), rate)
        for index, turn, answer in zip(chosen, turns, inside[..., 0], strict=True):
            reader = readers[index]
            try:
                reader.question, reader.truth = reader.lesson.send(unturned(answer, turn))
            except StopIteration:
                readers[index] = next(arrivals)
        yield optimiser.weights, loss
