"""The report's drawings, as inline SVG."""

from base64 import b64encode

import numpy as np

from tsshapeseg.files.png import png_bytes
from tsshapeseg.geometry import Grid, Plane
from tsshapeseg.geometry.polygon import region_loops
from tsshapeseg.measure.diameters import slicing
from tsshapeseg.measure.lesion import Lesion

LEAST_WIDTH_MM = 36.0
MOST_PIXELS = 160  # along a side
# Rightwards and downwards on the page, in LPS, as radiologists view each plane.
_PAGE_AXES = {"axial": ((1, 0, 0), (0, 1, 0)), "coronal": ((1, 0, 0), (0, 0, -1)), "sagittal": ((0, 1, 0), (0, 0, -1))}


def grey(pixels: np.ndarray, shown: np.ndarray | None = None) -> np.ndarray:
    """uint8, windowed to the finite pixels, and widened to hold most of the values `shown`."""
    pixels = pixels.astype(float)
    samples = [each[np.isfinite(each)] for each in (pixels, pixels if shown is None else shown.astype(float))]
    limits = [np.percentile(each, (1, 99)) for each in samples if each.size] or [np.zeros(2)]
    low, high = np.min(limits), np.max(limits)
    return (255 * np.clip(np.nan_to_num((pixels - low) / (high - low or 1)), 0, 1)).astype(np.uint8)


def lesion_picture(lesion: Lesion, grid: Grid, voxels: np.ndarray | None, plane_name: str) -> str:
    """The slice of the longest diameter, with the outline, both diameters and a scale bar."""
    plane = Plane(lesion.axis, lesion.diameter_slice)
    section, to_page = plane.cut(lesion.region), _to_page(grid, plane, plane_name)
    spacing = grid.spacing[plane.in_plane]
    centre = (np.add(section.origin, section.end)[::-1] - 1) / 2
    width = max(LEAST_WIDTH_MM, 1.4 * float((spacing * section.mask.shape[::-1]).max()))
    drawn = []
    if voxels is not None and 0 <= plane.index < voxels.shape[2 - plane.axis]:
        whole, reach = voxels[plane.key], width / 2 / spacing + 1
        low, high = (np.clip(np.rint(centre + side * reach), 0, whole.shape[::-1]).astype(int) for side in (-1, 1))
        if (low < high).all():
            box, stride = tuple(map(slice, low[::-1], high[::-1])), -((low - high) // MOST_PIXELS)
            pixels = grey(whole[box][:: stride[1], :: stride[0]], whole[box][section.within(box)])
            (x, y), (w, h) = low - stride / 2, pixels.shape[::-1] * stride
            drawn.append(
                f'<image x="{x}" y="{y}" width="{w}" height="{h}" preserveAspectRatio="none" '
                f'href="data:image/png;base64,{b64encode(png_bytes(pixels)).decode()}"/>'
            )
    drawn.append(f'<path class="outline" d="{"".join(_path(loop) + "Z" for loop in region_loops(section))}"/>')
    ends = [plane.to_xy(grid.to_index(line.ends)) for line in (lesion.longest, lesion.perpendicular)]
    drawn.append(f'<path class="diameter" d="{"".join(map(_path, ends))}"/>')
    (left, top), bar = centre @ to_page - width / 2, 10 if width < 150 else 50
    x, y = left + 0.05 * width, top + 0.95 * width
    return (
        f'<svg viewBox="{left:.2f} {top:.2f} {width:.2f} {width:.2f}" role="img" aria-label="Lesion {lesion.id}">'
        f'<g transform="matrix({" ".join(f"{each:.5g}" for each in to_page.ravel())} 0 0)">{"".join(drawn)}</g>'
        f'<path class="scale" d="M{x:.2f} {y:.2f}h{bar}"/>'
        f'<text x="{x:.2f}" y="{y - 0.03 * width:.2f}" font-size="{0.06 * width:.2f}">{bar} mm</text></svg>'
    )


def size_histogram(volumes_mm3: list[float]) -> str:
    """Lesions by volume, in classes that step by about three."""
    edges = [step * 10**power for power in range(9) for step in (1, 3)]
    classes = np.searchsorted(edges, volumes_mm3, "right")
    first, counts = max(int(classes.min()) - 1, 0), np.bincount(classes, minlength=classes.min() + 5)
    parts = []
    for at, count in enumerate(counts[first:].tolist()):
        x, height, edge = 20 + 64 * at, 110 * count / counts.max(), [0, *edges, *edges[-1:] * 9][first + at]
        parts.append(
            f'<rect x="{x + 2}" y="{130 - height:.1f}" width="60" height="{height:.1f}"/>'
            f'<text x="{x + 32}" y="{125 - height:.1f}">{count or ""}</text>'
            f'<text x="{x}" y="148">{f"{edge:,}" if edge < 10**6 else f"{edge // 10**6} million"}</text>'
        )
    width = 40 + 64 * len(parts)
    return (
        f'<svg class="histogram" viewBox="0 0 {width} 172" width="{width}" role="img" aria-label="Lesions by volume">'
        f'{"".join(parts)}<path d="M20 130H{width - 20}"/><text x="{width / 2}" y="167">Volume (mm³)</text></svg>'
    )


def _to_page(grid: Grid, plane: Plane, plane_name: str) -> np.ndarray:
    """2 x 2: `xy @ it` is in millimetres on the page. An oblique slice is turned only by right angles."""
    along = (grid.ijk_to_lps[:3, :3] / grid.spacing)[:, plane.in_plane].T @ np.transpose(_PAGE_AXES[plane_name])
    upright = np.abs(along).trace() >= np.abs(along[::-1]).trace()
    return slicing(grid, plane_name).steps @ np.copysign(np.eye(2)[:: 1 if upright else -1], along)


def _path(points: np.ndarray) -> str:
    return "M" + " ".join(f"{x:g},{y:g}" for x, y in points.round(2).tolist())
