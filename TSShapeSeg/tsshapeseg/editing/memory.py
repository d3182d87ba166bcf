"""What an editor knows that the voxels do not say."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from tsshapeseg.editing.outline import Outline
from tsshapeseg.editing.spread import Spread
from tsshapeseg.geometry import Region

MOST_SPREADS = 200


@dataclass(frozen=True, eq=False)
class Memory:
    """As it stands after one step. `setup` is the log's last such entry."""

    setup: dict[str, Any] | None = None
    last: Outline | None = None
    spreads: tuple[Spread, ...] = ()

    def with_spread(self, new: Spread, old: Spread | None = None) -> "Memory":
        return replace(self, spreads=(*(each for each in self.spreads[-MOST_SPREADS:] if each is not old), new))

    def spread_at(self, region: Region, axis: int) -> Spread | None:
        return next((each for each in self.spreads[::-1] if each.axis == axis and region & each.snapshot), None)


Memories = dict[Hashable, Memory]
"""By log and scan. Undo restores the log, and so brings back the memory that went with it."""
