"""Muon (Jordan et al. 2024) for the convolutions and Adam for the rest: it needs far fewer steps than Adam alone."""

import numpy as np

from tsshapeseg.evidence.network import SHAPES, Weights
from tsshapeseg.training.gradients import Gradients

MOMENTUM, SQUARE_MOMENTUM, DECAY = 0.92, 0.99, 0.03


def initial_weights(rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {
        name: (rng.standard_normal(shape, np.float32) / shape[0] ** 0.5 if len(shape) == 2 else np.zeros(shape, "f4"))
        for name, shape in SHAPES.items()
    }


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Newton-Schulz steps that bring every singular value near 1."""
    if len(matrix) < matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return matrix


class Optimiser:
    def __init__(self, weights: Weights) -> None:
        self.weights = {name: np.array(value, np.float32) for name, value in weights.items()}
        self.means = {name: np.zeros_like(value) for name, value in self.weights.items()}
        self.squares = {name: np.zeros_like(value) for name, value in self.weights.items()}
        self.steps = 0

    def step(self, gradients: Gradients, rate: float) -> None:
        self.steps += 1
        for name, weight in self.weights.items():
            gradient, mean = gradients[name], self.means[name]
            mean += (1 - MOMENTUM) * (gradient - mean)
            if weight.ndim == 2 and weight.shape[1] > 1:
                update = _orthogonalised(mean + (1 - MOMENTUM) * (gradient - mean)) * (0.2 * max(weight.shape) ** 0.5)
                update += DECAY * weight
            else:
                self.squares[name] += (1 - SQUARE_MOMENTUM) * (gradient**2 - self.squares[name])
                update = mean / (np.sqrt(self.squares[name] / (1 - SQUARE_MOMENTUM**self.steps)) + 1e-10)
            weight -= rate * update
