"""All the code that knows of Slicer.

Slicer's loader looks for the effect's class on this package, and replaces the package if it is not there. Slicer also
imports this at every start, so whatever needs scipy is imported only when it is first used.
"""

from TSShapeSegLib.LesionContourEffect import EFFECT_NAME, LesionContourEffect, register_effect

__all__ = ["EFFECT_NAME", "LesionContourEffect", "register_effect"]
