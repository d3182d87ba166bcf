"""What a propagation gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from tsshapeseg.geometry import Region


@dataclass(frozen=True, eq=False)
class Propagation:
    """`region` is 3D and holds the `drawn` slices. `doubt`, from 0 to 1, is by index of the slices that were added.

    `warnings` say in words where the propagation stopped short of a lesion's natural end, as at a leak.
    """

    region: Region
    axis: int
    drawn: tuple[int, ...]
    doubt: Mapping[int, float]
    warnings: tuple[str, ...] = ()

    @property
    def least_sure(self) -> int | None:
        return max(self.doubt, key=self.doubt.__getitem__, default=None)
