"""The preset and the slidebars, made from the one declaration of settings."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer

from tsshapeseg.errors import InputError
from tsshapeseg.settings import DEFAULTS, PARAMETERS, PRESETS, Parameter
from TSShapeSegLib.choices import choices
from TSShapeSegLib.controls import Status, button, column, fold, node_box, row, silenced
from TSShapeSegLib.watch import MODIFIED, Watch

FROM_FILE = "From a file…"
MOST_CONTRASTS = 2


class SettingsPanel:
    """Every such panel shows the scene's one set of choices. `changed` is told of the settings changed in this one."""

    def __init__(self, status: Status, changed: Callable[[Parameter], None] = lambda parameter: None) -> None:
        self.status, self.changed = status, changed
        self.preset = qt.QComboBox()
        self.preset.toolTip = "What kind of lesion is being outlined."
        self.preset.addItems([*PRESETS, FROM_FILE])
        self.preset.connect("activated(int)", self._choose_preset)
        self.controls = {parameter.name: self._control(parameter) for parameter in PARAMETERS}
        tip = "A further scan on the same grid, for the texture SVM and the level set."
        self.contrasts = [node_box("vtkMRMLScalarVolumeNode", tip) for _ in range(MOST_CONTRASTS)]

        main = qt.QWidget()
        main_form = qt.QFormLayout(main)
        main_form.setContentsMargins(0, 0, 0, 0)
        main_form.addRow("Preset", self.preset)
        more, self.form = fold("More settings")
        group = ""
        for parameter in PARAMETERS:
            if not parameter.main and group != (group := parameter.group):
                self.form.addRow(qt.QLabel(f"<b>{group}</b>"))
            (main_form if parameter.main else self.form).addRow(parameter.label, self.controls[parameter.name])
        self.form.addRow("Further contrasts", row(*self.contrasts))
        self.form.addRow(button("Reset", "Back to the default settings and the preset's texture.", self._reset))
        for box in self.contrasts:
            box.connect("nodeActivated(vtkMRMLNode*)", self._choose_contrasts)
        self.widget = column(qt.QWidget(), main, more)
        self._watch = Watch(MODIFIED, self.refresh)

    def open(self) -> None:
        for box in self.contrasts:
            box.setMRMLScene(slicer.mrmlScene)
        self._watch.follow(choices().node)
        self.refresh()

    def close(self) -> None:
        self._watch.follow(None)

    def refresh(self) -> None:
        preset, contrasts = choices().preset, [*choices().contrasts, *[None] * MOST_CONTRASTS]
        self.preset.setItemText(len(PRESETS), FROM_FILE if preset in PRESETS else f"{Path(preset).name}…")
        self.preset.currentIndex = PRESETS.index(preset) if preset in PRESETS else len(PRESETS)
        with silenced(*self.controls.values()), suppress(InputError):  # the next click will say
            for box, volume in zip(self.contrasts, contrasts, strict=False):
                box.setCurrentNodeID(volume.GetID() if volume else "")
            for parameter in PARAMETERS:
                control, value = self.controls[parameter.name], getattr(choices().settings, parameter.name)
                if parameter.choices:
                    control.currentIndex = parameter.choices.index(value)
                elif parameter.limits:
                    control.value = float(value)
                else:
                    control.checked = value

    def _control(self, parameter: Parameter) -> Any:
        change = partial(self._change, parameter)
        if options := parameter.choices:
            control = qt.QComboBox()
            control.addItems([str(option) for option in options])
            control.connect("currentIndexChanged(int)", lambda at: change(options[at]))
        elif parameter.limits:
            (low, high), whole = map(float, parameter.limits), isinstance(parameter.default, int)
            decimals = 0 if whole else max(0, 2 - math.floor(math.log10(high - low) + 0.5))
            control = ctk.ctkSliderWidget()
            control.decimals = decimals
            control.minimum, control.maximum, control.singleStep = low, high, 10.0**-decimals
            control.pageStep = (high - low) / 10
            control.suffix = f" {parameter.unit}".rstrip()
            control.connect("valueChanged(double)", lambda at: change(round(at) if whole else round(at, decimals)))
        else:
            control = qt.QCheckBox()
            control.connect("toggled(bool)", lambda on: change(bool(on)))
        control.toolTip = parameter.help
        return control

    def _change(self, parameter: Parameter, value: Any) -> None:
        with self.status.attempt("Settings"):
            choices().settings = choices().settings.changed(**{parameter.name: value})
            self.changed(parameter)

    def _choose_preset(self, at: int) -> None:
        with self.status.attempt("Preset"):
            if at < len(PRESETS):
                choices().preset = PRESETS[at]
            elif path := qt.QFileDialog.getOpenFileName(self.widget, "Open a trained preset", "", "Presets (*.npz)"):
                choices().preset = path
        self.refresh()

    def _choose_contrasts(self) -> None:
        choices().contrasts = [volume for box in self.contrasts if (volume := box.currentNode())]

    def _reset(self) -> None:
        choices().settings, choices().texture, choices().contrasts = DEFAULTS, "", []
