"""Writes docs/settings.md from the declaration of settings."""

from itertools import groupby
from pathlib import Path

from tsshapeseg.cli.flags import flag_of, values_of
from tsshapeseg.settings import PARAMETERS

INTRODUCTION = """# Settings

Each setting has the same name and range in the library, in Slicer's panel and on the command line. A value out of
range is refused. Those with no flag act only on what a reader does with the mouse.

```python
settings = tsshapeseg.Settings(generosity=0.5, connectivity=6)
segmenter = tsshapeseg.Segmenter("flair.nii.gz", "ms-lesion", settings=settings)
table = tsshapeseg.measure_lesions("lesions.seg.nrrd", settings=settings)
```

`python scripts/settings_page.py` writes this page from `tsshapeseg/settings.py`.
"""


def page():
    lines = [INTRODUCTION]
    for group, parameters in groupby(PARAMETERS, lambda parameter: parameter.group):
        lines += [f"## {group}\n", "| In the panel | Name and flag | Default | Values | Meaning |", "|---" * 5 + "|"]
        for each in parameters:
            names = ", ".join(f"`{name}`" for name in (each.name, flag_of(each)) if name)
            lines.append(f"| {each.label} | {names} | {each.default} | {values_of(each)} | {each.help} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/settings.md").write_text(page(), "utf-8")
