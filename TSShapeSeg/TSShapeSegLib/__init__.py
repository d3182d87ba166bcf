"""All the code that knows of Slicer.

Slicer imports this while it is still discovering modules, so the effect, and whatever needs scipy, load on first use.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

EFFECT_NAME = "Lesion contour"
EFFECT_CLASS = "LesionContourEffect"


def __getattr__(name: str) -> Any:
    """Slicer's loader looks for the effect's class on this package, and replaces the package if it is not there."""
    if name != EFFECT_CLASS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{name}"), name)  # in place of the module of that name
    return globals()[name]


def new_adaptor() -> Any:
    import qSlicerSegmentationsEditorEffectsPythonQt as effects

    __getattr__(EFFECT_CLASS)
    adaptor = effects.qSlicerSegmentEditorScriptedEffect(None)
    adaptor.setPythonSource(Path(__file__).with_name(f"{EFFECT_CLASS}.py").as_posix())
    return adaptor


def register_effect() -> None:
    """Slicer ignores a second effect of the same name, so this may be called again."""
    new_adaptor().self().register()
