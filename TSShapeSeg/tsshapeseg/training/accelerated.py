"""The network's operations on PyTorch. Only the long training of the shipped presets uses this."""

import numpy as np
import torch
from torch.nn import functional

from tsshapeseg.evidence.network import LAYERS, Weights, forward
from tsshapeseg.training.gradients import Backward, Gradients

# bfloat16 is the faster where the processor has it, and many times slower where it is emulated.
_HAS_BFLOAT16 = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
PRECISION = torch.bfloat16 if _HAS_BFLOAT16 else torch.float32


class _TorchOps:
    relu, add = staticmethod(torch.relu_), staticmethod(torch.add)

    def __init__(self, weights: Weights) -> None:
        self.weights = {name: torch.from_numpy(value).requires_grad_() for name, value in weights.items()}

    def conv(self, x: torch.Tensor, name: str, stride: int = 1) -> torch.Tensor:
        size, entering, leaving = LAYERS[name]
        kernel = self.weights[f"{name}.weight"].view(size, size, entering, leaving).permute(3, 2, 0, 1)
        kernel = kernel.to(x.dtype, memory_format=torch.channels_last)
        return functional.conv2d(x, kernel, self.weights[f"{name}.bias"].to(x.dtype), stride, size // 2)

    def mean(self, x: torch.Tensor) -> torch.Tensor:
        return functional.adaptive_avg_pool2d(x, 1)

    def double(self, x: torch.Tensor) -> torch.Tensor:
        return functional.interpolate(x, scale_factor=2.0)


def with_torch(weights: Weights, channels: np.ndarray, conditions: np.ndarray) -> tuple[np.ndarray, Backward]:
    ops = _TorchOps(weights)
    inputs = (torch.from_numpy(array).to(PRECISION).permute(0, 3, 1, 2) for array in (channels, conditions))
    output = forward(ops, *inputs).permute(0, 2, 3, 1).float()

    def backward(slope: np.ndarray) -> Gradients:
        slopes = torch.autograd.grad(output, list(ops.weights.values()), torch.from_numpy(slope))
        return {name: value.numpy() for name, value in zip(ops.weights, slopes, strict=True)}

    return output.detach().numpy(), backward
