"""One self-contained HTML page about one scan. It runs no script, and holds no header field unless given one."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from tsshapeseg.geometry import Volume
from tsshapeseg.measure.agreement import Agreement
from tsshapeseg.measure.lesion import Lesion
from tsshapeseg.measure.pictures import lesion_picture, size_histogram
from tsshapeseg.measure.table import LesionTable, Total
from tsshapeseg.measure.visits import Comparison, names
from tsshapeseg.settings import PARAMETERS

MAX_PICTURES = 2000
_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1080px;margin:2em auto;padding:0 1em}
h1{margin-bottom:.5em}h2{margin:1.7em 0 .5em;font-size:1.15em}h1,td,figcaption{overflow-wrap:anywhere}
.figures{display:flex;flex-wrap:wrap;gap:.7em;margin:.7em 0}.figures div{background:#eef2f7;padding:.6em 1.1em;
border-radius:6px}.figures b{display:block;font-size:1.5em}.wide{overflow-x:auto}
table{border-collapse:collapse;font-variant-numeric:tabular-nums;margin:.5em 0}th{vertical-align:bottom}
td,th{padding:.2em .7em;border-bottom:1px solid #dde3ea;text-align:left}.number{text-align:right}
td.number{white-space:nowrap}
.histogram{max-width:100%;font-size:12px;text-anchor:middle}.histogram rect{fill:#4a7fb5}.histogram path{stroke:#888}
.gallery{display:grid;grid-template-columns:repeat(auto-fill,minmax(160px,1fr));gap:.8em}
figure{margin:0;break-inside:avoid}figure svg{display:block;background:#000;border-radius:4px;print-color-adjust:exact}
figure path{fill:none;vector-effect:non-scaling-stroke}figure text{fill:#fff;stroke:#000;stroke-width:.6%;
paint-order:stroke}.outline{stroke:#ff5a3c;stroke-width:1.4}.diameter{stroke:#00a8ff;stroke-width:1.1}
.scale{stroke:#fff;stroke-width:2}figcaption,.note,footer{font-size:.85em;color:#4d5866}footer{margin-top:2em}
.warning{background:#fff4d6;padding:.4em .8em;border-radius:4px}
"""


def report_html(
    table: LesionTable,
    image: Volume | None = None,
    comparison: Comparison | None = None,
    *,
    agreement: Agreement | None = None,
    title: str = "Lesion report",
    details: Mapping[str, Any] | None = None,
    warnings: Sequence[str] = (),
    frame: int = 0,
    series: Sequence[LesionTable] = (),
) -> str:
    """`details` are further lines for the list of settings, such as the preset. `series` has every frame's table."""
    lesions = sorted(table.lesions, key=lambda lesion: -lesion.volume_mm3)
    statuses = {
        (lesion.segment, lesion.id): change.status
        for change in (comparison.changes if comparison else ())
        for lesion in change.later
    }
    figures = {"Lesion load": f"{table.load_ml:,.3f} mL", "Lesions": f"{table.count:,}"}
    warnings = list(dict.fromkeys([*warnings, *(comparison.warnings if comparison else ())]))
    body = [f"<h1>{escape(title)}</h1>", _figures(figures)]
    body += [f'<p class="warning">{escape(warning)}</p>' for warning in warnings]
    if len(table.by_segment) > 1:
        body.append(_totals("Segment", table.by_segment))
    if any(table.by_location):
        body.append(_totals("Location", table.by_location))
    if len(series) > 1:
        rows = ((t, each.count, each.load_ml) for t, each in enumerate(series))
        body.append(f"<h2>Through time</h2><p class=note>The rest of this page is about frame {frame}.</p>")
        body.append(_table({"Frame": "d", "Lesions": ",", "Load (mL)": ",.3f"}, rows))
    if comparison:
        body.append(_changes(comparison))
    if agreement:
        body.append(_agreement(agreement))
    if lesions:
        body += ["<h2>Sizes</h2>", size_histogram([lesion.volume_mm3 for lesion in lesions])]
        body += [_lesions(lesions, statuses), _gallery(table, lesions, statuses, image, frame)]
    body.append(_settings(table, details or {}))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; '
        'style-src \'unsafe-inline\'"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>\n" + "\n".join(body) + "\n</body></html>\n"
    )


def _figures(figures: Mapping[str, str]) -> str:
    return (
        f'<div class="figures">{"".join(f"<div>{name}<b>{value}</b></div>" for name, value in figures.items())}</div>'
    )


def _table(columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> str:
    """`columns` gives each heading's number format, or nothing for text. Columns with no values are left out."""
    rows = list(rows)
    used = [(at, *each) for at, each in enumerate(columns.items()) if any(row[at] not in (None, "") for row in rows)]

    def cell(tag: str, text: str, form: str) -> str:
        return f"<{tag}{' class=number' * bool(form)}>{escape(text)}</{tag}>"

    lines = ["".join(cell("th", heading, form) for _, heading, form in used)]
    for row in rows:
        lines.append("".join(cell("td", "" if row[at] is None else format(row[at], f), f) for at, _, f in used))
    return f'<div class="wide"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'


def _totals(heading: str, totals: Mapping[str, Total]) -> str:
    rows = ((name or "not given", *total) for name, total in totals.items())
    return _table({heading: "", "Lesions": ",", "Load (mL)": ",.3f"}, rows)


def _changes(comparison: Comparison) -> str:
    before, change = comparison.earlier.load_ml, comparison.load_change_ml
    figures = {"Change in load": f"{change:+,.3f} mL" + (f" ({change / before:+.1%})" if before else "")}
    figures |= {status.capitalize(): str(count) for status, count in comparison.counts.items() if count}
    columns = {"Change": "", "Earlier": "", "Now": "", "Earlier (mm³)": ",.1f", "Now (mm³)": ",.1f", "%": "+,.0f"}
    rows = (
        (
            each.status,
            names(each.earlier),
            names(each.later),
            each.earlier_mm3 or None,
            each.later_mm3 or None,
            each.percent,
        )
        for each in comparison.changes
    )
    aligned = "rigidly registered" if comparison.registered else "taken to be aligned, not registered"
    return (
        f"<h2>Changes since the earlier visit</h2>{_figures(figures)}<p class=note>The earlier load was "
        f"{before:,.3f} mL. The scans were {aligned}. Grown and shrunk mean a change in volume of more than "
        f"{comparison.change_percent:g}%.</p>{_table(columns, rows)}"
    )


def _agreement(agreement: Agreement) -> str:
    figures = {"Dice": f"{agreement.dice:.3f}", "Difference in load": f"{agreement.load_difference_ml:+,.3f} mL"}
    if agreement.mean_distance_mm is not None:
        figures["Mean distance"] = f"{agreement.mean_distance_mm:.2f} mm"
        figures["Hausdorff"] = f"{agreement.hausdorff_mm:.1f} mm"
    figures |= {name.capitalize(): str(len(getattr(agreement, name))) for name in ("found", "missed", "extra")}
    return f"<h2>Agreement with the reference</h2>{_figures(figures)}"


def _lesions(lesions: list[Lesion], statuses: Mapping[tuple[str, int], str]) -> str:
    columns = {"Segment": "", "Id": "d", "Location": "", "Change": "", "Volume (mm³)": ",.1f", "Longest (mm)": ".1f"}
    columns |= {"Across (mm)": ".1f", "Slices": "d", "Mean intensity": ".4g", "Typicality": ".2f"}
    columns |= {"Centre (L, P, S mm)": "s"}
    rows = (
        (
            *(each.segment, each.id, each.location, statuses.get((each.segment, each.id)), each.volume_mm3),
            *(each.longest.length_mm, each.perpendicular.length_mm, len(each.areas_mm2)),
            *(each.intensity and each.intensity.mean, each.typicality, ", ".join(f"{x:z.0f}" for x in each.centre_lps)),
        )
        for each in lesions
    )
    return f"<h2>Lesions</h2>{_table(columns, rows)}"


def _gallery(
    table: LesionTable, lesions: list[Lesion], statuses: Mapping[tuple[str, int], str], image: Volume | None, frame: int
) -> str:
    plane, figures = table.settings.diameter_plane, []
    if image:
        image.grid.require_match(table.grid, "The lesion table")
    for each in lesions[:MAX_PICTURES]:
        words = " ".join(filter(None, (statuses.get((each.segment, each.id)), each.location)))
        figures.append(
            f"<figure>{lesion_picture(each, table.grid, image.frame(frame) if image else None, plane)}<figcaption>"
            f"<b>{escape(names((each,)))}</b> {escape(words)}<br>{each.volume_mm3:,.0f} mm³<br>"
            f"{each.longest.length_mm:.1f} &times; {each.perpendicular.length_mm:.1f} mm</figcaption></figure>"
        )
    side = "the front" if plane == "sagittal" else "the patient's right"
    shown = f" The {MAX_PICTURES:,} largest are shown." * (len(lesions) > MAX_PICTURES)
    return (
        f"<h2>Pictures</h2><p class=note>The {plane} slice of each longest diameter, with {side} on the left. Each "
        f'picture has its own grey scale.{shown}</p><div class="gallery">{"".join(figures)}</div>'
    )


def _settings(table: LesionTable, details: Mapping[str, Any]) -> str:
    """The measuring settings, and any other that differs from its default."""
    rows = [(name, str(value)) for name, value in details.items()]
    for parameter in PARAMETERS:
        value = getattr(table.settings, parameter.name)
        if parameter.name in table.stated or value != parameter.default:
            rows.append((parameter.label, f"{value} {parameter.unit}"))
    rows.append(("Voxel size", " x ".join(f"{step:.4g}" for step in table.grid.spacing) + " mm"))
    return (
        f"<h2>Settings</h2>{_table({'Setting': '', 'Value': ''}, rows)}<footer>TSShapeSeg "
        f"{table.stated['tsshapeseg_version']}. Research software, not a medical device.</footer>"
    )
