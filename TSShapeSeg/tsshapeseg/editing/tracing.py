"""An open trace, with the actions that made it, so that it can be logged and made again."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tsshapeseg.editing.canvas import Allowed
from tsshapeseg.editing.log import Setup
from tsshapeseg.errors import InputError
from tsshapeseg.segmenter import Segmenter
from tsshapeseg.settings import Settings

if TYPE_CHECKING:  # the first outline should not wait for it
    from tsshapeseg.trace import Trace

Point = tuple[float, ...]


def rounded(point: Any) -> Point:
    """As the log keeps it. Every point is rounded before it is used."""
    return tuple(round(float(x), 2) for x in point)


def segmenter_for(setup: Setup, allowed: Allowed | None) -> Segmenter:
    return Segmenter(
        setup.volume,
        setup.preset,
        setup.seed,
        settings=setup.settings,
        contrasts=setup.contrasts,
        allowed=allowed,  # type: ignore[arg-type]
        texture=setup.texture,
    )


@dataclass(frozen=True, eq=False)
class Tracing:
    """Immutable. `setup`, and the key of the `limits`, are those under which the trace began."""

    setup: Setup
    limits: Hashable
    trace: "Trace"
    actions: tuple[tuple[Any, ...], ...] = ()
    alternatives: tuple["Trace", ...] = ()  # kept while the reader cycles through them

    ACTIONS = ("stroke", "anchor", "steer", "run", "drop", "paint", "alternative", "adjust")

    def after(self, actions: Sequence[Sequence[Any]]) -> "Tracing":
        tracing = self
        for name, *arguments in actions:
            tracing = getattr(tracing, self.ACTIONS[self.ACTIONS.index(name)])(*arguments)
        return tracing

    def stroke(self, towards: Point) -> "Tracing":
        """Turns a trace of one point into a short stroke, which gives the first run its direction."""
        trace, towards = self.trace, rounded(towards)
        ends = (trace.view.xy_of(point) for point in (trace.points[0], towards))
        begun = trace.begin(trace.view, trace.evidence, trace.settings, trace.seed, *ends)
        return self._then(begun, "stroke", towards)

    def anchor(self, point: Point) -> "Tracing":
        return self._then(self.trace.anchor(rounded(point)), "anchor", rounded(point))

    def steer(self, point: Point) -> "Tracing":
        return self._then(self.trace.steer(rounded(point)), "steer", rounded(point))

    def run(self) -> "Tracing":
        return self._then(self.trace.run(), "run")

    def drop(self) -> "Tracing":
        return self._then(replace(self.trace.drop_anchor(), evidence=self.trace.evidence), "drop")

    def paint(self, point: Point, radius_mm: float, erase: bool) -> "Tracing":
        point, radius_mm = rounded(point), round(radius_mm, 2)
        return self._then(self.trace.painted(point, radius_mm, erase=erase), "paint", point, radius_mm, erase)

    def alternative(self) -> "Tracing":
        """The next particle as the last run."""
        first, *others = self.alternatives or self.trace.alternatives()
        if not others:
            raise InputError("There is no other run to choose. Press J to run the jetstream first.")
        return replace(self._then(others[0], "alternative"), alternatives=(*others, first))

    def adjust(self, changes: dict[str, Any]) -> "Tracing":
        trace, settings = self.trace, self.trace.settings.changed(**changes)
        if "evidence" in changes:
            trace = replace(trace, evidence=segmenter_for(replace(self.setup, settings=settings), None).evidence)
        return self._then(trace.with_settings(settings), "adjust", changes)

    def under(self, settings: Settings) -> "Tracing":
        was = self.trace.settings.as_dict()
        changes = {name: value for name, value in settings.as_dict().items() if value != was[name]}
        return self.adjust(changes) if changes else self

    def _then(self, trace: "Trace", *action: Any) -> "Tracing":
        return Tracing(self.setup, self.limits, trace, (*self.actions, action))
