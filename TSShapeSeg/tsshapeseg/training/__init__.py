"""Labelled scans in, a preset out."""

from typing import Any


def __getattr__(name: str) -> Any:
    """Lazy, so that the demo's phantom does not load the training code."""
    if name in ("Training", "train_preset"):
        from tsshapeseg.training import own

        return getattr(own, name)
    raise AttributeError(f"module 'tsshapeseg.training' has no attribute {name!r}")
