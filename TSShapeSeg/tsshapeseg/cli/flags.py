"""Command-line flags, made from the declaration of settings."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection
from pathlib import Path

from tsshapeseg.settings import PARAMETERS, Parameter, Settings

# These act only on what a reader does with the mouse.
_INTERACTIVE = {"keep_learning", *(each.name for each in PARAMETERS if each.group == "Trace")}


def flag_of(parameter: Parameter) -> str | None:
    return None if parameter.name in _INTERACTIVE else "--" + parameter.name.replace("_", "-")


def values_of(parameter: Parameter) -> str:
    """What a setting may be, in words."""
    if parameter.limits:
        return f"{parameter.limits[0]:g} to {parameter.limits[1]:g} {parameter.unit}".strip()
    return ", ".join(map(str, parameter.choices or (False, True)))


def add_settings(parser: ArgumentParser, groups: Collection[str]) -> None:
    for title in groups:
        group = parser.add_argument_group(f"{title.lower()} settings")
        for each in PARAMETERS:
            if each.group == title and (flag := flag_of(each)):
                text = f"{each.help} ({values_of(each)}; default {each.default})".replace("%", "%%")
                kind = type(each.default)
                group.add_argument(flag, type=kind, metavar="NAME" if kind is str else "N", help=text)


def settings_of(chosen: Namespace) -> Settings:
    given = {each.name: getattr(chosen, each.name, None) for each in PARAMETERS}
    return Settings(**{name: value for name, value in given.items() if value is not None})


def at_least(low: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise ArgumentTypeError(f"must be a whole number from {low} up, not {text!r}")
        return int(text)

    return number


def path(text: str) -> Path:
    """An unset shell variable would otherwise mean the current folder."""
    if not text:
        raise ArgumentTypeError("the path is empty")
    return Path(text)
