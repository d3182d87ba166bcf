"""The Segment Editor effect's hooks. Slicer takes the class's name from this file's."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
from SegmentEditorEffects import AbstractScriptedSegmentEditorEffect
from slicer.i18n import tr as _

from TSShapeSegLib import EFFECT_NAME, new_adaptor
from TSShapeSegLib.effect_panel import EffectPanel
from TSShapeSegLib.keys import help_html

if TYPE_CHECKING:
    from TSShapeSegLib.session import Session

ICON = Path(__file__).parents[1] / "Resources" / "Icons" / "LesionContour.png"


class LesionContourEffect(AbstractScriptedSegmentEditorEffect):
    def __init__(self, scriptedEffect: Any) -> None:
        scriptedEffect.name = EFFECT_NAME
        scriptedEffect.title = _("Lesion contour")
        scriptedEffect.perSegment = True
        scriptedEffect.requireSegments = True
        super().__init__(scriptedEffect)
        self.session: Session | None = None

    def clone(self) -> Any:
        return new_adaptor()

    def icon(self) -> Any:
        return qt.QIcon(str(ICON))

    def helpText(self) -> str:
        return help_html()

    def setupOptionsFrame(self) -> None:
        self.panel = EffectPanel(self.scriptedEffect, self.command)
        self.scriptedEffect.addOptionsWidget(self.panel.widget)

    def setMRMLDefaults(self) -> None:
        EffectPanel.set_defaults(self.scriptedEffect)

    def updateGUIFromMRML(self) -> None:
        self.panel.show_options()
        if self.session:
            self.session.refresh()

    def activate(self) -> None:
        from TSShapeSegLib.session import Session

        self.deactivate()
        self.session = Session(self.scriptedEffect, self.panel)

    def deactivate(self) -> None:
        if self.session:
            self.session.close()
            self.session = None

    def cleanup(self) -> None:
        self.deactivate()

    def processInteractionEvents(self, interactor: Any, event: int, view: Any) -> bool:
        return bool(
            self.session and view.className() == "qMRMLSliceWidget" and self.session.on(interactor, event, view)
        )

    def processViewNodeEvents(self, node: Any, event: int, view: Any) -> None:
        if self.session and view.className() == "qMRMLSliceWidget":
            self.session.view_changed(view)

    def command(self, name: str) -> None:
        """What a key or a button does, by its name in `keys.KEYS`."""
        if self.session:
            self.session.command(name)
