"""The effect's options. It is made at Slicer's start, so it knows nothing of the engines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt

from TSShapeSegLib.controls import Status, button, column, label, row, silenced
from TSShapeSegLib.settings_panel import SettingsPanel

OPTIONS = {
    "trace": ("Trace", "Follow the boundary from anchor to anchor (M)."),
    "whole": ("Whole lesion", "Propagate each new outline through its lesion, in the same undo step."),
    "subtract": ("Subtract", "Take outlines out of the segment."),
    "show_evidence": ("Show evidence", "Tint what the evidence takes for lesion, round the mouse."),
}
BUTTONS = {
    "propagate": ("Propagate", "Carry the last outline through its lesion (P)."),
    "propagate_all": ("Propagate all", "Propagate each lesion that is drawn on one slice only (Shift+P)."),
    "least_sure": ("Least sure", "Go to the propagated slice that is least sure (U)."),
    "suggest": ("Suggest", "Propose other lesions that look like those drawn (S)."),
    "alternative": ("Alternative", "Another plausible outline, particle or closing (A)."),
    "accept": ("Accept", "Close the trace, or accept the suggestion (Enter)."),
    "skip": ("Skip", "Go on to the next suggestion (N)."),
    "run": ("Run", "Run the jetstream on from the tip (J)."),
    "learn": ("Learn texture", "Train the region SVM on what is drawn, and use it as the evidence."),
    "track": ("Follow through time", "Carry the segment to every frame, as a new sequence, and plot its volume."),
    "plot": ("Plot volume", "Plot the volume of each frame again, with your corrections."),
}
ROWS = (
    ("propagate", "propagate_all", "least_sure", "suggest"),
    ("alternative", "run", "accept", "skip", "learn"),
    ("track", "plot"),
)


class EffectPanel:
    """The options are the effect's parameters, each 0 or 1."""

    def __init__(self, effect: Any, command: Callable[[str], None]) -> None:
        self.effect, self.status, self.count = effect, Status(), label()
        self.count.styleSheet = "font-weight: bold"
        self.status.widget.minimumHeight = 36  # so that a message does not move the slidebars
        self.outline = qt.QRadioButton("Outline")
        self.outline.toolTip = "One click inside a lesion outlines it (M)."
        self.options = {}
        for name, (text, tip) in OPTIONS.items():
            option = self.options[name] = (qt.QRadioButton if name == "trace" else qt.QCheckBox)(text)
            option.toolTip = tip
            option.connect("toggled(bool)", lambda on, name=name: self.set_option(name, on))
        self.buttons = {name: button(text, tip, partial(command, name)) for name, (text, tip) in BUTTONS.items()}
        self.settings = SettingsPanel(self.status, lambda changed: command(f"changed_{changed.name}"))
        self.widget = column(
            qt.QWidget(),
            self.count,
            row(self.outline, *self.options.values()),
            *(row(*(self.buttons[name] for name in names)) for names in ROWS),
            self.status.widget,
            self.settings.widget,
        )

    @staticmethod
    def set_defaults(effect: Any) -> None:
        for name in OPTIONS:
            effect.setParameterDefault(name, 0)

    def chosen(self) -> dict[str, bool]:
        return {name: self.effect.parameter(name) == "1" for name in OPTIONS}

    def set_option(self, name: str, on: bool) -> None:
        self.effect.setParameter(name, int(on))

    def show_options(self) -> None:
        chosen = self.chosen()
        with silenced(*self.options.values()):
            self.outline.checked = not chosen["trace"]
            for name, option in self.options.items():
                option.checked = chosen[name]
