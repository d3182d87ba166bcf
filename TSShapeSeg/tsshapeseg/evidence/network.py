"""A small U-Net. Its layers are written once, over operations that prediction and training each supply."""

from collections.abc import Mapping
from typing import Any

import numpy as np

CELLS = 48
CHANNELS = 14
CONDITIONS = 16
Weights = Mapping[str, np.ndarray]

# Kernel size, channels in, channels out.
LAYERS = {
    "style": (1, CONDITIONS, 32),
    "style0": (1, 32, 16),
    "style1": (1, 32, 32),
    "style2": (1, 32, 64),
    "style3": (1, 32, 96),
    "down0": (3, CHANNELS, 16),
    "down1": (3, 16, 32),
    "encode1": (3, 32, 32),
    "down2": (3, 32, 64),
    "encode2": (3, 64, 64),
    "down3": (3, 64, 96),
    "encode3": (3, 96, 96),
    "overall": (1, 96, 96),
    "decode3": (3, 96, 96),
    "up2": (1, 96, 64),
    "decode2": (3, 64, 64),
    "settle2": (3, 64, 64),
    "up1": (1, 64, 32),
    "decode1": (3, 32, 32),
    "up0": (1, 32, 16),
    "decode0": (3, 16, 16),
    "out": (1, 16, 1),
}
SHAPES = {
    f"{name}.{part}": shape
    for name, (size, entering, leaving) in LAYERS.items()
    for part, shape in (("weight", (size * size * entering, leaving)), ("bias", (leaving,)))
}


def forward(ops: Any, channels: Any, conditions: Any) -> Any:
    """Log odds (n, rows, columns, 1) from `channels` (n, rows, columns, CHANNELS) and `conditions` (n, 1, 1, _)."""
    conv, relu, add = ops.conv, ops.relu, ops.add
    style = relu(conv(conditions, "style"))
    skips, x = [], channels
    for level in range(4):
        x = relu(add(conv(x, f"down{level}", 2 if level else 1), conv(style, f"style{level}")))
        if level:
            x = add(x, relu(conv(x, f"encode{level}")))
        skips.append(x)
    x = add(x, conv(ops.mean(x), "overall"))
    x = add(x, relu(conv(x, "decode3")))
    for level in (2, 1, 0):
        x = relu(conv(add(ops.double(conv(x, f"up{level}")), skips[level]), f"decode{level}"))
        if level == 2:
            x = add(x, relu(conv(x, "settle2")))
    return conv(x, "out")


def patches(x: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Each cell's neighbourhood as one row, so that a convolution is one matrix product."""
    if size == 1:
        return x
    count, rows, columns, depth = x.shape
    padded = np.zeros((count, rows + 2, columns + 2, depth), x.dtype)
    padded[:, 1:-1, 1:-1] = x
    image, row, column, value = padded.strides
    shape = (count, rows // stride, columns // stride)
    view = np.ndarray((*shape, 3, 3 * depth), x.dtype, padded, 0, (image, row * stride, column * stride, row, value))
    return view.reshape(*shape, 9 * depth)


class ArrayOps:
    """The operations of `forward`, for prediction."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def conv(self, x: np.ndarray, name: str, stride: int = 1) -> np.ndarray:
        rows = patches(x, LAYERS[name][0], stride)
        result = rows.reshape(-1, rows.shape[-1]) @ self.weights[f"{name}.weight"]
        result += self.weights[f"{name}.bias"]
        return result.reshape(*rows.shape[:-1], -1)

    def relu(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(x, 0)

    def add(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x + y

    def mean(self, x: np.ndarray) -> np.ndarray:
        return x.mean(axis=(1, 2), keepdims=True)

    def double(self, x: np.ndarray) -> np.ndarray:
        return x.repeat(2, axis=2).repeat(2, axis=1)
