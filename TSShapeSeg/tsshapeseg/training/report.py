"""A one-page report of what a preset has learned, and of how well it does. It needs no other file."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from tsshapeseg.priors import ShapePriors
from tsshapeseg.priors.model import SeriesPriors

BLUE, ORANGE = "#0072b2", "#d55e00"
SHAPES = 8
STYLE = """
body { font: 15px/1.4 sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em; color: #222 }
figure { display: inline-block; margin: 0 0.5em 1em 0 } figcaption { font-weight: bold } svg text { font-size: 11px }
table { border-collapse: collapse } th, td { padding: 0.3em 0.8em; border-bottom: 1px solid #ccc; text-align: left }
"""


def training_report(name: str, priors: ShapePriors, accuracy: Sequence[Mapping[str, object]]) -> str:
    """HTML. Each of `accuracy` is a row of the table, by column heading; floats are shown to three decimals."""
    contours, star_shaped = priors.counts
    mean, deviation = priors.by_arc_length.log_scale
    low, typical, high = np.exp(mean + deviation * np.array([-1.96, 0, 1.96]))
    models = ((priors.by_angle, BLUE), (priors.by_arc_length, ORANGE))
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Preset {escape(name)}</title><style>{STYLE}</style></head><body>
<h1>Preset {escape(name)}</h1>
<h2>Accuracy on patients left out</h2>
{_table(accuracy)}
<h2>Shape priors</h2>
<p>Learned from {contours} contours, {star_shaped} of them star-shaped. The typical radius is {typical:.1f} mm
({low:.1f} to {high:.1f} mm for 95%). <span style="color:{BLUE}">Blue</span> is the series by angle, and
<span style="color:{ORANGE}">orange</span> by arc length. Dots are estimates from the data, and lines the fits.</p>
{_rate_plot("drift", models)}{_rate_plot("diffusion", models)}{_kernel_plot(models)}
{_shapes("Shapes drawn from the Langevin model", priors.sample(SHAPES, np.random.default_rng(0), "langevin"))}
{_shapes("Shapes drawn from the Gaussian process", priors.sample(SHAPES, np.random.default_rng(0), "gp"))}
</body></html>
"""


def _table(rows: Sequence[Mapping[str, object]]) -> str:
    if not rows:
        return "<p>Not measured: no patient could be left out.</p>"
    columns = list(dict.fromkeys(column for row in rows for column in row))

    def line(tag: str, values: Sequence[object]) -> str:
        texts = (f"{value:.3f}" if isinstance(value, float | np.floating) else escape(str(value)) for value in values)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = "".join(line("td", [row.get(column, "") for column in columns]) for row in rows)
    return f"<table>{line('th', columns)}{body}</table>"


def _rate_plot(rate: str, models: Sequence[tuple[SeriesPriors, str]]) -> str:
    marks = []
    for priors, colour in models:
        observed = priors.langevin.observed
        u = np.linspace(observed[0, 0], observed[-1, 0], 60)
        marks.append((observed[:, [0, 1 if rate == "drift" else 2]], colour, True))
        marks.append((np.column_stack([u, getattr(priors.langevin, rate)(u)]), colour, False))
    return _plot(rate.capitalize(), "radius / scale - 1", marks)


def _kernel_plot(models: Sequence[tuple[SeriesPriors, str]]) -> str:
    degrees = np.linspace(0, 180, 61)
    lines = [
        (np.column_stack([degrees, each.gp.kernel(np.radians(degrees))]), colour, False) for each, colour in models
    ]
    return _plot("Kernel", "degrees apart", lines)


def _plot(title: str, x_label: str, marks: Sequence[tuple[np.ndarray, str, bool]]) -> str:
    """Each mark is (n, 2) points, a colour, and whether to draw dots rather than a line."""
    every = np.vstack([*(points for points, _, _ in marks), (0, 0)])
    low, span = every.min(axis=0), np.maximum(np.ptp(every, axis=0), 1e-9)
    parts = ['<rect x="45" y="10" width="230" height="160" fill="none" stroke="#999"/>']
    for share in (0, 0.5, 1):
        x, y = low + share * span
        parts.append(f'<text x="{45 + 230 * share}" y="185" text-anchor="middle">{round(x, 2):g}</text>')
        parts.append(f'<text x="41" y="{174 - 160 * share}" text-anchor="end">{y:.2g}</text>')
    for points, colour, dots in marks:
        placed = (points - low) / span * (230, -160) + (45, 170)
        if dots:
            parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2" fill="{colour}"/>' for x, y in placed]
        else:
            parts.append(_line("polyline", placed, colour))
    parts.append(f'<text x="160" y="202" text-anchor="middle">{x_label}</text>')
    return _figure(title, 292, 208, parts)


def _shapes(title: str, loops: np.ndarray) -> str:
    """Each is scaled to fill its own square."""
    loops = 50 * loops / np.abs(loops).max(axis=(1, 2), keepdims=True)
    parts = [_line("polygon", np.add(loop, (55 + 110 * place, 55)), BLUE) for place, loop in enumerate(loops)]
    return _figure(title, 110 * len(loops), 110, parts)


def _line(tag: str, points: np.ndarray, colour: str) -> str:
    pairs = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<{tag} points="{pairs}" fill="none" stroke="{colour}" stroke-width="1.5"/>'


def _figure(title: str, width: int, height: int, parts: Sequence[str]) -> str:
    picture = f'<svg width="{width}" height="{height}" role="img" aria-label="{title}">{"".join(parts)}</svg>'
    return f"<figure><figcaption>{title}</figcaption>{picture}</figure>"
