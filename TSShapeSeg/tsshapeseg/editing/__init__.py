"""What each click, drag and key does to one segment, with no GUI; the log of it, and its replay."""

from tsshapeseg.editing.canvas import Canvas, Limits, MemoryCanvas
from tsshapeseg.editing.editor import Editor
from tsshapeseg.editing.log import LOG_TAG, Setup
from tsshapeseg.editing.memory import Memories
from tsshapeseg.editing.replaying import replay

__all__ = ["LOG_TAG", "Canvas", "Editor", "Limits", "Memories", "MemoryCanvas", "Setup", "replay"]
