"""Back-propagation through the network, in NumPy, so that training needs nothing installed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsshapeseg.evidence.network import LAYERS, ArrayOps, Weights, forward, patches

Gradients = dict[str, np.ndarray]
Backward = Callable[[np.ndarray], Gradients]
Differentiate = Callable[[Weights, np.ndarray, np.ndarray], tuple[np.ndarray, Backward]]
"""Gives the log odds, and a function from the loss's slope at each of them to its slope at each weight."""


@dataclass(eq=False)
class _Node:
    value: np.ndarray
    slope: np.ndarray | float = 0.0
    is_input: bool = False


class _Tape:
    """The operations of `forward`, each noting how to pass a slope back."""

    def __init__(self, weights: Weights) -> None:
        self.ops, self.weights = ArrayOps(weights), weights
        self.gradients: Gradients = {}
        self.steps: list[tuple[_Node, _Node, Callable[[np.ndarray], np.ndarray | float]]] = []

    def _note(self, value: np.ndarray, *sources: tuple[_Node, Callable[[np.ndarray], np.ndarray | float]]) -> _Node:
        result = _Node(value)
        self.steps += [(result, source, back) for source, back in sources]
        return result

    def conv(self, x: _Node, name: str, stride: int = 1) -> _Node:
        size, entering, leaving = LAYERS[name]
        weight = self.weights[f"{name}.weight"]

        def back(slope: np.ndarray) -> np.ndarray | float:
            flat = slope.reshape(-1, leaving)
            self.gradients[f"{name}.weight"] = patches(x.value, size, stride).reshape(len(flat), -1).T @ flat
            self.gradients[f"{name}.bias"] = flat.sum(axis=0)
            if x.is_input:
                return 0.0
            if size == 1:
                return (flat @ weight.T).reshape(x.value.shape)
            count, rows, columns, _ = x.value.shape
            padded = np.zeros((count, rows + 2, columns + 2, entering), slope.dtype)
            for tap, kernel in enumerate(weight.reshape(9, entering, leaving)):
                row, column = divmod(tap, 3)
                reached = padded[:, row : row + rows : stride, column : column + columns : stride]
                reached += (flat @ kernel.T).reshape(reached.shape)
            return padded[:, 1:-1, 1:-1]

        return self._note(self.ops.conv(x.value, name, stride), (x, back))

    def relu(self, x: _Node) -> _Node:
        return self._note(self.ops.relu(x.value), (x, lambda slope: slope * (x.value > 0)))

    def add(self, x: _Node, y: _Node) -> _Node:
        """`y` is of the same shape as `x`, or one value a channel."""
        same = x.value.shape == y.value.shape
        to_y = (lambda slope: slope) if same else (lambda slope: slope.sum(axis=(1, 2), keepdims=True))
        return self._note(x.value + y.value, (x, lambda slope: slope), (y, to_y))

    def mean(self, x: _Node) -> _Node:
        cells = x.value.shape[1] * x.value.shape[2]
        return self._note(self.ops.mean(x.value), (x, lambda slope: np.broadcast_to(slope / cells, x.value.shape)))

    def double(self, x: _Node) -> _Node:
        def back(slope: np.ndarray) -> np.ndarray:
            rows = slope[:, ::2] + slope[:, 1::2]
            return rows[:, :, ::2] + rows[:, :, 1::2]

        return self._note(self.ops.double(x.value), (x, back))


def with_numpy(weights: Weights, channels: np.ndarray, conditions: np.ndarray) -> tuple[np.ndarray, Backward]:
    tape = _Tape(weights)
    output = forward(tape, _Node(channels, is_input=True), _Node(conditions, is_input=True))

    def backward(slope: np.ndarray) -> Gradients:
        output.slope = slope
        for result, source, back in reversed(tape.steps):
            source.slope = source.slope + back(np.asarray(result.slope))
        tape.steps.clear()  # the closures refer to the tape, and would hold every layer until a collection
        return tape.gradients

    return output.value, backward
