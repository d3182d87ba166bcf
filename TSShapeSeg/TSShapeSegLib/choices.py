"""The preset, settings, contrasts and learned texture. They live in one node, and so are saved with the scene."""

import json
from functools import cache, lru_cache
from os import PathLike, fspath
from typing import Any

import slicer

from tsshapeseg.errors import InputError
from tsshapeseg.settings import DEFAULTS, PRESETS, Settings

TAG = "TSShapeSeg"
VERSION = 1
CONTRAST_ROLE = "Contrast"


class Choices:
    """The preset and the settings outlast the closing of a scene, since a reader's next patient is read alike."""

    def __init__(self) -> None:
        self._carried: dict[str, str] = {}
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, self._before_close)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndCloseEvent, self._after_close)

    @property
    def node(self) -> Any:
        node = slicer.mrmlScene.GetSingletonNode(TAG, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(TAG)
            node.SetModuleName(TAG)
            node.SetName(TAG)
            node = slicer.mrmlScene.AddNode(node)
        return node

    @property
    def preset(self) -> str:
        """A shipped preset's name, or a file."""
        return self.node.GetParameter("Preset") or PRESETS[0]

    @preset.setter
    def preset(self, preset: str | PathLike[str]) -> None:
        from tsshapeseg.presets import load_preset

        load_preset(preset)
        self.node.SetParameter("Preset", fspath(preset))

    @property
    def settings(self) -> Settings:
        return _settings(self.node.GetParameter("Settings"))

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.node.SetParameter("Settings", json.dumps({"version": VERSION, **settings.as_dict()}, default=float))

    @property
    def texture(self) -> str:
        """As text; empty if none has been learned."""
        return self.node.GetParameter("Texture")

    @texture.setter
    def texture(self, text: str) -> None:
        self.node.SetParameter("Texture", text)

    @property
    def contrasts(self) -> list[Any]:
        node = self.node
        found = (
            node.GetNthNodeReference(CONTRAST_ROLE, at) for at in range(node.GetNumberOfNodeReferences(CONTRAST_ROLE))
        )
        return [volume for volume in found if volume]

    @contrasts.setter
    def contrasts(self, volumes: list[Any]) -> None:
        node = self.node
        was = node.StartModify()
        node.RemoveNodeReferenceIDs(CONTRAST_ROLE)
        for volume in volumes:
            node.AddNodeReferenceID(CONTRAST_ROLE, volume.GetID())
        node.Modified()
        node.EndModify(was)

    def _before_close(self, *_: object) -> None:
        self._carried = {name: self.node.GetParameter(name) for name in ("Preset", "Settings")}

    def _after_close(self, *_: object) -> None:
        for name, value in self._carried.items():
            self.node.SetParameter(name, value)


@cache
def choices() -> Choices:
    return Choices()


@lru_cache(maxsize=1)
def _settings(text: str) -> Settings:
    try:
        values = json.loads(text or "{}")
        if values.pop("version", VERSION) > VERSION:
            raise InputError("they are from a newer TSShapeSeg")
        return DEFAULTS.changed(**values)
    except (ValueError, TypeError, AttributeError) as error:
        cause = str(error).rstrip(".")
        raise InputError(
            f"The settings in this scene cannot be used: {cause}. Press Reset, in the settings."
        ) from error
