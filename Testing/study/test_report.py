import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from study.samples import GRID, ball, two_lesions
from tsshapeseg import Grid, Region, Volume, compare, evaluate, measure_lesions
from tsshapeseg.files import Segment, Segmentation
from tsshapeseg.measure.pictures import lesion_picture
from tsshapeseg.measure.report import report_html

IMAGE, MASK = two_lesions()
MARKUP = "<i>a</i> & b"


def in_chromium(html, folder):
    """The document as the browser understood it, and its pixels."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    (page := folder / "page.html").write_text(html, "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --hide-scrollbars --window-size=1100,2200 --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    places = [f"--user-data-dir={folder / 'profile'}", f"--screenshot={folder / 'page.png'}", page.as_uri()]
    command = [browser, *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND", *places]
    document = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return document, np.asarray(Image.open(folder / "page.png").convert("RGB")).astype(int)


def test_a_browser_shows_each_lesion_inside_its_outline_and_names_as_text(tmp_path):
    table = measure_lesions(Segmentation(GRID, (Segment(MARKUP, Region.of(MASK.voxels)),)), IMAGE)
    earlier = replace(MASK, voxels=ball((14, 14, 9), 3))
    details = {"agreement": evaluate(table, MASK), "title": MARKUP, "warnings": [MARKUP], "details": {MARKUP: MARKUP}}
    html = report_html(table, IMAGE, compare(earlier, table), **details)
    document, pixels = in_chromium(html, tmp_path)
    assert "<i>" not in document
    for text in "&lt;i&gt;a&lt;/i&gt; &amp; b", f"{table.load_ml:.3f} mL", "grown", "new", "Connectivity", "Dice":
        assert text in document
    assert not re.search(r'<script|(src|href)="(?!data:)', document)
    outline = (pixels[..., 0] - pixels[..., 2] > 40) & (pixels[..., 0] - pixels[..., 1] > 40)
    outline = ndimage.binary_dilation(outline, iterations=3)
    insides, count = ndimage.label(ndimage.binary_fill_holes(outline) & ~outline)
    large = [label for label in range(1, count + 1) if (insides == label).sum() > 300]
    assert len(large) == 2
    assert all(np.median(pixels[insides == label]) > 200 for label in large)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1)])
@pytest.mark.parametrize("flips", [(False, False, False), (True, False, True), (False, True, False)])
def test_a_picture_has_the_patients_left_on_the_right_and_the_back_below(order, flips):
    mask = np.zeros((5, 30, 30), np.uint8)
    mask[2, 5:7, 5:25] = mask[2, 5:15, 23:25] = 1  # a bar, with a foot pointing backwards from its left end
    stored = sitk.PermuteAxes(sitk.Flip(Volume(mask, Grid.of_spacing(mask.shape)).to_sitk(), flips), order)
    table = measure_lesions(stored)
    picture = lesion_picture(table.lesions[0], table.grid, None, "axial")
    matrix, path = (re.search(pattern, picture)[1] for pattern in (r"matrix\((.*?) 0 0\)", r'"outline" d="M(.*?)Z'))
    points = np.array(re.split("[ ,]", path), float).reshape(-1, 2) @ np.array(matrix.split(), float).reshape(2, 2)
    assert np.ptp(points, axis=0) == pytest.approx((20, 10))
    assert points[points[:, 1].argmax(), 0] > points[:, 0].max() - 3


def test_a_scan_with_no_lesions_has_a_report():
    assert "0.000 mL" in report_html(measure_lesions(Region.empty(3), IMAGE), IMAGE)
